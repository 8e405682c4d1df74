package io.rdmaasync.internal.frames;

import io.rdmaasync.RdmaException;
import io.rdmaasync.internal.queue.Finisher;
import org.jspecify.annotations.Nullable;

/** A message channel's frame, which finishes the sends that end in it. */
final class MessageFrame extends OutgoingFrame {
  private final Sender sender;

  // The sends whose last byte is in this frame. They link to each other, so adding one cannot fail.
  private @Nullable SendFuture first;
  private @Nullable SendFuture last;

  MessageFrame(Sender sender) {
    this.sender = sender;
  }

  void carry(SendFuture send) {
    if (last == null) {
      first = send;
    } else {
      last.nextInFrame = send;
    }
    last = send;
  }

  boolean hasSends() {
    return first != null;
  }

  void finishSends(@Nullable Object outcome, Finisher finisher) {
    for (SendFuture send; (send = first) != null; send.nextInFrame = null) {
      finisher.add(send, outcome);
      first = send.nextInFrame;
    }
    last = null;
  }

  @Override
  public void onOutcome(@Nullable Object failure, Finisher finisher) {
    sender.completed(this, failure, finisher);
  }

  @Override
  public void onError(RdmaException cause) {
    sender.link.fail(cause);
  }
}
