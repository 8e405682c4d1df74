package io.rdmaasync.internal.frames;

import static io.rdmaasync.internal.frames.Framing.MESSAGES;
import static java.util.Objects.requireNonNull;

import io.rdmaasync.RdmaException;
import io.rdmaasync.RdmaException.Kind;
import io.rdmaasync.internal.provider.GrowingQueue;
import io.rdmaasync.internal.queue.CompletionListener;
import io.rdmaasync.internal.queue.Finisher;
import io.rdmaasync.internal.queue.ItemQueue;
import io.rdmaasync.internal.queue.WaitPolicy;
import io.rdmaasync.internal.runtime.LibraryThreads;
import io.rdmaasync.internal.runtime.RdmaFuture;
import io.rdmaasync.internal.runtime.Shortage;
import java.lang.foreign.MemorySegment;
import java.util.Optional;
import java.util.Queue;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;

/** Copies messages out of the frames that arrive, and hands them to readers. */
final class Receiver extends FrameReader {
  private final CreditChannel channel;
  private final ChannelState state;

  private final Queue<byte[]> unread = new GrowingQueue<>();
  private final ItemQueue<Optional<byte[]>> readers;
  private long unreadBytes;

  /** The message of which only the first frames have arrived. */
  private @Nullable PartialMessage partial;

  @SuppressWarnings("UnnecessaryLambda") // made while there is heap for it
  private final Runnable resume =
      () -> Finisher.after(finisher -> takeFrames(null, null, finisher));

  /** Whether another thread is enlarging the partial message's array, so that frames must wait. */
  private boolean growing;

  /** Why the channel ended. It is set once no further frame will be read. */
  private @Nullable RdmaException endCause;

  volatile @Nullable CompletionListener listener;

  Receiver(CreditChannel channel, ChannelState state, long maxWaiting) {
    super(state);
    this.channel = channel;
    this.state = state;
    readers = new ItemQueue<>(state, state, maxWaiting, waitPolicy());
  }

  WaitPolicy waitPolicy() {
    return state.messages.receiveWaitPolicy();
  }

  CompletableFuture<Optional<byte[]>> recv() {
    CompletableFuture<Optional<byte[]>> reader;
    boolean mustAdvance = false;
    synchronized (state) {
      byte[] message = unread.peek();
      if (message != null) {
        reader = RdmaFuture.of(Optional.of(message));
        mustAdvance = removeOldest();
      } else if (reportsEndWhileOpen() || (endCause != null && state.endArrived)) {
        reader = RdmaFuture.of(Optional.empty());
      } else if (endCause != null) {
        reader = RdmaFuture.failed(endCause);
      } else {
        reader = readers.await();
        mustAdvance = endOutputIfReaderIsAtEnd();
      }
    }
    if (mustAdvance) {
      channel.advance();
    }
    return reader;
  }

  byte @Nullable [] poll() {
    byte[] message;
    boolean mustAdvance;
    synchronized (state) {
      message = unread.peek();
      mustAdvance = message != null && removeOldest();
    }
    if (mustAdvance) {
      channel.advance();
    }
    return message;
  }

  boolean isAtEnd() {
    synchronized (state) {
      return state.endArrived && unread.isEmpty();
    }
  }

  boolean hasReaders() {
    return !readers.isEmpty();
  }

  int unreadMessages() {
    return unread.size();
  }

  long unreadBytes() {
    return unreadBytes;
  }

  /** Removes a message that was read, and returns whether the peer is now due an update. */
  private boolean removeOldest() {
    int length = unread.remove().length;
    unreadBytes -= length;
    Credits credits = requireNonNull(state.credits);
    credits.dataConsumed(ChannelFrame.cost(length));
    return credits.isUpdateDue();
  }

  /** Sets what follows the unread messages, once no further frame will be read. */
  void finish(RdmaException cause) {
    Finisher.after(
        finisher -> {
          synchronized (state) {
            endCause = cause;
            partial = null;
            readers.giveAll(state.endArrived ? Optional.empty() : cause, finisher);
          }
        });
  }

  @Override
  protected void afterFrames(@Nullable RdmaException fault, Finisher finisher) {
    CompletionListener told = listener;
    if (told != null) {
      told.onCompletion(finisher);
    }
    if (fault != null) {
      channel.fail(fault);
    } else {
      channel.advance();
    }
  }

