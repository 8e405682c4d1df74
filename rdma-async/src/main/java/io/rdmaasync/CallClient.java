package io.rdmaasync;

import io.rdmaasync.internal.Wiring;
import java.net.InetSocketAddress;
import java.time.Duration;
import java.time.temporal.ChronoUnit;
import java.util.concurrent.CompletableFuture;

/**
 * Makes calls to one {@link CallServer}. Any number of threads may share it, and replies may
 * overtake each other. It connects at the first call, and again at the next call after a loss. It
 * never repeats a call.
 *
 * <p>No method blocks: calls beyond the server's limits wait here, and one that can go overtakes
 * those that cannot. A call fails with a {@link CallException}, which says whether it {@linkplain
 * RdmaException#mayHaveTakenEffect() may have run}. Cancelling its future, or a time-out, ends it
 * and {@linkplain Call#isCancelled tells its handler}.
 *
 * <p><b>Arrays</b> are copied through messages, and the server can reach no memory for them. A
 * request must stay unchanged until its future finishes.
 *
 * <p><b>Registered memory</b> must be of the client's domain. Above 8 KiB, the server reads a
 * request that has {@link Access#REMOTE_READ}, and writes a reply into a buffer that has {@link
 * Access#REMOTE_WRITE}; all else is copied. It is given the key for that, which opens the whole
 * region until the region is closed.
 *
 * <p>When a call's future finishes, its memory is the caller's again. So the time-out of a call
 * that sent a key is reported only once the server has confirmed it. If the server is silent for
 * about a second, the client ends the connection instead. The exception is {@code cancel}, which
 * returns at once, while a transfer may still come. Later calls on the same bytes wait for that
 * transfer, on any client. Before you touch those bytes yourself, wait for {@link #idle}.
 *
 * <p>Each call throws {@link IllegalArgumentException} for a request above {@link
 * CallOptions#maxBodyBytes()}, a negative time-out, memory of another domain, or a read-only reply
 * buffer.
 */
public interface CallClient extends AutoCloseable {
  /** Returns a client, with default options, of a host name or an IPv4 or IPv6 address. */
  static CallClient to(ProtectionDomain domain, String host, int port) {
    return to(domain, InetSocketAddress.createUnresolved(host, port));
  }

  /** Returns a client of a host name or an IPv4 or IPv6 address. */
  static CallClient to(ProtectionDomain domain, String host, int port, CallOptions options) {
    return to(domain, InetSocketAddress.createUnresolved(host, port), options);
  }

  /** Returns a client with default options. */
  static CallClient to(ProtectionDomain domain, InetSocketAddress address) {
    return to(domain, address, CallOptions.defaults());
  }

  /** Returns a client whose connections are made in {@code domain}, usually the device. */
  static CallClient to(ProtectionDomain domain, InetSocketAddress address, CallOptions options) {
    return Wiring.callClient(domain, address, options);
  }

  /** Makes a call without a deadline, and yields the reply. */
  default CompletableFuture<byte[]> call(byte[] request) {
    return call(request, ChronoUnit.FOREVER.getDuration());
  }

  /**
   * Makes a call, and yields the reply. The time-out covers connecting and waiting too. One of a
   * few centuries, such as {@code ChronoUnit.FOREVER}'s, means no deadline. Zero does not wait: the
   * call fails as {@code TIMEOUT}, and is not run.
   */
  CompletableFuture<byte[]> call(byte[] request, Duration timeout);

  /** Makes a call from registered memory, and yields the reply. */
  CompletableFuture<byte[]> call(MemorySlice request, Duration timeout);

  /**
   * Makes a call, fills the start of {@code reply}, and yields the length. A reply that does not
   * fit fails this call alone, with its {@link CallException#neededBytes()}.
   */
  CompletableFuture<Integer> call(byte[] request, MemorySlice reply, Duration timeout);

  /**
   * Behaves like {@link #call(byte[], MemorySlice, Duration)}, with a request in registered memory.
   * The request and the reply buffer may overlap.
   */
  CompletableFuture<Integer> call(MemorySlice request, MemorySlice reply, Duration timeout);

  /**
   * Makes a call, and yields a reply of any size in memory of the library's, which the caller must
   * close. Above 8 KiB the server writes it there. That memory serves no other connection, and the
   * key that the server gets opens nothing else. A call that fails or is cancelled leaves nothing
   * to close.
   */
  CompletableFuture<ReplyLease> callForLease(byte[] request, Duration timeout);

  /** Behaves like {@link #callForLease(byte[], Duration)}, with a request in registered memory. */
  CompletableFuture<ReplyLease> callForLease(MemorySlice request, Duration timeout);

  /**
   * Returns a future that finishes when none of the calls made so far holds any of these bytes, so
   * that no late transfer can come. It never fails. It is needed only for a call that was
   * cancelled, or is still under way.
   */
  CompletableFuture<Void> idle(MemorySlice memory);

  /**
   * Refuses new calls, and closes once those already made have finished. If the time runs out it
   * closes all the same, and the future fails as {@code TIMEOUT}. A time-out of zero does not wait.
   */
  CompletableFuture<Void> shutdown(Duration timeout);

  /**
   * Aborts: calls fail as {@code CLOSED}. It returns once no transfer can come any more, but at
   * once on a poller thread.
   */
  @Override
  void close();
}
