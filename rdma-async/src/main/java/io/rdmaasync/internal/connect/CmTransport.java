package io.rdmaasync.internal.connect;

import io.rdmaasync.ConnectionOptions;
import io.rdmaasync.ConnectionOptions.Protocol;
import io.rdmaasync.DeviceInfo;
import io.rdmaasync.RdmaException;
import io.rdmaasync.RdmaException.Kind;
import io.rdmaasync.internal.base.LibraryThreads;
import io.rdmaasync.internal.engine.Connection;
import io.rdmaasync.internal.engine.PeerLink;
import io.rdmaasync.internal.provider.ConnectionManager;
import io.rdmaasync.internal.provider.ManagedLink;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CompletionStage;

/** The handshake of rdma_cm. Its private data is the user data, with nothing around it. */
public final class CmTransport implements Transport {
  /**
   * On iWARP data that reaches a connector together with the reply kills the connection, and
   * nothing tells the acceptor when the reply has been read. So it lets this long pass.
   */
  private static final Duration CONNECTOR_HEAD_START = Duration.ofMillis(100);

  /** How long the event that explains a stopped queue pair may lag behind it. */
  private static final Duration EVENT_LAG = Duration.ofSeconds(1);

  private record Bound(ConnectionManager.Listener listener) implements Listener {
    @Override
    public InetSocketAddress localAddress() {
      return listener.localAddress();
    }

    @Override
    public CompletionStage<?> close() {
      return listener.close();
    }
  }

  /** rdma_cm has no goodbye but the disconnect itself. */
  private record Parting(ManagedLink link) implements PeerLink {
    @Override
    public boolean sayGoodbye(Runnable sent) {
      return false;
    }

    @Override
    public void close(RdmaException cause) {
      link.close(ErrorText.of(cause));
    }
  }

  @Override
  public void check(ConnectionOptions options) {
    Protocols.refuseNativeOptions(Protocol.RDMA_CM, options);
    checkData(options, ConnectionManager.MAX_DATA_BYTES);
  }

  private static void check(ConnectionParameters terms, int dataBytes) {
    checkData(terms.options(), dataBytes);
    int mtu = terms.options().queuePair().mtu();
    DeviceInfo device = terms.domain().device().info();
    // The route decides the MTU. iWARP has TCP's segments in its place.
    Protocols.refuseIf(
        mtu < device.activeMtu() && !device.isIwarp(), Protocol.RDMA_CM, "an mtu of " + mtu);
  }

  private static void checkData(ConnectionOptions options, int most) {
    int length = options.userData().length;
    Protocols.refuseIf(
        length > most,
        Protocol.RDMA_CM,
        "userData of " + length + " bytes, since it carries at most " + most + " here");
  }

  @Override
  public Listener listen(InetSocketAddress address, AcceptorCore reception) {
    ConnectionParameters terms = reception.terms();
    ConnectionManager manager = Connection.manager(terms.domain());
    check(terms, manager.replyBytes());
    return new Bound(
        manager.listen(
            address,
            terms.options().queuePair(),
            terms.options().maxHandshakes(),
            link -> {
              Attempt attempt = reception.arrive(link.peer());
              attempt.onFailure(cause -> link.close(ErrorText.of(cause)));
              attempt.run(() -> accept(manager, link, attempt, reception));
            }));
  }

  private static void accept(
      ConnectionManager manager, ManagedLink link, Attempt attempt, AcceptorCore reception) {
    attempt.interruptOn(link.ended());
    ConnectionParameters terms = reception.admit(attempt, link.peer(), List.of(), link.peerData());
    check(terms, manager.replyBytes());
    Connection connection = terms.create(attempt);
    boolean isIwarp = terms.domain().device().info().isIwarp();
    byte[] data = terms.options().userData();
    reception.deliver(
        attempt,
        () -> {
          connection.connectedBy(
              link, attempt.await(connection.manage(qp -> link.accept(qp, data))));
          attempt.step("waiting for the connector's confirmation");
          awaitAnswer(link, attempt);
          establish(connection, link, false);
          if (isIwarp) {
            Attempt.awaitAtMost(link.ended(), CONNECTOR_HEAD_START);
          }
          return new Established.Rdma(connection.handOver(), link.local(), link.peer());
        });
  }

  @Override
  public Established.Rdma connect(
      InetSocketAddress address, ConnectionParameters terms, Attempt attempt) {
    ConnectionManager manager = Connection.manager(terms.domain());
    try {
      check(terms, manager.requestBytes());
    } catch (IllegalArgumentException e) {
      throw new RdmaException(Kind.UNSUPPORTED, ErrorText.of(e), e);
    }
    ManagedLink link = route(manager, address, terms, attempt);
    Connection connection = terms.create(attempt);
    boolean isIwarp = terms.domain().device().info().isIwarp();
    byte[] data = terms.options().userData();
    attempt.step("waiting for the acceptor's reply");
    attempt.await(
        connection.manage(
            qp -> {
              link.request(qp, data);
              return true;
            }));
    awaitAnswer(link, attempt);
    connection.connectedBy(link, attempt.await(connection.manage(link::confirm)));
    if (isIwarp) {
      // An iWARP acceptor may not send before it has got something, so give it an empty write.
      attempt.step("sending first, as iWARP demands");
      attempt.await(connection.probe());
    }
    establish(connection, link, true);
    return new Established.Rdma(connection.handOver(), link.local(), link.peer());
  }

  /** Returns a link to the first of the host's addresses that has a route. */
  private static ManagedLink route(
      ConnectionManager manager,
      InetSocketAddress address,
      ConnectionParameters terms,
      Attempt attempt) {
    List<InetAddress> hosts = Dialer.resolve(address, attempt);
    for (int i = 0; ; i++) {
      attempt.step("finding the route");
      int left = hosts.size() - i;
      ManagedLink link =
          manager.dial(
              new InetSocketAddress(hosts.get(i), address.getPort()),
              terms.options().queuePair(),
              attempt.remaining().dividedBy(left + 1));
      attempt.onFailure(cause -> link.close(ErrorText.of(cause)));
      try {
        attempt.await(link.routed());
        return link;
      } catch (RdmaException e) {
        link.close(ErrorText.of(e));
        if (left == 1) {
          throw e;
        }
      }
    }
  }

  private static void awaitAnswer(ManagedLink link, Attempt attempt) {
    try {
      try {
        attempt.await(link.answered());
      } catch (RdmaException e) {
        if (e.kind() != Kind.PEER_LOST) {
          throw e;
        }
        // iWARP flushes the receives of a rejected queue pair before the rejection is read.
        Attempt.awaitAtMost(link.answered(), EVENT_LAG);
        attempt.await(link.answered());
      }
    } catch (RdmaException e) {
      // A rejection holds the peer's own text.
      throw new RdmaException(e.kind(), ErrorText.of(e), e.getCause());
    }
  }

  private static void establish(Connection connection, ManagedLink link, boolean initiator) {
    connection.establish(new Parting(link), initiator);
    LibraryThreads.whenDone(link.ended(), (cause, _) -> connection.peerLost(cause));
  }
}
