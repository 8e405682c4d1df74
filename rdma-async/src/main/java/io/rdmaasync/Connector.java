package io.rdmaasync;

import io.rdmaasync.internal.Wiring;
import java.net.InetSocketAddress;
import java.time.Duration;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeoutException;

/** Makes connections to an {@link Acceptor}. It needs no closing, and may be used many times. */
public interface Connector {
  /** Returns a connector to a host name or an IPv4 or IPv6 address. */
  static Connector to(ProtectionDomain domain, String host, int port) {
    return to(domain, host, port, ConnectionOptions.defaults());
  }

  /** Returns a connector to a host name or an IPv4 or IPv6 address. */
  static Connector to(ProtectionDomain domain, String host, int port, ConnectionOptions options) {
    return to(domain, InetSocketAddress.createUnresolved(host, port), options);
  }

  /** Returns a connector to an address. */
  static Connector to(ProtectionDomain domain, InetSocketAddress address) {
    return to(domain, address, ConnectionOptions.defaults());
  }

  /** Returns a connector whose queue pairs are made in {@code domain}, usually the device. */
  static Connector to(
      ProtectionDomain domain, InetSocketAddress address, ConnectionOptions options) {
    return Wiring.connector(domain, address, options);
  }

  /**
   * Makes a new connection. Cancelling the future or timing it out leaves nothing behind.
   *
   * <p>After a {@code get} that timed out or was interrupted, or once the future's only stage has
   * timed out or is cancelled, the connection goes to whichever comes next: a new connect on this
   * connector, or another wait on this future. If neither comes within five seconds after the
   * connection is made, it is closed, and a later wait connects anew.
   */
  CompletableFuture<QueuePair> connect();

  /**
   * Makes a new connection and waits for it. A time-out or an interrupt leaves nothing behind: a
   * connection that is made just as the wait ends is returned, with the interrupt status kept. The
   * options' connect time-out applies too.
   *
   * @throws InterruptedException if the thread is interrupted before or during the wait
   * @throws TimeoutException if the connection was not made within either time-out
   * @throws RdmaException if it cannot be made for any other reason
   * @throws IllegalArgumentException if the time-out is negative
   */
  default QueuePair connect(Duration timeout) throws InterruptedException, TimeoutException {
    try {
      return Waits.take(this::connect, timeout);
    } catch (RdmaException e) {
      if (e.kind() != RdmaException.Kind.TIMEOUT) {
        throw e;
      }
      var late = new TimeoutException(e.getMessage());
      late.initCause(e);
      throw late;
    }
  }
}
