package io.rdmaasync.internal.connect;

import io.rdmaasync.ConnectionOptions;
import java.net.InetSocketAddress;

/** The library's own handshake, over TCP. */
final class NativeTransport implements Transport {
  @Override
  public void check(ConnectionOptions options) {
    // It honours every option.
  }

  @Override
  public Listener listen(InetSocketAddress address, AcceptorCore reception) {
    return TcpListener.bind(
        address,
        reception,
        (dialed, attempt) -> {
          var handshake = new Handshake(dialed, attempt);
          handshake.start(wire -> Tls.asServer(wire, reception.options()));
          attempt.run(() -> handshake.accept(reception));
        });
  }

  @Override
  public Established.Rdma connect(
      InetSocketAddress address, ConnectionParameters terms, Attempt attempt) {
    var dialed = Dialer.dial(Dialer.resolve(address, attempt), address.getPort(), attempt);
    var handshake = new Handshake(dialed, attempt);
    handshake.start(wire -> Tls.asClient(wire, terms.options(), address));
    return handshake.connect(terms);
  }
}
