package io.rdmaasync.internal.channel;

import io.rdmaasync.RdmaException;
import io.rdmaasync.RdmaException.Kind;
import io.rdmaasync.internal.base.RdmaFuture;
import java.lang.foreign.MemorySegment;
import java.lang.invoke.VarHandle;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** The messages that wait to be sent, and their packing into frames. */
final class Outbox {
  /** A call of {@code send}. */
  static final class Send extends RdmaFuture<Void> {
    private final int length;
    private MemorySegment message;
    private int copied;

    Send(MemorySegment message) {
      this.message = message;
      length = (int) message.byteSize();
    }
  }

  /** A send that failed alone, and is to be finished outside the lock. */
  record Refused(Send send, RdmaException why) {}

  private final PendingCalls<Send> waiting;
  private List<Refused> refused = List.of();

  /** The message of which the peer has a part. */
  private @Nullable Send current;

  Outbox(long maxWaiting) {
    waiting = new PendingCalls<>(maxWaiting);
  }

  void add(Send send) {
    if (!waiting.offer(send)) {
      send.completeExceptionally(waiting.overloaded("sends"));
    }
  }

  boolean isEmpty() {
    return current == null && waiting.first() == null;
  }

  List<Send> waiting() {
    return waiting.all();
  }

  List<Send> removeAll() {
    var all = new ArrayList<>(waiting.removeAll());
    if (current != null) {
      all.addFirst(current);
      current = null;
    }
    return all;
  }

  List<Refused> takeRefused() {
    var taken = refused;
    refused = List.of();
    return taken;
  }

  /** Packs as much into the frame as it and the window have room for. */
  void fill(OutgoingFrame frame, Credits credits) {
    int capacity = credits.frameBytes();
    if (current != null) {
      if (copy(current, frame, frame.length, capacity)) {
        take(current, frame);
      } else {
        frame.flags |= ChannelFrame.WITHDRAWN;
        current = null;
      }
    }
    while (current == null && capacity - frame.length > ChannelFrame.LENGTH_BYTES) {
      Send send = waiting.first();
      if (send == null) {
        return;
      }
      if (send.length > credits.peersMaxMessageBytes()) {
        waiting.removeFirst();
        refuse(send, tooLarge(send, credits));
        continue;
      }
      if (!credits.mayStartMessage()) {
        return;
      }
      waiting.removeFirst();
      int start = frame.length;
      if (copy(send, frame, start + ChannelFrame.LENGTH_BYTES, capacity)) {
        frame.bytes.set(ChannelFrame.U32, start, send.length);
        credits.startMessage(send.length);
        take(send, frame);
      }
    }
  }

  private void take(Send send, OutgoingFrame frame) {
    if (send.copied < send.length) {
      current = send;
    } else {
      current = null;
      send.message = MemorySegment.NULL;
      frame.finishes(send);
    }
  }

  /** Appends the message's next bytes, or returns false if it has been given up. */
  private boolean copy(Send send, OutgoingFrame frame, int position, int capacity) {
    int count = Math.min(send.length - send.copied, capacity - position);
    try {
      MemorySegment.copy(send.message, send.copied, frame.bytes, position, count);
    } catch (IllegalStateException e) {
      refuse(send, new RdmaException(Kind.CLOSED, "memory was closed before it was sent", e));
      return false;
    }
    // Whoever cancels may reuse the bytes at once, so the copy counts only if nobody had by now.
    VarHandle.acquireFence();
    if (send.isDone()) {
      return false;
    }
    send.copied += count;
    frame.length = position + count;
    return true;
  }

  private void refuse(Send send, RdmaException why) {
    if (refused.isEmpty()) {
      refused = new ArrayList<>();
    }
    refused.add(new Refused(send, why));
  }

  private static RdmaException tooLarge(Send send, Credits credits) {
    return new RdmaException(
        Kind.RECEIVE_TOO_SMALL,
        "a message of %d bytes is above the peer's maxMessageBytes of %d, and was not sent; split it, or raise the limit there"
            .formatted(send.length, credits.peersMaxMessageBytes()));
  }
}
