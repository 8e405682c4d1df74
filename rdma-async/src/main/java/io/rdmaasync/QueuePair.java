package io.rdmaasync;

import java.net.InetAddress;
import java.time.Duration;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;

/**
 * One end of a reliable connection. Any number of threads may share it.
 *
 * <p>The send side (sends, writes, reads, atomics, batches) and the receive side each start their
 * operations in the order of the calls. A call never blocks: what the device has no room for waits
 * in a backlog. The first operation that fails on the device breaks the queue pair and fails all
 * the others.
 *
 * <p>Cancelling a future, or {@code orTimeout}, withdraws an operation only while it is in the
 * backlog. One that the device has still runs, and holds its memory until then. A message that
 * lands in a receive which was given up in that way breaks the queue pair, so that it is not lost
 * in silence. A {@code get(timeout)} that times out gives nothing up, so wait on the same future
 * again. If its thread instead posts another receive and waits for that one first, the earlier
 * receive counts as given up.
 *
 * <p>Immediate data travels big-endian, as verbs specifies. Each operation throws {@link
 * IllegalArgumentException} for memory of another domain, too many slices, a message above the
 * device's limit, read-only memory to be filled, or more bytes than the remote range has.
 */
public interface QueuePair extends AutoCloseable {
  /** Sends a message into the peer's next receive. */
  CompletableFuture<Void> send(LocalMemory message);

  /** Sends a message and 32 bits of immediate data. */
  CompletableFuture<Void> sendWithImmediate(LocalMemory message, int immediate);

  /** Receives the next message. It may be called before the queue pair is connected. */
  CompletableFuture<Received> recv(LocalMemory buffer);

  /** Writes all of {@code source} to the start of {@code target}. The peer is not told. */
  CompletableFuture<Void> write(LocalMemory source, RemoteMemory target);

  /** Writes, and then finishes the peer's next receive with the immediate data. */
  CompletableFuture<Void> writeWithImmediate(
      LocalMemory source, RemoteMemory target, int immediate);

  /** Fills all of {@code target} from the start of {@code source}. */
  CompletableFuture<Void> read(LocalMemory target, RemoteMemory source);

  /**
   * Adds to the 64-bit word, in the peer's byte order, at the start of {@code target}, and yields
   * its old value.
   *
   * @throws IllegalArgumentException if the word is not aligned to 8 bytes
   */
  CompletableFuture<Long> fetchAndAdd(RemoteMemory target, long delta);

  /**
   * Replaces the 64-bit word at the start of {@code target} if it equals {@code expected}, and
   * yields its old value either way.
   *
   * @throws IllegalArgumentException if the word is not aligned to 8 bytes
   */
  CompletableFuture<Long> compareAndSwap(RemoteMemory target, long expected, long replacement);

  /** Returns a new, empty batch for this queue pair. */
  Batch batch();

  /**
   * Returns the message channel that owns this queue pair's sends and receives.
   *
   * @throws IllegalStateException unless it was made {@link QueuePairOptions#withMessageChannel}
   */
  MessageChannel channel();

  /**
   * Returns the byte stream that owns this queue pair's sends and receives.
   *
   * @throws IllegalStateException unless it was connected {@link ConnectionOptions#withByteStream}
   */
  ByteStream stream();

  /** Returns the domain whose memory this queue pair can use. */
  ProtectionDomain domain();

  /**
   * Returns what to give a peer that connects by hand. The first call fixes the address: the
   * preferred GID or, on the software device, loopback.
   *
   * @throws RdmaException if the queue pair is closed or the port has no usable address
   * @throws IllegalStateException if an {@link Acceptor} or {@link Connector} is still connecting
   *     it
   */
  Endpoint endpoint();

  /** Behaves like {@link #endpoint()} for a peer that reaches this host at {@code localAddress}. */
  Endpoint endpoint(InetAddress localAddress);

  /**
   * Behaves like {@link #endpoint(InetAddress)} for the side that has heard its peer first. It
   * prefers a GID of the same kind as the peer's, so that the two can reach each other.
   */
  Endpoint endpoint(InetAddress localAddress, Endpoint peer);

  /**
   * Connects by hand, with the smaller of the two MTUs and read depths. Send only when the peer has
   * connected too. Nothing watches such a peer: set {@link QueuePairOptions#withStallTimeout}, or
   * close the queue pair when you learn that the peer is gone.
   */
  CompletableFuture<Void> connect(Endpoint peer);

  /**
   * Describes the connection. That stays possible after it has closed.
   *
   * @throws IllegalStateException if the queue pair has not been connected
   */
  ConnectionInfo connection();

  /**
   * Keeps an object of the caller's with this queue pair, in place of any before. Use it to pass
   * what {@link ConnectionOptions#withBeforeConnect} prepared to the code that accepts the
   * connection. It stays when the queue pair closes, and the library never closes it.
   */
  void attach(Object attachment);

  /**
   * Returns what {@link #attach} was last given.
   *
   * @throws ClassCastException if that is of another type
   */
  <T> Optional<T> attachment(Class<T> type);

  /** Returns this queue pair's counters. */
  Counters counters();

  /**
   * Refuses new work on the send side, lets both ends finish what they have started there, and
   * closes. Receives go on until then, and those left over fail. A peer that was connected by the
   * default protocol sees {@code PEER_CLOSED}. If the time runs out the queue pair is closed all
   * the same, and the future fails.
   *
   * <p>With a message channel this does {@link MessageChannel#shutdown}. With a byte stream it
   * closes the stream in the background, within the time-out.
   */
  CompletableFuture<Void> shutdown(Duration timeout);

  /**
   * Returns a future that yields why the queue pair ended, once all its operations have finished:
   * {@code CLOSED} for {@link #close} or {@link #shutdown} here, {@code PEER_CLOSED} for the peer's
   * shutdown, or the first error. It never fails. By then the queue pair holds no resources.
   */
  CompletableFuture<RdmaException> closed();

  /**
   * Aborts: pending operations fail, and the peer sees {@code PEER_LOST}. It returns once the
   * device has let go of all their memory, but at once on a poller thread.
   */
  @Override
  void close();
}
