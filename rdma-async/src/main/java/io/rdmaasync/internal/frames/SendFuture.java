package io.rdmaasync.internal.frames;

import io.rdmaasync.internal.queue.PendingCall;
import io.rdmaasync.internal.queue.QueueLane;
import java.lang.foreign.MemorySegment;
import org.jspecify.annotations.Nullable;

/** A call of {@code send}. The channel's lock guards its fields. */
final class SendFuture extends PendingCall<Void> {
  final int length;

  /** Null once it is all copied, or the call was given up: the caller may then reuse the bytes. */
  @Nullable MemorySegment message;

  int copied;

  /** Whether the outbox counts it as waiting. */
  boolean counted;

  /** The next send whose last byte is in the same frame. */
  @Nullable SendFuture nextInFrame;

  private final Sender sender;

  SendFuture(Sender sender, MemorySegment message) {
    this.sender = sender;
    this.message = message;
    length = (int) message.byteSize();
  }

  @Override
  protected String describe() {
    return "send of " + length + " bytes on " + sender.link;
  }

  @Override
  protected QueueLane lane() {
    return sender.link.messages.sendLane();
  }

  @Override
  protected boolean onGiveUp() {
    sender.withdraw(this);
    return true;
  }
}
