package io.rdmaasync.internal.channel;

import static java.util.Objects.requireNonNull;

import io.rdmaasync.MemorySlice;
import io.rdmaasync.RdmaException;
import io.rdmaasync.RdmaException.Kind;
import io.rdmaasync.Received;
import io.rdmaasync.internal.engine.RawMessages;
import io.rdmaasync.internal.queue.Finisher;
import io.rdmaasync.internal.queue.WaitPolicy;
import java.lang.foreign.MemorySegment;
import java.util.ArrayDeque;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;

/** Keeps the receives posted, copies their frames out in order, and hands messages to readers. */
final class Receiver {
  /** A receive buffer, and what came of its latest receive. */
  private final class IncomingFrame implements RawMessages.Listener {
    final MemorySlice buffer;
    final MemorySegment bytes;

    /** Null until the receive has ended. */
    @Nullable Object outcome;

    IncomingFrame(MemorySlice buffer) {
      this.buffer = buffer;
      bytes = buffer.segment();
    }

    @Override
    public void onOutcome(@Nullable Object received, Finisher finisher) {
      takeFrames(this, received, finisher);
    }
  }

  final WaitPolicy waitPolicy;

  private final CreditChannel channel;
  private final ChannelState state;
  private final RawMessages raw;

  private final ArrayDeque<IncomingFrame> posted = new ArrayDeque<>();
  private final ArrayDeque<byte[]> unread = new ArrayDeque<>();
  private final PendingCalls<RecvFuture> readers;
  private @Nullable Assembly partial;
  private boolean growing;
  private boolean stopped;
  private @Nullable RdmaException outcome;

  /** Finishes when no further frame will be read. */
  final CompletableFuture<Void> drained = new CompletableFuture<>();

  Receiver(CreditChannel channel, ChannelState state, RawMessages raw, long maxWaiting) {
    this.channel = channel;
    this.state = state;
    this.raw = raw;
    waitPolicy = raw.receiveWaitPolicy();
    readers = new PendingCalls<>(maxWaiting);
  }

  void start(List<MemorySlice> buffers) {
    synchronized (state) {
      buffers.forEach(buffer -> post(new IncomingFrame(buffer)));
    }
  }

  CompletableFuture<Optional<byte[]>> recv() {
    var reader = new RecvFuture(this);
    boolean mustTell;
    synchronized (state) {
      byte[] message = unread.poll();
      if (message != null) {
        Credits credits = requireNonNull(state.credits);
        reader.finish(Optional.of(message));
        credits.messageLeft(message.length);
        mustTell = credits.isUpdateDue();
      } else if (outcome != null) {
        end(reader, outcome);
        mustTell = false;
      } else if (readers.offer(reader)) {
        mustTell = meetEnd();
      } else {
        reader.finish(readers.overloaded("receives"));
        mustTell = false;
      }
    }
    if (mustTell) {
      channel.advance();
    }
    return reader;
  }

  /** Forgets a call that is given up, unless it has been matched: then returns its message. */
  byte @Nullable [] withdraw(RecvFuture reader) {
    synchronized (state) {
      readers.remove(reader);
      return reader.message;
    }
  }

  /** Sets what follows the unread messages. Call it after {@link #drained}. */
  void finish(RdmaException cause) {
    List<RecvFuture> left;
    synchronized (state) {
      outcome = cause;
      partial = null;
      left = readers.removeAll();
    }
    left.forEach(reader -> end(reader, cause));
  }

  private void end(RecvFuture reader, RdmaException cause) {
    reader.finish(state.endArrived ? Optional.empty() : cause);
  }

  private void post(IncomingFrame frame) {
    frame.outcome = null;
    posted.add(frame);
    raw.recv(frame.buffer, frame);
  }

  /** Reads the frames that have arrived, oldest first, after noting one more outcome if any. */
  private void takeFrames(
      @Nullable IncomingFrame ended, @Nullable Object outcome, Finisher finisher) {
    RdmaException fault = null;
    boolean last;
    synchronized (state) {
      if (ended != null) {
        ended.outcome = outcome;
      }
      if (stopped) {
        return;
      }
      try {
        while (!stopped && !growing && posted.element().outcome != null) {
          IncomingFrame oldest = posted.element();
          if (!(oldest.outcome instanceof Received received)) {
            stopped = true;
          } else if (read(oldest.bytes, received)) {
            post(posted.remove());
          }
        }
      } catch (RdmaException e) {
        fault = e;
      } catch (IllegalStateException e) {
        fault = new RdmaException(Kind.CLOSED, "the message channel's domain was closed", e);
      } catch (OutOfMemoryError e) {
        fault = outOfHeap(e);
      }
      stopped |= fault != null;
      last = stopped;
      serveReaders(finisher);
    }
    if (fault != null) {
      channel.fail(fault);
    } else {
      channel.advance();
    }
    if (last) {
      drained.complete(null);
    }
  }

