package io.rdmaasync.internal.channel;

import static java.util.Objects.requireNonNull;

import io.rdmaasync.MemorySlice;
import io.rdmaasync.RdmaException;
import io.rdmaasync.RdmaException.Kind;
import io.rdmaasync.Received;
import io.rdmaasync.internal.base.LibraryThreads;
import io.rdmaasync.internal.base.RdmaFuture;
import io.rdmaasync.internal.engine.RawMessages;
import io.rdmaasync.internal.provider.Shortage;
import io.rdmaasync.internal.queue.Finisher;
import io.rdmaasync.internal.queue.ItemQueue;
import java.lang.foreign.MemorySegment;
import java.util.ArrayDeque;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.function.BiConsumer;
import org.jspecify.annotations.Nullable;

/** Keeps the receives posted, copies their frames out in order, and hands messages to readers. */
final class Receiver {
  /** Made once, since there is no room to when it is needed. */
  @SuppressWarnings("StaticAssignmentOfThrowable")
  private static final RdmaException NO_HEAP =
      new RdmaException(
          Kind.RESOURCES,
          "the heap has no room for an incoming message; raise -Xmx or lower maxMessageBytes");

  @SuppressWarnings("UnnecessaryLambda") // made while there is heap for it
  private static final BiConsumer<RawMessages, IncomingFrame> POST =
      (raw, frame) -> raw.recv(frame.buffer, frame);

  /** A receive buffer, and what came of its latest receive. */
  private final class IncomingFrame implements RawMessages.Listener {
    final MemorySlice buffer;
    final MemorySegment bytes;

    /** Null until the receive has ended. */
    @Nullable Object outcome;

    /** The outcome before, which comes again if handling it ran out of heap. */
    @Nullable Object handled;

    IncomingFrame(MemorySlice buffer) {
      this.buffer = buffer;
      bytes = buffer.segment();
    }

    @Override
    public void onOutcome(@Nullable Object received, Finisher finisher) {
      takeFrames(this, received, finisher);
    }
  }

  private final CreditChannel channel;
  private final ChannelState state;
  private final RawMessages raw;

  private final ArrayDeque<IncomingFrame> posted = new ArrayDeque<>();
  private final ArrayDeque<byte[]> unread = new ArrayDeque<>();
  private final ItemQueue<Optional<byte[]>> readers;
  private @Nullable Assembly partial;

  @SuppressWarnings("UnnecessaryLambda") // made while there is heap for it
  private final Runnable resume =
      () -> Finisher.after(finisher -> takeFrames(null, null, finisher));

  private @Nullable RdmaException fault;
  private boolean growing;
  private boolean stopped;
  private @Nullable RdmaException outcome;

  /** Finishes when no further frame will be read. */
  final CompletableFuture<Void> drained = new CompletableFuture<>();

  Receiver(CreditChannel channel, ChannelState state, RawMessages raw, long maxWaiting) {
    this.channel = channel;
    this.state = state;
    this.raw = raw;

    readers = new ItemQueue<>(state, "message channel", maxWaiting, raw.receiveWaitPolicy());
  }

  void start(List<MemorySlice> buffers) {
    synchronized (state) {
      buffers.forEach(buffer -> post(new IncomingFrame(buffer)));
    }
  }

  CompletableFuture<Optional<byte[]>> recv() {
    CompletableFuture<Optional<byte[]>> reader;
    boolean mustTell = false;
    synchronized (state) {
      byte[] message = unread.peek();
      if (message != null) {
        reader = RdmaFuture.of(Optional.of(message));
        Credits credits = requireNonNull(state.credits);
        credits.messageLeft(unread.remove().length);
        mustTell = credits.isUpdateDue();
      } else if (endsAtOnce() || (outcome != null && state.endArrived)) {
        reader = RdmaFuture.of(Optional.empty());
      } else if (outcome != null) {
        reader = RdmaFuture.failed(outcome);
      } else {
        reader = readers.await();
        mustTell = meetEnd();
      }
    }
    if (mustTell) {
      channel.advance();
    }
    return reader;
  }

