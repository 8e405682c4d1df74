package io.rdmaasync;

import java.lang.foreign.MemorySegment;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeoutException;

/**
 * Whole messages, in order, with no memory to register and no receives to post. Both ends connect
 * with {@link ConnectionOptions#withMessageChannel()} and take {@link QueuePair#channel()}.
 *
 * <p>Credits hold a sender to the pace of its reader, so memory stays bounded and no send arrives
 * before its receive. Any number of threads may share a channel.
 */
public interface MessageChannel extends AutoCloseable {
  /** Sends the array, which must stay unchanged until the future finishes. */
  default CompletableFuture<Void> send(byte[] message) {
    return send(MemorySegment.ofArray(message));
  }

  /** Sends the bytes from the buffer's position to its limit, and moves neither. */
  default CompletableFuture<Void> send(ByteBuffer message) {
    return send(MemorySegment.ofBuffer(message));
  }

  /**
   * Sends the segment, which must stay unchanged until the future finishes. Messages go in the
   * order of the calls, and the future finishes as a {@link QueuePair#send}'s does; the peer need
   * not have read the message. A send that is cancelled or times out arrives whole or not at all.
   * One above the peer's limit fails alone, as {@code RECEIVE_TOO_SMALL}.
   *
   * @throws IllegalArgumentException if it is larger than {@link #maxMessageBytes()}
   */
  CompletableFuture<Void> send(MemorySegment message);

  /**
   * Yields the next message. Cancelling the future or timing it out loses none. Messages that have
   * arrived stay readable when the connection ends. After them it yields nothing if the peer shut
   * down, and otherwise fails with the cause.
   *
   * <p>A call that meets the end of the stream shuts this end down too, and yields once the queue
   * pair has closed. So send the reply to one message before asking for the next. That does not
   * apply if the peer called {@link #shutdownOutput}.
   *
   * <p>A future that is merely abandoned, as after a {@code get} that timed out, keeps its place
   * and takes a message. To block, use {@link #recv(Duration)}.
   */
  CompletableFuture<Optional<byte[]>> recv();

  /**
   * Waits for the next message, or for the end of the stream as {@link #recv()} does. A time-out or
   * an interrupt loses none: a message that comes just as the wait ends is returned, with the
   * interrupt status kept. A time-out of zero polls.
   *
   * @throws InterruptedException if the thread is interrupted before or during the wait
   * @throws TimeoutException if no message came in time
   * @throws RdmaException if the connection has broken, and all that had arrived has been read
   * @throws IllegalArgumentException if the time-out is negative
   */
  default Optional<byte[]> recv(Duration timeout) throws InterruptedException, TimeoutException {
    return Waits.take(this::recv, timeout);
  }

  /** Returns the largest message that this end sends or takes. */
  int maxMessageBytes();

  /** Returns the queue pair underneath, for writes, reads and atomics. */
  QueuePair queuePair();

  /**
   * Refuses new sends, and delivers what was sent, then the end of the stream. The peer can still
   * reply until it reads that end or shuts down too; then the queue pair closes and the future
   * finishes. Go on reading meanwhile. If the time runs out the queue pair is closed all the same,
   * and the future fails as {@code TIMEOUT}.
   */
  CompletableFuture<Void> shutdown(Duration timeout);

  /**
   * Says that this end has no more to send, as a socket's {@code shutdownOutput} does. The peer
   * reads what was sent and then the end of the stream, and can go on sending for as long as it
   * likes. Once it has called this or {@link #shutdown} too, the queue pair closes.
   *
   * <p>The future finishes as that of a last {@link #send} would. If the peer's library is too old
   * for this, it fails as {@code UNSUPPORTED} and the channel stays open, as it does by default.
   */
  default CompletableFuture<Void> shutdownOutput() {
    return CompletableFuture.failedFuture(
        new RdmaException(
            RdmaException.Kind.UNSUPPORTED, getClass().getName() + " cannot half-close"));
  }

  /** Aborts the channel and its queue pair. */
  @Override
  void close();
}
