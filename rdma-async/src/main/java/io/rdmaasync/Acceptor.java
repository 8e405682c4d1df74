package io.rdmaasync;

import io.rdmaasync.internal.Wiring;
import java.net.InetSocketAddress;
import java.time.Duration;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeoutException;

/**
 * Listens for {@link Connector}s and yields connected queue pairs. Handshakes run whether or not
 * {@link #accept()} has been called, as on a listening socket.
 */
public interface Acceptor extends AutoCloseable {
  /** Listens on all local addresses. Port 0 takes a free one. */
  static Acceptor bind(ProtectionDomain domain, int port) {
    return bind(domain, port, ConnectionOptions.defaults());
  }

  /** Listens on all local addresses. Port 0 takes a free one. */
  static Acceptor bind(ProtectionDomain domain, int port, ConnectionOptions options) {
    return bind(domain, new InetSocketAddress(port), options);
  }

  /** Listens on one address. */
  static Acceptor bind(ProtectionDomain domain, InetSocketAddress address) {
    return bind(domain, address, ConnectionOptions.defaults());
  }

  /**
   * Listens on one address. Queue pairs are made in {@code domain}, which is usually the device.
   *
   * @throws RdmaException if the address cannot be bound
   */
  static Acceptor bind(
      ProtectionDomain domain, InetSocketAddress address, ConnectionOptions options) {
    return Wiring.bind(domain, address, options);
  }

  /**
   * Yields the next connection. Cancelling the future or timing it out loses none. It fails as
   * {@code CLOSED} once the acceptor is; a peer's failed handshake is only logged.
   *
   * <p>A future that is merely abandoned, as after a {@code get} that timed out or was interrupted,
   * keeps its place and takes a connection. To block, use {@link #accept(Duration)}.
   */
  CompletableFuture<QueuePair> accept();

  /**
   * Waits for the next connection. A time-out or an interrupt loses none: a connection that comes
   * just as the wait ends is returned, with the interrupt status kept. A time-out of zero polls.
   *
   * @throws InterruptedException if the thread is interrupted before or during the wait
   * @throws TimeoutException if no connection came in time
   * @throws RdmaException as {@code CLOSED} once the acceptor is
   * @throws IllegalArgumentException if the time-out is negative
   */
  default QueuePair accept(Duration timeout) throws InterruptedException, TimeoutException {
    return Waits.take(this::accept, timeout);
  }

  /** Returns the address and port that it listens on. */
  InetSocketAddress localAddress();

  /** Stops listening and fails pending accepts. Connections that were handed out stay open. */
  @Override
  void close();
}
