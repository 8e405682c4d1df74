package io.rdmaasync.internal.channel;

import static io.rdmaasync.internal.channel.Framing.MESSAGES;
import static java.util.Objects.requireNonNull;

import io.rdmaasync.RdmaException;
import io.rdmaasync.RdmaException.Kind;
import io.rdmaasync.internal.base.LibraryThreads;
import io.rdmaasync.internal.base.RdmaFuture;
import io.rdmaasync.internal.provider.Shortage;
import io.rdmaasync.internal.queue.CompletionListener;
import io.rdmaasync.internal.queue.Finisher;
import io.rdmaasync.internal.queue.ItemQueue;
import io.rdmaasync.internal.queue.WaitPolicy;
import java.lang.foreign.MemorySegment;
import java.util.ArrayDeque;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;

/** Copies messages out of the frames that arrive, and hands them to readers. */
final class Receiver extends FrameReader {
  private final CreditChannel channel;
  private final ChannelState state;

  private final ArrayDeque<byte[]> unread = new ArrayDeque<>();
  private final ItemQueue<Optional<byte[]>> readers;
  private long unreadBytes;
  private @Nullable Assembly partial;

  @SuppressWarnings("UnnecessaryLambda") // made while there is heap for it
  private final Runnable resume =
      () -> Finisher.after(finisher -> takeFrames(null, null, finisher));

  private boolean growing;
  private @Nullable RdmaException outcome;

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
    boolean mustTell = false;
    synchronized (state) {
      byte[] message = unread.peek();
      if (message != null) {
        reader = RdmaFuture.of(Optional.of(message));
        mustTell = removeOldest();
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

  byte @Nullable [] poll() {
    byte[] message;
    boolean mustTell;
    synchronized (state) {
      message = unread.peek();
      mustTell = message != null && removeOldest();
    }
    if (mustTell) {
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
    credits.dataLeft(ChannelFrame.cost(length));
    return credits.isUpdateDue();
  }

  /** Sets what follows the unread messages, once no further frame will be read. */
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
  protected Use read(IncomingFrame incoming) {
    if (growing) {
      return Use.NOT_YET;
    }
    MemorySegment frame = incoming.bytes;
    int length = incoming.length;
    Credits credits = state.credits;
    if (credits == null) {
      state.credits = new Credits(state.own, Greeting.read(MESSAGES, frame, length));
      return Use.DONE;
    }
    int flags = checkedFlags(frame, length, credits);
    if (flags == ChannelFrame.LAST) {
      state.lastArrived = true;
      return Use.DONE;
    }
    if ((flags & ChannelFrame.WITHDRAWN) != 0) {
      credits.dataLeft(ChannelFrame.cost(requireNonNull(partial).length()));
      partial = null;
    }
    if (partial != null) {
      int count = Math.min(partial.missing(), length - ChannelFrame.HEADER_BYTES);
      if (!partial.hasRoomFor(count)) {
        grow(partial, count);
        return Use.NOT_YET;
      }
    }
    credits.frameArrived(frame);
    credits.frameLeft();
    readMessages(frame, length, credits);
    if ((flags & ChannelFrame.END) != 0) {
      if (partial != null) {
        throw MESSAGES.malformed("it ended the stream inside a message");
      }
      state.endArrived = true;
      state.peerGoesOnReceiving = (flags & ChannelFrame.HALF_CLOSE) != 0;
    }
    return Use.DONE;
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
      Assembly message = partial;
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
        message = Assembly.start(announced);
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
        state.named(
            new RdmaException(
                Kind.PEER_CLOSED,
                "the peer shut the message channel down, and recv has met the end of the stream"));
    return true;
  }
}
