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
   * One above the peer's limit fails alone, as {@code TOO_LARGE}.
   *
   * @throws IllegalArgumentException if it is larger than {@link #maxMessageBytes()}
   */
  CompletableFuture<Void> send(MemorySegment message);

  /**
   * Yields the next message. Messages that have arrived stay readable when the connection ends.
   * After them it yields nothing if the peer closed or shut down, and otherwise fails with the
   * cause. After a peer's shutdown this end can go on sending, until it closes or shuts down too.
   *
   * <p>A call that is given up takes nothing, whether the future or its only stage was cancelled or
   * timed out, or a {@code get} ended early. The message goes to whichever comes next: a new call,
   * or another wait on the same future.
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
   * Behaves like {@link #shutdownOutput}, and finishes when the peer has closed or shut down too,
   * and the queue pair has closed. Until then the peer can reply from any thread, so go on reading.
   * If the time runs out the queue pair is closed all the same, and the future fails as {@code
   * TIMEOUT}.
   */
  CompletableFuture<Void> shutdown(Duration timeout);

  /**
   * Says that this end has no more to send, as a socket's {@code shutdownOutput} does. The peer
   * reads what was sent and then the end of the stream, and can go on sending for as long as it
   * likes. Once it has closed or shut down too, the queue pair closes.
   *
   * <p>The future finishes as that of a last {@link #send} would.
   */
  CompletableFuture<Void> shutdownOutput();

  /**
   * Delivers what was sent and then the end of the stream, and closes the queue pair. Messages that
   * arrive from now on are dropped, and the peer's further sends fail as {@code PEER_CLOSED}.
   *
   * <p>It waits, whatever the thread's interrupt status, for as long as the peer keeps reading: see
   * {@link ChannelOptions#withCloseTimeout}. In a stage on the CQ poller it returns at once, and
   * the delivery goes on.
   *
   * @throws RdmaException if the connection broke before all messages had arrived
   */
  @Override
  void close();

  /**
   * Closes the queue pair at once. Sends that wait fail as {@code CLOSED}, and the peer gets a
   * failure in place of the end of the stream.
   */
  void abort();
}
