package io.rdmaasync.internal.connect;

import static io.rdmaasync.ConnectionOptions.Protocol.RDMAPP;

import io.rdmaasync.ConnectionOptions;
import io.rdmaasync.DeviceInfo;
import io.rdmaasync.DeviceInfo.LinkLayer;
import io.rdmaasync.Endpoint;
import io.rdmaasync.RdmaException;
import io.rdmaasync.RdmaException.Kind;
import io.rdmaasync.internal.connect.Dialer.Dialed;
import io.rdmaasync.internal.engine.Connection;
import io.rdmaasync.internal.engine.PeerLink;
import io.rdmaasync.internal.provider.Address;
import io.rdmaasync.internal.provider.Rendezvous;
import io.rdmaasync.internal.provider.Rendezvous.Role;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.util.List;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** rdmapp's exchange: one message each way, the connector's first, and then TCP closes. */
final class RdmappTransport implements Transport {
  private static final Logger LOG = LoggerFactory.getLogger(RdmappTransport.class);
  private static final byte[] NOTHING = {};

  @Override
  public void check(ConnectionOptions options) {
    var queuePair = options.queuePair();
    Protocols.refuseNativeOptions(RDMAPP, options);
    Protocols.refuseIf(queuePair.messageChannel().isPresent(), RDMAPP, "a message channel");
    Protocols.refuseIf(queuePair.byteStream().isPresent(), RDMAPP, "a byte stream");
    Protocols.refuseIf(queuePair.mtu() < RdmappMessage.MTU, RDMAPP, "an mtu below 4096");
    Protocols.refuseIf(
        queuePair.readDepth() < RdmappMessage.READ_DEPTH, RDMAPP, "a readDepth below 16");
  }

  @Override
  public Listener listen(InetSocketAddress address, AcceptorCore reception) {
    warnOfSmallMtu(reception.terms());
    return TcpListener.bind(
        address,
        reception,
        (socket, attempt) -> {
          var wire = start(socket, attempt);
          attempt.run(() -> accept(socket, wire, attempt, reception));
        });
  }

  private void accept(
      Dialed socket, Wire<RdmappMessage> wire, Attempt attempt, AcceptorCore reception) {
    attempt.step("waiting for the connector's request");
    RdmappMessage request = attempt.await(wire.next());
    ConnectionParameters terms =
        reception.admit(attempt, socket.peer(), List.of(), request.userData());
    check(terms.options());
    Connection connection = terms.create(attempt);
    Endpoint own = bind(connection, terms, socket, request.endpoint());
    connectTo(connection, request, socket, attempt);
    byte[] data = terms.options().userData();
    var reply = new RdmappMessage(own, data.length > 0 ? data : request.userData());
    reception.deliver(
        attempt,
        () -> {
          // There is no ready message, but a connector hangs up once its queue pair is connected.
          // The wire waits a second for that; after it, the device's retries must do.
          wire.close(reply.encode(), true);
          wire.ended().toCompletableFuture().join();
          connection.establish(PeerLink.NONE, false);
          return socket.carrying(connection.handOver());
        });
  }

  @Override
  public Established.Rdma connect(
      InetSocketAddress address, ConnectionParameters terms, Attempt attempt) {
    warnOfSmallMtu(terms);
    Dialed socket = Dialer.dial(Dialer.resolve(address, attempt), address.getPort(), attempt);
    var wire = start(socket, attempt);
    Connection connection = terms.create(attempt);
    Endpoint own = bind(connection, terms, socket, null);
    wire.send(new RdmappMessage(own, terms.options().userData()).encode());
    RdmappMessage reply = awaitReply(wire, attempt);
    connectTo(connection, reply, socket, attempt);
    connection.establish(PeerLink.NONE, true);
    wire.close(NOTHING, false);
    return socket.carrying(connection.handOver());
  }

  private static void connectTo(
      Connection connection, RdmappMessage peer, Dialed socket, Attempt attempt) {
    attempt.awaitSlowCall(
        "connecting the queue pair",
        () -> connection.connect(peer.endpoint(), NOTHING, socket.peer(), peer.userData()));
  }

  private static RdmappMessage awaitReply(Wire<RdmappMessage> wire, Attempt attempt) {
    attempt.step("waiting for the acceptor's reply");
    try {
      return attempt.await(wire.next());
    } catch (RdmaException e) {
      throw e.kind() != Kind.PEER_LOST
          ? e
          : new RdmaException(
              Kind.REJECTED,
              "the peer hung up without a reply; rdmapp's exchange carries no reason, so see its log");
    }
  }

  private static Wire<RdmappMessage> start(Dialed socket, Attempt attempt) {
    var wire = new Wire<>(socket.socket(), RdmappMessage::decode);
    // A peer that has ended its output still gets its answer.
    wire.channel().config().setAllowHalfClosure(true);
    wire.start();
    attempt.interruptOn(wire.ended());
    attempt.onFailure(_ -> wire.close(NOTHING, false));
    return wire;
  }

  /** rdmapp sends from its GID index 0, which on RoCE reaches only a GID of the same scope. */
  private static Endpoint bind(
      Connection connection, ConnectionParameters terms, Dialed socket, @Nullable Endpoint peer) {
    DeviceInfo device = terms.domain().device().info();
    InetAddress local = socket.local().getAddress();
    if (device.linkLayer() == LinkLayer.ETHERNET
        && !device.gids().isEmpty()
        && (peer == null || peer.gid().isLinkLocal())) {
      local = device.gids().getFirst().gid().toInetAddress();
    }
    var rendezvous = new Rendezvous(Role.BY_HAND, local, peer == null ? null : Address.of(peer));
    return connection.bind(rendezvous).endpoint();
  }

  private static void warnOfSmallMtu(ConnectionParameters terms) {
    DeviceInfo device = terms.domain().device().info();
    if (device.activeMtu() < RdmappMessage.MTU) {
      LOG.warn(
          "rdmapp always uses an MTU of 4096, but {} has {}, so longer messages will fail; raise the network's MTU to 4200 or more",
          device.name(),
          device.activeMtu());
    }
  }
}
