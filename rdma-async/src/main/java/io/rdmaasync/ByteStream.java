package io.rdmaasync;

import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.nio.ByteBuffer;
import java.nio.channels.ByteChannel;
import java.time.Duration;
import java.util.Optional;

/**
 * A connection that is read and written like a blocking socket. Both ends connect with {@link
 * ConnectionOptions#withByteStream()} and take {@link QueuePair#stream()}.
 *
 * <p>A writer waits while the peer's reader is behind, so memory stays bounded. Any number of
 * threads may share a stream: reads take turns, and so do writes, each of which stays in one piece.
 *
 * <p>What was written is delivered, also when the device closes or the JVM exits in order. If bytes
 * were dropped the peer gets a reset, so the end of a stream means that nothing is missing. A
 * broken connection is a {@link java.net.SocketException} whose cause is the {@link RdmaException}.
 *
 * <p>An interrupt does what it does to a socket, and its status stays set. It closes the stream
 * under {@link #read} and {@link #write}, as it does a channel. The two {@code java.io} streams
 * ignore it on a platform thread, and close if a virtual thread has to wait.
 */
public interface ByteStream extends ByteChannel {
  /** Returns the reading side. Closing it closes the whole stream, as a socket's does. */
  InputStream inputStream();

  /**
   * Returns the writing side. It needs no flush. Closing it closes the whole stream, as a socket's
   * does; to go on reading, call {@link #shutdownOutput} instead.
   */
  OutputStream outputStream();

  /**
   * Waits for at least one byte, and returns how many it read, or -1 at the end of the stream.
   * Bytes that have arrived stay readable when the peer closes or the connection breaks.
   *
   * @throws java.net.SocketTimeoutException if the {@linkplain #setReadTimeout read time-out}
   *     passes, which loses nothing
   * @throws java.nio.channels.ClosedChannelException if this end is closed, or is closed meanwhile
   */
  @Override
  int read(ByteBuffer target) throws IOException;

  /**
   * Waits until all the remaining bytes are in the send buffer, and returns their count.
   *
   * @throws java.nio.channels.ClosedChannelException if this end is closed, or is closed meanwhile
   */
  @Override
  int write(ByteBuffer source) throws IOException;

  /**
   * Sets how long each later read may wait. By default it waits for ever.
   *
   * @throws IllegalArgumentException unless it is positive. Zero is refused, since it means "for
   *     ever" to a socket and "do not wait" elsewhere in this library.
   */
  void setReadTimeout(Duration timeout);

  /** Lets each later read wait for ever. */
  void clearReadTimeout();

  /** Returns the read time-out, if there is one. */
  Optional<Duration> readTimeout();

  /**
   * Says that this end has no more to write, without waiting. The peer reads what was written and
   * then the end of the stream, and can go on writing for as long as it likes.
   *
   * @throws IOException if this end is closed
   */
  void shutdownOutput() throws IOException;

  /** Returns the queue pair underneath, for the peer's address, counters, writes and reads. */
  QueuePair queuePair();

  /**
   * Drops what is unread, delivers what was written and then the end of the stream, and closes the
   * queue pair. It waits for that, whatever the interrupt status. The peer need not read what fits
   * its window. In a stage on a poller it does not wait, and logs a loss.
   *
   * @throws IOException if written bytes may be lost, because the connection broke or the peer read
   *     nothing for {@link StreamOptions#closeTimeout}. The stream is closed all the same.
   */
  @Override
  void close() throws IOException;

  /**
   * Closes at once, and drops what has not been sent. The peer sees a reset, as after closing a
   * socket whose {@code SO_LINGER} is 0.
   */
  void abort();
}
