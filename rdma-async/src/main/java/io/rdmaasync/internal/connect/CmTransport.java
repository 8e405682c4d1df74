package io.rdmaasync.internal.connect;

import io.rdmaasync.ConnectionOptions;
import io.rdmaasync.ConnectionOptions.Protocol;
import io.rdmaasync.DeviceInfo;
import io.rdmaasync.RdmaException;
import io.rdmaasync.RdmaException.Kind;
import io.rdmaasync.internal.engine.Connection;
import io.rdmaasync.internal.engine.PeerLink;
import io.rdmaasync.internal.provider.ConnectionManager;
import io.rdmaasync.internal.provider.ManagedLink;
import io.rdmaasync.internal.runtime.LibraryThreads;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CompletionStage;

/**
 * Connects through rdma_cm, the kernel's connection manager. The user data is sent as rdma_cm's
 * private data, with nothing around it.
 */
public final class CmTransport implements Transport {
  /**
   * On iWARP, data that reaches a connector together with the reply ends the connection. Nothing
   * tells the acceptor when the reply has been read, so it waits this long before it hands out the
   * connection.
   */
  private static final Duration CONNECTOR_HEAD_START = Duration.ofMillis(100);

  /** How long to wait for the event that explains why a queue pair has stopped. */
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

  /** Ends a connection by disconnecting, since rdma_cm has no message for an orderly end. */
  private record CmPeerLink(ManagedLink link) implements PeerLink {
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

  private static void check(ConnectionParameters parameters, int dataBytes) {
    checkData(parameters.options(), dataBytes);
    int mtu = parameters.options().queuePair().mtu();
    DeviceInfo device = parameters.domain().device().info();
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
  public Listener listen(InetSocketAddress address, AcceptorCore acceptor) {
    ConnectionParameters parameters = acceptor.parameters();
    ConnectionManager manager = Connection.manager(parameters.domain());
    check(parameters, manager.replyBytes());
    return new Bound(
        manager.listen(
            address,
            parameters.options().queuePair(),
            parameters.options().maxHandshakes(),
            link -> {
              Attempt attempt = acceptor.arrive(link.peer());
              attempt.onFailure(cause -> link.close(ErrorText.of(cause)));
              attempt.run(() -> accept(manager, link, attempt, acceptor));
            }));
  }

  private static void accept(
      ConnectionManager manager, ManagedLink link, Attempt attempt, AcceptorCore acceptor) {
    attempt.interruptOn(link.ended());
    ConnectionParameters parameters =
        acceptor.admit(attempt, link.peer(), List.of(), link.peerData());
    check(parameters, manager.replyBytes());
    Connection connection = parameters.create(attempt);
    boolean isIwarp = parameters.domain().device().info().isIwarp();
    byte[] data = parameters.options().userData();
    acceptor.deliver(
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
      InetSocketAddress address, ConnectionParameters parameters, Attempt attempt) {
    ConnectionManager manager = Connection.manager(parameters.domain());
    try {
      check(parameters, manager.requestBytes());
    } catch (IllegalArgumentException e) {
      throw new RdmaException(Kind.UNSUPPORTED, ErrorText.of(e), e);
    }
    ManagedLink link = route(manager, address, parameters, attempt);
    Connection connection = parameters.create(attempt);
    boolean isIwarp = parameters.domain().device().info().isIwarp();
    byte[] data = parameters.options().userData();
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
      ConnectionParameters parameters,
      Attempt attempt) {
    List<InetAddress> hosts = Dialer.resolve(address, attempt);
    for (int i = 0; ; i++) {
      attempt.step("finding the route");
      int left = hosts.size() - i;
      ManagedLink link =
          manager.dial(
              new InetSocketAddress(hosts.get(i), address.getPort()),
              parameters.options().queuePair(),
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
      // A rejection holds the peer's own text, which must be made printable.
      throw new RdmaException(e.kind(), ErrorText.of(e), e.getCause());
    }
  }

  private static void establish(Connection connection, ManagedLink link, boolean initiator) {
    connection.establish(new CmPeerLink(link), initiator);
    LibraryThreads.whenDone(link.ended(), (cause, _) -> connection.peerLost(cause));
  }
}
