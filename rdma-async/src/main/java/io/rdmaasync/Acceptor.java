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
   * Yields the next connection. It fails as {@code CLOSED} once the acceptor is; a peer's failed
   * handshake is only logged.
   *
   * <p>A wait that is given up takes nothing. That holds if the future or its only stage is
   * cancelled or times out, and after a {@code get} that timed out or was interrupted. The
   * connection goes to whichever comes next: a new accept, or another wait on this future.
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

  /**
   * Accepts connections until the acceptor is closed, and runs the handler for each on a virtual
   * thread of its own. This returns at once.
   *
   * <p>When the handler returns, its connection is closed in order, so that what it sent arrives. A
   * message channel or byte stream is closed, and a plain queue pair has 30 seconds to {@linkplain
   * QueuePair#shutdown shut down}. If the handler throws, its connection is aborted, the error is
   * logged, and the others go on.
   *
   * @return a future that finishes once the acceptor is closed and every handler has ended. It
   *     fails if the acceptor ended for another reason, such as the loss of its device. It cannot
   *     be cancelled. The library's threads do not keep the JVM alive, so a server's {@code main}
   *     joins it.
   */
  CompletableFuture<Void> serve(Handler handler);

  /** What {@link Acceptor#serve} runs for each connection. */
  @FunctionalInterface
  interface Handler {
    /** Talks to one peer, and may block. The connection is closed when this ends. */
    void handle(QueuePair connection) throws Exception;
  }

  /** Returns the address and port that it listens on. */
  InetSocketAddress localAddress();

  /** Stops listening and fails pending accepts. Connections that were handed out stay open. */
  @Override
  void close();
}
