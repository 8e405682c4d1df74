package io.rdmaasync.internal.connect;

import io.rdmaasync.ConnectionOptions;
import io.rdmaasync.ConnectionOptions.Protocol;
import io.rdmaasync.DeviceInfo;
import io.rdmaasync.RdmaException;
import io.rdmaasync.RdmaException.Kind;
import io.rdmaasync.internal.engine.Connection;
import io.rdmaasync.internal.engine.Managed;
import io.rdmaasync.internal.engine.PeerLink;
import io.rdmaasync.internal.provider.ConnectionManager;
import io.rdmaasync.internal.provider.ManagedLink;
import io.rdmaasync.internal.runtime.LibraryThreads;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CompletionStage;
import java.util.function.Consumer;

/**
 * Connects through rdma_cm, the kernel's connection manager. The user data is sent as rdma_cm's
 * private data, with nothing around it, so the peer may be any program. {@link IwarpTransport} is
 * built from the same steps.
 */
public final class CmTransport implements Transport {
  /**
   * On iWARP, data that reaches a connector together with the reply ends the connection. Nothing
   * tells the acceptor when a foreign peer has read the reply, so it waits this long before it
   * hands out the connection.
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
    checkData(Protocol.RDMA_CM, options, ConnectionManager.MAX_DATA_BYTES);
  }

  private static void check(ConnectionParameters parameters, int dataBytes) {
    checkData(Protocol.RDMA_CM, parameters.options(), dataBytes);
    int mtu = parameters.options().queuePair().mtu();
    DeviceInfo device = parameters.domain().device().info();
    // The route decides the MTU. iWARP has TCP's segments in its place.
    Protocols.refuseIf(
        mtu < device.activeMtu() && !device.isIwarp(), Protocol.RDMA_CM, "an mtu of " + mtu);
  }

  static void checkData(Protocol protocol, ConnectionOptions options, int most) {
    int length = options.userData().length;
    Protocols.refuseIf(
        length > most,
        protocol,
        "userData of " + length + " bytes, since it carries at most " + most + " here");
  }

  @Override
  public Listener listen(InetSocketAddress address, AcceptorCore acceptor) {
    ConnectionParameters parameters = acceptor.parameters();
    int dataBytes = Connection.manager(parameters.domain()).replyBytes();
    check(parameters, dataBytes);
    return listen(
        address,
        parameters,
        link -> begin(link, acceptor, attempt -> accept(link, attempt, acceptor, dataBytes)));
  }

  static Listener listen(
      InetSocketAddress address, ConnectionParameters parameters, Consumer<ManagedLink> requests) {
    ConnectionOptions options = parameters.options();
    return new Bound(
        Connection.manager(parameters.domain())
            .listen(address, options.queuePair(), options.maxHandshakes(), requests));
  }

  /** Runs the handshake for a request, which is rejected if that fails. */
  static void begin(ManagedLink link, AcceptorCore acceptor, Consumer<Attempt> handshake) {
    Attempt attempt = acceptor.arrive(link.peer());
    attempt.onFailure(cause -> link.close(ErrorText.of(cause)));
    attempt.interruptOn(link.ended());
    attempt.run(() -> handshake.accept(attempt));
  }

  private static void accept(
      ManagedLink link, Attempt attempt, AcceptorCore acceptor, int dataBytes) {
    boolean isIwarp = isIwarp(acceptor.parameters());
    if (isIwarp && IwarpHello.isIn(link.peerData())) {
      throw IwarpHello.mismatch("acceptor");
    }
    ConnectionParameters parameters =
        acceptor.admit(attempt, link.peer(), List.of(), link.peerData());
    check(parameters, dataBytes);
    Connection connection = parameters.create(attempt);
    acceptor.deliver(
        attempt,
        () -> {
          byte[] reply = parameters.options().userData();
          acceptor.awaitPeer(
              attempt, () -> answer(connection, link, reply, link.peerData(), attempt));
          establish(connection, link, false);
          if (isIwarp) {
            giveHeadStart(link);
          }
          return new Established.Rdma(connection.handOver(), link.local(), link.peer());
        });
  }

  private static boolean isIwarp(ConnectionParameters parameters) {
    return parameters.domain().device().info().isIwarp();
  }

  /** Accepts a request, and waits for the connector's confirmation. */
  static void answer(
      Connection connection, ManagedLink link, byte[] reply, byte[] userData, Attempt attempt) {
    connection.connectedBy(
        link, attempt.await(connection.manage(qp -> link.accept(qp, reply))), userData);
    attempt.step("waiting for the connector's confirmation");
    awaitAnswer(link, attempt);
  }

  static void giveHeadStart(ManagedLink link) {
    Attempt.awaitAtMost(link.ended(), CONNECTOR_HEAD_START);
  }

  @Override
  public Established.Rdma connect(
      InetSocketAddress address, ConnectionParameters parameters, Attempt attempt) {
    try {
      check(parameters, Connection.manager(parameters.domain()).requestBytes());
    } catch (IllegalArgumentException e) {
      throw new RdmaException(Kind.UNSUPPORTED, ErrorText.of(e), e);
    }
    ManagedLink link = route(address, parameters, attempt);
    Connection connection = parameters.create(attempt);
    ManagedLink.Ends ends = ask(connection, link, parameters.options().userData(), attempt);
    connection.connectedBy(link, ends, link.peerData());
    if (isIwarp(parameters)) {
      sendFirst(connection, attempt);
    }
    establish(connection, link, true);
    return new Established.Rdma(connection.handOver(), link.local(), link.peer());
  }

  /** Sends a request, waits for the reply, and confirms it. */
  static ManagedLink.Ends ask(Managed queuePair, ManagedLink link, byte[] data, Attempt attempt) {
    attempt.step("waiting for the acceptor's reply");
    attempt.await(
        queuePair.manage(
            qp -> {
              link.request(qp, data);
              return true;
            }));
    awaitAnswer(link, attempt);
    return attempt.await(queuePair.manage(link::confirm));
  }

  /** An iWARP acceptor may not send before it has got something, so give it an empty write. */
  static void sendFirst(Connection connection, Attempt attempt) {
    attempt.step("sending first, as iWARP demands");
    attempt.await(connection.probe());
  }

  /** Returns a link to the first of the host's addresses that has a route. */
  static ManagedLink route(
      InetSocketAddress address, ConnectionParameters parameters, Attempt attempt) {
    ConnectionManager manager = Connection.manager(parameters.domain());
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

  static void awaitAnswer(ManagedLink link, Attempt attempt) {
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

  static void establish(Connection connection, ManagedLink link, boolean initiator) {
    connection.expectNoCredits();
    connection.establish(new CmPeerLink(link), initiator);
    LibraryThreads.whenDone(link.ended(), (cause, _) -> connection.peerLost(cause));
  }
}
