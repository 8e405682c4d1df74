package io.rdmaasync;

import io.rdmaasync.internal.Wiring;
import java.net.InetSocketAddress;
import java.time.Duration;
import java.util.concurrent.CompletableFuture;

/**
 * Serves the calls of {@link CallClient}s: an address and a handler.
 *
 * <p>The server makes every one-sided transfer itself. It registers no memory with remote access,
 * and puts no key of its own into a message.
 */
public interface CallServer extends AutoCloseable {
  /** Serves on all local addresses, with default options. Port 0 takes a free one. */
  static CallServer bind(ProtectionDomain domain, int port, CallHandler handler) {
    return bind(domain, new InetSocketAddress(port), handler);
  }

  /** Serves on all local addresses. Port 0 takes a free one. */
  static CallServer bind(
      ProtectionDomain domain, int port, CallOptions options, CallHandler handler) {
    return bind(domain, new InetSocketAddress(port), options, handler);
  }

  /** Serves on one address, with default options. */
  static CallServer bind(ProtectionDomain domain, InetSocketAddress address, CallHandler handler) {
    return bind(domain, address, CallOptions.defaults(), handler);
  }

  /**
   * Serves on one address. Connections are made in {@code domain}, which is usually the device.
   *
   * @throws RdmaException if the address cannot be bound
   */
  static CallServer bind(
      ProtectionDomain domain,
      InetSocketAddress address,
      CallOptions options,
      CallHandler handler) {
    return Wiring.callServer(domain, address, options, handler);
  }

  /** Returns the address and port that it listens on. */
  InetSocketAddress localAddress();

  /**
   * Stops listening, refuses further calls without running them, and closes once the open calls are
   * answered and all handlers have returned. If the time runs out it closes all the same, and the
   * future fails as {@code TIMEOUT}. A time-out of zero does not wait.
   */
  CompletableFuture<Void> shutdown(Duration timeout);

  /**
   * Returns a future that yields why the server ended: {@code CLOSED}, or its device's failure. It
   * never fails. The server's threads are daemons, so a program that only serves waits for this.
   */
  CompletableFuture<RdmaException> closed();

  /**
   * Cancels the open calls, delivers the replies that were already given, and closes. It waits for
   * no handler, and gives up only on a client that takes nothing. On a poller thread it returns at
   * once.
   */
  @Override
  void close();
}