  @Override
  protected BufferUse read(IncomingFrame incoming) {
    if (growing) {
      return BufferUse.READ_LATER;
    }
    MemorySegment frame = incoming.bytes;
    int length = incoming.length;
    Credits credits = state.credits;
    if (credits == null) {
      state.credits = new Credits(state.own, Greeting.read(MESSAGES, frame, length));
      return BufferUse.REPOST;
    }
    int flags = checkedFlags(frame, length, credits);
    if (flags == ChannelFrame.LAST) {
      state.noteLastFrame();
      return BufferUse.REPOST;
    }
    if ((flags & ChannelFrame.WITHDRAWN) != 0) {
      credits.dataConsumed(ChannelFrame.cost(requireNonNull(partial).length()));
      partial = null;
    }
    if (partial != null) {
      int count = Math.min(partial.missing(), length - ChannelFrame.HEADER_BYTES);
      if (!partial.hasRoomFor(count)) {
        grow(partial, count);
        return BufferUse.READ_LATER;
      }
    }
    credits.frameArrived(frame);
    credits.receiveFreed();
    readMessages(frame, length, credits);
    if ((flags & ChannelFrame.END) != 0) {
      if (partial != null) {
        throw MESSAGES.malformed("it ended the stream inside a message");
      }
      state.endArrived = true;
      state.peerHalfClosed = (flags & ChannelFrame.HALF_CLOSE) != 0;
    }
    return BufferUse.REPOST;
  }

  private int checkedFlags(MemorySegment frame, int length, Credits credits) {
    int flags = ChannelFrame.flags(MESSAGES, frame, length);
    int allowed =
        state.endArrived
            ? ChannelFrame.LAST
            : ChannelFrame.END | (partial == null ? 0 : ChannelFrame.WITHDRAWN);
    if ((flags & allowed & ChannelFrame.END) != 0 && ChannelState.canHalfClose(credits.peer)) {
      allowed |= ChannelFrame.HALF_CLOSE;
    }
    if ((flags & ~allowed) != 0) {
      throw MESSAGES.malformed("it set the flags 0x%x out of place".formatted(flags));
    }
    if (state.lastArrived || (state.endArrived && length > ChannelFrame.HEADER_BYTES)) {
      throw MESSAGES.malformed("it went on after the end of the stream");
    }
    return flags;
  }

  private void readMessages(MemorySegment frame, int length, Credits credits) {
    int position = ChannelFrame.HEADER_BYTES;
    while (position < length) {
      PartialMessage message = partial;
      if (message == null) {
        if (length - position < ChannelFrame.LENGTH_BYTES) {
          throw MESSAGES.malformed("a frame ends inside a message's length");
        }
        int announced = frame.get(ChannelFrame.U32, position);
        position += ChannelFrame.LENGTH_BYTES;
        if (announced < 0 || announced > state.own.maxMessageBytes()) {
          throw MESSAGES.malformed(
              "it announced %s bytes, above this end's maxMessageBytes of %d"
                  .formatted(Integer.toUnsignedString(announced), state.own.maxMessageBytes()));
        }
        credits.dataArrived(ChannelFrame.cost(announced));
        message = PartialMessage.start(announced);
      }
      int count = Math.min(message.missing(), length - position);
      message.append(frame, position, count);
      position += count;
      if (message.missing() == 0) {
        unread.add(message.bytes());
        unreadBytes += message.length();
        partial = null;
      } else {
        partial = message;
      }
    }
  }

  private void grow(PartialMessage message, int count) {
    LibraryThreads.prompt().execute(() -> growAndGoOn(message, count));
    growing = true;
  }

  /**
   * Enlarges the message's array, and then reads on. It must not throw for lack of heap: it would
   * be run again, and two threads could then grow the same message.
   */
  private void growAndGoOn(PartialMessage message, int count) {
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
        stop(NO_HEAP);
      }
    }
    Shortage.persist(resume);
  }

  @Override
  protected void deliver(Finisher finisher) {
    while (!unread.isEmpty()) {
      if (readers.isEmpty()) {
        return;
      }
      readers.give(Optional.of(unread.element()), finisher);
      removeOldest();
    }
    if (reportsEndWhileOpen()) {
      readers.giveAll(Optional.empty(), finisher);
    }
    endOutputIfReaderIsAtEnd();
  }

  /**
   * Returns whether readers are told of the peer's half-close now. Once this end has ended its
   * output too, the channel closes by itself, and they are told when it has.
   */
  private boolean reportsEndWhileOpen() {
    return state.peerHalfClosed && !state.endPosted;
  }

  /**
   * Refuses further sends if the peer has called {@code shutdown} and a reader has read all that it
   * sent. Returns whether it did. The caller has checked that no message is unread.
   */
  private boolean endOutputIfReaderIsAtEnd() {
    if (!state.endArrived
        || state.sendRefusal != null
        || state.peerHalfClosed
        || readers.isEmpty()) {
      return false;
    }
    state.sendRefusal =
        state.named(
            new RdmaException(
                Kind.PEER_CLOSED,
                "the peer shut the message channel down, and recv has met the end of the stream"));
    return true;
  }
}