  /** Sets what follows the unread messages. Call it after {@link #drained}. */
  void finish(RdmaException cause) {
    Finisher.after(
        finisher -> {
          synchronized (state) {
            outcome = cause;
            partial = null;
            readers.giveAll(state.endArrived ? Optional.empty() : cause, finisher);
          }
        });
  }

  private void post(IncomingFrame frame) {
    frame.handled = frame.outcome;
    frame.outcome = null;
    posted.add(frame);
    Shortage.persist(POST, raw, frame);
  }

  /** Reads the frames that have arrived, oldest first, after noting one more outcome if any. */
  @SuppressWarnings("ReferenceEquality") // the very same outcome
  private void takeFrames(
      @Nullable IncomingFrame ended, @Nullable Object outcome, Finisher finisher) {
    RdmaException failure;
    boolean last;
    synchronized (state) {
      if (ended != null && outcome != ended.handled) {
        ended.outcome = outcome;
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
        fault = NO_HEAP;
      }
      stopped |= fault != null;
      failure = fault;
      last = stopped;
      serveReaders(finisher);
    }
    if (failure != null) {
      channel.fail(failure);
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
    int flags = checkedFlags(frame, length, credits);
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
      state.peerGoesOnReceiving = (flags & ChannelFrame.HALF_CLOSE) != 0;
    }
    return true;
  }

  private int checkedFlags(MemorySegment frame, int length, Credits credits) {
    if (length < ChannelFrame.HEADER_BYTES) {
      throw ChannelFrame.malformed("a frame of " + length + " bytes has no room for its header");
    }
    int flags = frame.get(ChannelFrame.U16, ChannelFrame.FLAGS_OFFSET);
    int allowed =
        state.endArrived
            ? ChannelFrame.LAST
            : ChannelFrame.END | (partial == null ? 0 : ChannelFrame.WITHDRAWN);
    if ((flags & allowed & ChannelFrame.END) != 0 && credits.peerCanHalfClose()) {
      allowed |= ChannelFrame.HALF_CLOSE;
    }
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
        message = Assembly.start(announced);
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
    LibraryThreads.prompt().execute(() -> growAndGoOn(message, count));
    growing = true;
  }

  /** It never throws for lack of heap: run again, it could grow one message on two threads. */
  private void growAndGoOn(Assembly message, int count) {
    boolean grown = false;
    try {
      message.makeRoomFor(count);
      grown = true;
    } catch (OutOfMemoryError e) {
      Shortage.awaitHeap();
    }
    synchronized (state) {
      growing = false;
      if (!grown) {
        fault = NO_HEAP;
        stopped = true;
      }
    }
    Shortage.persist(resume);
  }

  private void serveReaders(Finisher finisher) {
    while (!unread.isEmpty()) {
      if (readers.isEmpty()) {
        return;
      }
      readers.give(Optional.of(unread.element()), finisher);
      requireNonNull(state.credits).messageLeft(unread.remove().length);
    }
    if (endsAtOnce()) {
      readers.giveAll(Optional.empty(), finisher);
    }
    meetEnd();
  }

  /**
   * Returns whether a reader hears of the peer's end while the channel is open. If this end has
   * sent its own end too, the close needs no more from either user, and the reader waits for that.
   */
  private boolean endsAtOnce() {
    return state.peerGoesOnReceiving && !state.endPosted;
  }

  /** With nothing unread: ends this side's stream too, if a reader has come to the peer's end. */
  private boolean meetEnd() {
    if (!state.endArrived
        || state.refusal != null
        || state.peerGoesOnReceiving
        || readers.isEmpty()) {
      return false;
    }
    state.refusal =
        new RdmaException(
            Kind.PEER_CLOSED,
            "the peer shut the message channel down, and recv has met the end of the stream");
    return true;
  }
}
