package io.rdmaasync.internal.frames;

import io.rdmaasync.RdmaException;
import io.rdmaasync.RdmaException.Kind;
import io.rdmaasync.internal.queue.Finisher;
import io.rdmaasync.internal.queue.PendingCalls;
import io.rdmaasync.internal.runtime.LibraryThreads;
import java.lang.foreign.MemorySegment;
import org.jspecify.annotations.Nullable;

/**
 * The messages that wait to be sent, and their packing into frames. The channel's lock guards it.
 */
final class Outbox {
  private final FrameLink link;
  private final PendingCalls<SendFuture> waiting;

  /** The message of which only the first part has been sent. */
  private @Nullable SendFuture current;

  private long sends;
  private long bytes;
  private long progress;

  Outbox(FrameLink link, long maxWaiting) {
    this.link = link;
    waiting = new PendingCalls<>(maxWaiting);
  }

  /** Adds the send, or returns why it cannot be. */
  @Nullable RdmaException add(SendFuture send) {
    Credits credits = link.credits;
    if (credits != null && send.length > credits.peer.maxMessageBytes()) {
      return tooLarge(send, credits);
    }
    if (!waiting.offer(send)) {
      return link.named(waiting.overloaded("sends", "message channel"));
    }
    send.counted = true;
    sends++;
    bytes += send.length;
    return null;
  }

  /** Returns how many messages are not yet wholly in frames. */
  long sends() {
    return sends;
  }

  /** Returns how many bytes of those messages are not yet in frames. */
  long bytes() {
    return bytes;
  }

  /** Returns how many messages, or parts of one, have been put into frames. */
  long progress() {
    return progress;
  }

  /** Stops counting a send and drops its bytes, since no more of them will be copied. */
  private void release(SendFuture send) {
    send.message = null;
    if (send.counted) {
      send.counted = false;
      sends--;
      bytes -= send.length - send.copied;
    }
  }

  /** Sends no more of the message. If the peer has a part, the next frame withdraws that. */
  void withdraw(SendFuture send) {
    release(send);
    waiting.remove(send);
  }

  boolean isEmpty() {
    return current == null && waiting.first() == null;
  }

  /** Returns how much could go now, in a frame of any size. */
  long bytesReady(Credits credits) {
    if (credits.window() > 0) {
      // The length of one message fits in a frame's headroom.
      return sends == 0 ? 0 : bytes + (sends - 1) * ChannelFrame.LENGTH_BYTES;
    }
    return current == null ? 0 : current.length - current.copied;
  }

  void failAll(RdmaException cause, Finisher finisher) {
    if (current != null) {
      finisher.add(current, cause);
      release(current);
      current = null;
    }
    for (SendFuture send; (send = waiting.first()) != null; waiting.remove(send)) {
      finisher.add(send, cause);
      release(send);
    }
  }

  /** Packs as much into the frame as it and the window have room for. */
  void fill(MessageFrame frame, Credits credits) {
    int capacity = (int) Math.min(frame.bytes().byteSize(), credits.nextFrameBytes());
    if (current != null) {
      if (copy(current, frame, frame.length, capacity)) {
        afterCopy(current, frame);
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
      if (send.length > credits.peer.maxMessageBytes()) {
        refuse(send, tooLarge(send, credits));
        waiting.remove(send);
        release(send);
        continue;
      }
      // A message may overdraw the window, so that one of any size can go.
      if (credits.window() <= 0) {
        return;
      }
      // It stays in line until it is in the frame, so that whatever is thrown, the link's end fails
      // it.
      int start = frame.length;
      boolean copied = copy(send, frame, start + ChannelFrame.LENGTH_BYTES, capacity);
      waiting.remove(send);
      if (copied) {
        afterCopy(send, frame);
        frame.bytes().set(ChannelFrame.U32, start, send.length);
        credits.spendWindow(ChannelFrame.cost(send.length));
      }
    }
  }

  private void afterCopy(SendFuture send, MessageFrame frame) {
    if (send.copied < send.length) {
      current = send;
    } else {
      current = null;
      release(send);
      frame.carry(send);
    }
  }

  /** Appends the message's next bytes, or returns false if it has been given up. */
  private boolean copy(SendFuture send, MessageFrame frame, int position, int capacity) {
    MemorySegment message = send.message;
    if (message == null) {
      return false;
    }
    int count = Math.min(send.length - send.copied, capacity - position);
    try {
      MemorySegment.copy(message, send.copied, frame.bytes(), position, count);
    } catch (IllegalStateException e) {
      release(send);
      refuse(
          send,
          link.named(new RdmaException(Kind.CLOSED, "memory was closed before it was sent", e)));
      return false;
    }
    send.copied += count;
    bytes -= count;
    progress++;
    frame.length = position + count;
    return true;
  }

  /** Fails one send. Its stages run on another thread, since this one holds the lock. */
  private static void refuse(SendFuture send, RdmaException why) {
    LibraryThreads.prompt().execute(() -> send.finish(why));
  }

  private RdmaException tooLarge(SendFuture send, Credits credits) {
    return link.named(
        new RdmaException(
            Kind.TOO_LARGE,
            "a message of %d bytes is above the peer's maxMessageBytes of %d, and was not sent; split it, or raise the limit there"
                .formatted(send.length, credits.peer.maxMessageBytes())));
  }
}
