package io.rdmaasync.internal.frames;

import static io.rdmaasync.internal.frames.Framing.MESSAGES;
import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import io.rdmaasync.RdmaException;
import io.rdmaasync.RdmaException.Kind;
import io.rdmaasync.internal.queue.CompletionListener;
import io.rdmaasync.internal.queue.Finisher;
import io.rdmaasync.internal.queue.ItemQueue;
import io.rdmaasync.internal.queue.QueueLane;
import io.rdmaasync.internal.runtime.LibraryThreads;
import io.rdmaasync.internal.runtime.RdmaFuture;
import java.lang.foreign.MemorySegment;
import java.util.LinkedList;
import java.util.Optional;
import java.util.Queue;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;

/** Copies messages out of the frames that arrive, and hands them to readers. */
final class Receiver extends FrameReader implements ItemQueue.Source {
  private final CreditChannel channel;
  private final FrameLink link;
  private final ItemQueue<Optional<byte[]>> readers;

  @SuppressWarnings("JdkObsolete") // an ArrayDeque that finds no heap to grow loses what it held
  private final Queue<byte[]> unread = new LinkedList<>();

  private long unreadBytes;

  /** The message of which only the first frames have arrived. */
  private @Nullable PartialMessage partial;

  /** What readers get once this end has closed. */
  private @Nullable Object closed;

  /** Why the channel ended. It is set once no further frame will be read. */
  private @Nullable RdmaException endCause;

  volatile @Nullable CompletionListener listener;

  Receiver(CreditChannel channel, FrameLink link, long maxWaiting) {
    super(link);
    this.channel = channel;
    this.link = link;
    readers = new ItemQueue<>(link.lock, link, maxWaiting, this);
  }

  @Override
  public QueueLane lane() {
    return link.messages.receiveLane();
  }

  CompletableFuture<Optional<byte[]>> recv() {
    CompletableFuture<Optional<byte[]>> reader;
    boolean mustAdvance = false;
    try (var _ = link.lock.hold()) {
      byte[] message = readers.isEmpty() ? unread.peek() : null;
      Object end = unread.isEmpty() ? end() : null;
      if (message != null) {
        reader = RdmaFuture.of(Optional.of(message));
        mustAdvance = removeOldest();
      } else if (end instanceof RdmaException cause) {
        reader = RdmaFuture.failed(cause);
      } else {
        reader = end != null ? RdmaFuture.of(Optional.empty()) : readers.await();
      }
    }
    if (mustAdvance) {
      channel.advance();
    }
    return reader;
  }

  /**
   * Returns what follows the unread messages, or null if that is not known yet. Once both ends have
   * ended their output the channel closes by itself, and readers hear of the end when it has.
   */
  private @Nullable Object end() {
    if (closed != null) {
      return closed;
    }
    return link.endArrived && (!link.endPosted || endCause != null) ? Optional.empty() : endCause;
  }

  byte @Nullable [] poll() {
    byte[] message;
    boolean mustAdvance;
    try (var _ = link.lock.hold()) {
      message = unread.peek();
      mustAdvance = message != null && removeOldest();
    }
    if (mustAdvance) {
      channel.advance();
    }
    return message;
  }

  boolean isAtEnd() {
    try (var _ = link.lock.hold()) {
      return link.endArrived && unread.isEmpty();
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

  /** Removes a message that was read, and returns whether the peer is now due a frame. */
  private boolean removeOldest() {
    int length = unread.remove().length;
    unreadBytes -= length;
    if (closed != null) {
      return false;
    }
    Credits credits = requireNonNull(link.credits);
    credits.dataConsumed(ChannelFrame.cost(length));
    return link.progress.noteRead() || credits.isUpdateDue();
  }

  /** Drops what arrives from now on, and fails the readers once they have what is unread. */
  void dropInput() {
    var cause = link.named(new RdmaException(Kind.CLOSED, "the message channel was closed"));
    try (var _ = link.lock.hold()) {
      if (closed == null && link.credits != null) {
        // Two ends that close at once must not wait for each other's reader.
        link.credits.dataConsumed(unreadBytes + unread.size() * ChannelFrame.cost(0));
      }
      closed =
          closed != null
              ? closed
              : link.endArrived ? Optional.empty() : requireNonNullElse(endCause, cause);
    }
    // A reader's stage may block, and must not hold up the close.
    Finisher.inBackground(this::serve);
  }

  /** Sets what follows the unread messages, once no further frame will be read. */
  void finish(RdmaException cause) {
    try (var _ = link.lock.hold()) {
      endCause = cause;
      partial = null;
    }
    Finisher.after(this::serve);
  }

  @Override
  public void serve(Finisher finisher) {
    try (var _ = link.lock.hold()) {
      deliver(finisher);
    }
    channel.advance();
  }

  @Override
  void deliver(Finisher finisher) {
    while (!unread.isEmpty() && !readers.isEmpty()) {
      readers.give(Optional.of(unread.element()), finisher);
      removeOldest();
    }
    Object end = unread.isEmpty() ? end() : null;
    if (end != null) {
      readers.giveAll(end, finisher);
    }
  }

  @Override
  void afterFrames(Finisher finisher) {
    CompletionListener told = listener;
    if (told != null) {
      told.onCompletion(finisher);
    }
    channel.advance();
  }

  @Override
  int allowedFlags() {
    return partial == null ? 0 : ChannelFrame.WITHDRAWN;
  }

  @Override
  void checkEnd() {
    // The answer to this end's own last frame may cut a message short.
    if (partial != null && !link.lastPosted) {
      throw MESSAGES.malformed("it ended the stream inside a message");
    }
  }

  @Override
  BufferUse read(IncomingFrame frame, int flags, Credits credits) {
    if ((flags & ChannelFrame.WITHDRAWN) != 0) {
      credits.dataConsumed(ChannelFrame.cost(requireNonNull(partial).length()));
      partial = null;
    }
    PartialMessage message = partial;
    if (message != null) {
      int count = Math.min(message.missing(), frame.length - ChannelFrame.HEADER_BYTES);
      if (!message.hasRoomFor(count)) {
        LibraryThreads.prompt().execute(() -> growAndResume(message, count));
        return BufferUse.READ_LATER;
      }
    }
    credits.frameArrived(frame.buffer.bytes);
    readMessages(frame.buffer.bytes, frame.length, credits);
    return BufferUse.FREE;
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
        if (announced < 0 || announced > link.own.maxMessageBytes()) {
          throw MESSAGES.malformed(
              "it announced %s bytes, above this end's maxMessageBytes of %d"
                  .formatted(Integer.toUnsignedString(announced), link.own.maxMessageBytes()));
        }
        credits.dataArrived(ChannelFrame.cost(announced));
        message = new PartialMessage(announced);
      }
      int count = Math.min(message.missing(), length - position);
      message.append(frame, position, count);
      position += count;
      partial = message.missing() == 0 ? null : message;
      if (partial == null && closed != null) {
        credits.dataConsumed(ChannelFrame.cost(message.length()));
      } else if (partial == null) {
        keep(message);
      }
    }
  }

  private void keep(PartialMessage message) {
    unread.add(message.bytes());
    unreadBytes += message.length();
  }

  private void growAndResume(PartialMessage message, int count) {
    try {
      message.makeRoomFor(count);
    } catch (RuntimeException | Error e) {
      try (var _ = link.lock.hold()) {
        stop(e);
      }
    }
    resume();
  }
}