  /** Returns false if the frame must wait until its message's array has grown. */
  private boolean read(MemorySegment frame, Received received) {
    if (received.immediate().isPresent()) {
      throw ChannelFrame.malformed("it sent immediate data");
    }
    int length = (int) received.length();
    Credits credits = state.credits;
    if (credits == null) {
      state.credits = new Credits(state.own, Greeting.read(frame, length));
      return true;
    }
    int flags = checkedFlags(frame, length);
    if (flags == ChannelFrame.LAST) {
      state.lastArrived = true;
      return true;
    }
    if ((flags & ChannelFrame.WITHDRAWN) != 0) {
      credits.messageLeft(requireNonNull(partial).length());
      partial = null;
    }
    if (partial != null) {
      int count = Math.min(partial.missing(), length - ChannelFrame.HEADER_BYTES);
      if (!partial.hasRoomFor(count)) {
        grow(partial, count);
        return false;
      }
    }
    credits.frameArrived(frame);
    readMessages(frame, length, credits);
    if ((flags & ChannelFrame.END) != 0) {
      if (partial != null) {
        throw ChannelFrame.malformed("it ended the stream inside a message");
      }
      state.endArrived = true;
    }
    return true;
  }

  private int checkedFlags(MemorySegment frame, int length) {
    if (length < ChannelFrame.HEADER_BYTES) {
      throw ChannelFrame.malformed("a frame of " + length + " bytes has no room for its header");
    }
    int flags = frame.get(ChannelFrame.U16, ChannelFrame.FLAGS_OFFSET);
    int allowed =
        state.endArrived
            ? ChannelFrame.LAST
            : ChannelFrame.END | (partial == null ? 0 : ChannelFrame.WITHDRAWN);
    if ((flags & ~allowed) != 0) {
      throw ChannelFrame.malformed("it set the flags 0x%x out of place".formatted(flags));
    }
    if (state.lastArrived || (state.endArrived && length > ChannelFrame.HEADER_BYTES)) {
      throw ChannelFrame.malformed("it went on after the end of the stream");
    }
    return flags;
  }

  private void readMessages(MemorySegment frame, int length, Credits credits) {
    int position = ChannelFrame.HEADER_BYTES;
    while (position < length) {
      Assembly message = partial;
      if (message == null) {
        if (length - position < ChannelFrame.LENGTH_BYTES) {
          throw ChannelFrame.malformed("a frame ends inside a message's length");
        }
        int announced = frame.get(ChannelFrame.U32, position);
        position += ChannelFrame.LENGTH_BYTES;
        credits.messageAnnounced(announced);
        message = new Assembly(announced);
      }
      int count = Math.min(message.missing(), length - position);
      message.append(frame, position, count);
      position += count;
      if (message.missing() == 0) {
        unread.add(message.bytes());
        partial = null;
      } else {
        partial = message;
      }
    }
  }

  private void grow(Assembly message, int count) {
    growing = true;
    Finisher.onVirtualThread(
        finisher -> {
          try {
            message.makeRoomFor(count);
          } catch (OutOfMemoryError e) {
            channel.fail(outOfHeap(e));
            drained.complete(null);
            return;
          }
          synchronized (state) {
            growing = false;
          }
          takeFrames(null, null, finisher);
        });
  }

  private static RdmaException outOfHeap(OutOfMemoryError cause) {
    return new RdmaException(
        Kind.RESOURCES,
        "the heap has no room for an incoming message; raise -Xmx or lower maxMessageBytes",
        cause);
  }

  private void serveReaders(Finisher finisher) {
    while (!unread.isEmpty()) {
      RecvFuture reader = readers.first();
      if (reader == null) {
        return;
      }
      byte[] message = unread.element();
      finisher.add(reader, Optional.of(message));
      reader.message = unread.remove();
      readers.remove(reader);
      requireNonNull(state.credits).messageLeft(message.length);
    }
    meetEnd();
  }

  /** With nothing unread: ends this side's stream too, if a reader has come to the peer's end. */
  private boolean meetEnd() {
    if (!state.endArrived || state.refusal != null || readers.first() == null) {
      return false;
    }
    state.refusal =
        new RdmaException(
            Kind.PEER_CLOSED,
            "the peer shut the message channel down, and recv has met the end of the stream");
    return true;
  }
}
