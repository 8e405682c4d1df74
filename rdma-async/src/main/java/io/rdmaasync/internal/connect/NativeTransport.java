package io.rdmaasync.internal.connect;

import io.rdmaasync.ConnectionOptions;
import java.net.InetSocketAddress;

/**
 * The library's own handshake, over TCP.
 *
 * @param reusesPort whether other listeners may have the same port, as with {@code SO_REUSEPORT}
 */
record NativeTransport(boolean reusesPort) implements Transport {
  @Override
  public void check(ConnectionOptions options) {
    // It honours every option.
  }

  @Override
  public Listener listen(InetSocketAddress address, AcceptorCore acceptor) {
    return TcpListener.bind(
        address,
        reusesPort,
        acceptor,
        (dialed, attempt) -> {
          var handshake = Handshake.announced(dialed, attempt, acceptor.options());
          handshake.start(frames -> Tls.asServer(frames, acceptor.options()));
          attempt.run(() -> handshake.accept(acceptor));
        });
  }

  @Override
  public Established.Rdma connect(
      InetSocketAddress address, ConnectionParameters parameters, Attempt attempt) {
    var dialed = Dialer.dial(Dialer.resolve(address, attempt), address.getPort(), attempt);
    var handshake = new Handshake(dialed, attempt);
    handshake.start(frames -> Tls.asClient(frames, parameters.options(), address));
    return handshake.connect(parameters);
  }
}
