package io.rdmaasync.internal.channel;

import static java.util.Objects.requireNonNull;

import io.rdmaasync.MemorySlice;
import io.rdmaasync.QueuePair;
import io.rdmaasync.RdmaException;
import io.rdmaasync.RdmaException.Kind;
import io.rdmaasync.Received;
import io.rdmaasync.internal.base.LibraryThreads;
import java.lang.foreign.MemorySegment;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;

/** Keeps the receives posted, copies their frames out in order, and hands messages to readers. */
final class Receiver {
  private record Posted(MemorySlice buffer, CompletableFuture<Received> future) {}

  private final CreditChannel channel;
  private final ChannelState session;
  private final QueuePair raw;

  // Stages may run in any order, so each only prompts a look at the oldest receive.
  private final ArrayDeque<Posted> posted = new ArrayDeque<>();
  private final ArrayDeque<byte[]> unread = new ArrayDeque<>();
  private final PendingCalls<RecvFuture> readers;
  private @Nullable Assembly partial;
  private boolean growing;
  private boolean stopped;
  private @Nullable RdmaException outcome;

  /** Finishes when no further frame will be read. */
  final CompletableFuture<Void> drained = new CompletableFuture<>();

  Receiver(CreditChannel channel, ChannelState session, QueuePair raw, long maxWaiting) {
    this.channel = channel;
    this.session = session;
    this.raw = raw;
    readers = new PendingCalls<>(maxWaiting);
  }

  void start(List<MemorySlice> buffers) {
    List<CompletableFuture<Received>> futures;
    synchronized (session) {
      futures = buffers.stream().map(this::post).toList();
    }
    futures.forEach(this::watch);
  }

  CompletableFuture<Optional<byte[]>> recv() {
    var reader = new RecvFuture(session);
    boolean mustTell;
    synchronized (session) {
      byte[] message = unread.poll();
      if (message != null) {
        Credits credits = requireNonNull(session.credits);
        reader.claim(message);
        reader.deliver();
        credits.messageLeft(message.length);
        mustTell = credits.isUpdateDue();
      } else if (outcome != null) {
        end(reader, outcome);
        mustTell = false;
      } else if (readers.offer(reader)) {
        mustTell = meetEnd();
      } else {
        reader.completeExceptionally(readers.overloaded("receives"));
        mustTell = false;
      }
    }
    if (mustTell) {
      channel.advance();
    }
    return reader;
  }

  /** Sets what follows the unread messages. Call it after {@link #drained}. */
  void finish(RdmaException cause) {
    List<RecvFuture> left;
    synchronized (session) {
      outcome = cause;
      partial = null;
      left = readers.removeAll();
    }
    left.forEach(reader -> end(reader, cause));
  }

  private void end(RecvFuture reader, RdmaException cause) {
    if (session.endArrived) {
      reader.deliver();
    } else {
      reader.completeExceptionally(cause);
    }
  }

  private CompletableFuture<Received> post(MemorySlice buffer) {
    var future = raw.recv(buffer);
    posted.add(new Posted(buffer, future));
    return future;
  }

  private void watch(CompletableFuture<Received> future) {
    LibraryThreads.whenDone(future, (_, _) -> drain());
  }

  private void drain() {
    while (takeFrame()) {}
  }

  /** Handles the oldest receive if it has finished, and returns whether there may be more. */
  private boolean takeFrame() {
    CompletableFuture<Received> again = null;
    RdmaException fault = null;
    List<RecvFuture> served;
    boolean more;
    boolean last;
    synchronized (session) {
      if (stopped || growing || !posted.element().future().isDone()) {
        return false;
      }
      Posted oldest = posted.element();
      try {
        if (oldest.future().isCompletedExceptionally()) {
          stopped = true;
        } else if (read(oldest.buffer().segment(), oldest.future().resultNow())) {
          again = post(posted.remove().buffer());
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
      served = serveReaders();
      more = again != null && posted.element().future().isDone();
    }
    if (again != null) {
      watch(again);
      channel.advance();
    }
    if (fault != null) {
      channel.fail(fault);
    }
    if (more && !served.isEmpty()) {
      // A reader's stage may block until the next message, and that frame's own stage may be past.
      LibraryThreads.virtual().execute(this::drain);
      more = false;
    }
    if (last) {
      drained.complete(null);
    }
    served.forEach(RecvFuture::deliver);
    return more;
  }

  /** Returns false if the frame must wait until its message's array has grown. */
  private boolean read(MemorySegment frame, Received received) {
    if (received.immediate().isPresent()) {
      throw ChannelFrame.malformed("it sent immediate data");
    }
    int length = (int) received.length();
    Credits credits = session.credits;
    if (credits == null) {
      session.credits = new Credits(session.own, Greeting.read(frame, length));
      return true;
    }
    int flags = checkedFlags(frame, length);
    if (flags == ChannelFrame.LAST) {
      session.lastArrived = true;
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
      session.endArrived = true;
    }
    return true;
  }

  private int checkedFlags(MemorySegment frame, int length) {
    if (length < ChannelFrame.HEADER_BYTES) {
      throw ChannelFrame.malformed("a frame of " + length + " bytes has no room for its header");
    }
    int flags = frame.get(ChannelFrame.U16, ChannelFrame.FLAGS_OFFSET);
    int allowed =
        session.endArrived
            ? ChannelFrame.LAST
            : ChannelFrame.END | (partial == null ? 0 : ChannelFrame.WITHDRAWN);
    if ((flags & ~allowed) != 0) {
      throw ChannelFrame.malformed("it set the flags 0x%x out of place".formatted(flags));
    }
    if (session.lastArrived || (session.endArrived && length > ChannelFrame.HEADER_BYTES)) {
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
    LibraryThreads.virtual()
        .execute(
            () -> {
              try {
                message.makeRoomFor(count);
              } catch (OutOfMemoryError e) {
                channel.fail(outOfHeap(e));
                drained.complete(null);
                return;
              }
              synchronized (session) {
                growing = false;
              }
              drain();
            });
  }

  private static RdmaException outOfHeap(OutOfMemoryError cause) {
    return new RdmaException(
        Kind.RESOURCES,
        "the heap has no room for an incoming message; raise -Xmx or lower maxMessageBytes",
        cause);
  }

  private List<RecvFuture> serveReaders() {
    List<RecvFuture> served = List.of();
    while (!unread.isEmpty()) {
      RecvFuture reader = readers.first();
      if (reader == null) {
        return served;
      }
      readers.removeFirst();
      if (reader.claim(unread.element())) {
        requireNonNull(session.credits).messageLeft(unread.remove().length);
        if (served.isEmpty()) {
          served = new ArrayList<>(2);
        }
        served.add(reader);
      }
    }
    meetEnd();
    return served;
  }

  /** With nothing unread: ends this side's stream too, if a reader has come to the peer's end. */
  private boolean meetEnd() {
    if (!session.endArrived || session.refusal != null || readers.first() == null) {
      return false;
    }
    session.refusal =
        new RdmaException(
            Kind.PEER_CLOSED,
            "the peer shut the message channel down, and recv has met the end of the stream");
    return true;
  }
}
