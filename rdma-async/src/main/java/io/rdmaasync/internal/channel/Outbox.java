package io.rdmaasync.internal.channel;

import io.rdmaasync.RdmaException;
import io.rdmaasync.RdmaException.Kind;
import io.rdmaasync.internal.base.LibraryThreads;
import io.rdmaasync.internal.queue.Finisher;
import io.rdmaasync.internal.queue.PendingCalls;
import java.lang.foreign.MemorySegment;
import org.jspecify.annotations.Nullable;

/** The messages that wait to be sent, and their packing into frames. */
final class Outbox {
  private final PendingCalls<SendFuture> waiting;

  /** The message of which the peer has a part. */
  private @Nullable SendFuture current;

  Outbox(long maxWaiting) {
    waiting = new PendingCalls<>(maxWaiting);
  }

  /** Adds the send, or returns why it cannot be. */
  @Nullable RdmaException add(SendFuture send, @Nullable Credits credits) {
    if (credits != null && send.length > credits.peersMaxMessageBytes()) {
      return tooLarge(send, credits);
    }
    return waiting.offer(send) ? null : waiting.overloaded("sends", "message channel");
  }

  /** Sends no more of the message. If the peer has a part, the next frame withdraws that. */
  void withdraw(SendFuture send) {
    send.message = null;
    waiting.remove(send);
  }

  boolean isEmpty() {
    return current == null && waiting.first() == null;
  }

  void failAll(RdmaException cause, Finisher finisher) {
    if (current != null) {
      finisher.add(current, cause);
      current = null;
    }
    for (SendFuture send; (send = waiting.first()) != null; waiting.remove(send)) {
      finisher.add(send, cause);
    }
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
      SendFuture send = waiting.first();
      if (send == null) {
        return;
      }
      if (send.length > credits.peersMaxMessageBytes()) {
        waiting.remove(send);
        refuse(send, tooLarge(send, credits));
        continue;
      }
      if (!credits.mayStartMessage()) {
        return;
      }
      waiting.remove(send);
      int start = frame.length;
      if (copy(send, frame, start + ChannelFrame.LENGTH_BYTES, capacity)) {
        frame.bytes.set(ChannelFrame.U32, start, send.length);
        credits.startMessage(send.length);
        take(send, frame);
      }
    }
  }

  private void take(SendFuture send, OutgoingFrame frame) {
    if (send.copied < send.length) {
      current = send;
    } else {
      current = null;
      send.message = null;
      frame.carry(send);
    }
  }

  /** Appends the message's next bytes, or returns false if it has been given up. */
  private static boolean copy(SendFuture send, OutgoingFrame frame, int position, int capacity) {
    MemorySegment message = send.message;
    if (message == null) {
      return false;
    }
    int count = Math.min(send.length - send.copied, capacity - position);
    try {
      MemorySegment.copy(message, send.copied, frame.bytes, position, count);
    } catch (IllegalStateException e) {
      refuse(send, new RdmaException(Kind.CLOSED, "memory was closed before it was sent", e));
      return false;
    }
    send.copied += count;
    frame.length = position + count;
    return true;
  }

  /** Fails one send alone, on another thread, as this one holds the lock and may be any user's. */
  static void refuse(SendFuture send, RdmaException why) {
    LibraryThreads.prompt().execute(() -> send.finish(why));
  }

  private static RdmaException tooLarge(SendFuture send, Credits credits) {
    return new RdmaException(
        Kind.RECEIVE_TOO_SMALL,
        "a message of %d bytes is above the peer's maxMessageBytes of %d, and was not sent; split it, or raise the limit there"
            .formatted(send.length, credits.peersMaxMessageBytes()));
  }
}
