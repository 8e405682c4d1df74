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
  public Listener listen(InetSocketAddress address, AcceptorCore acceptor) {
    warnOfSmallMtu(acceptor.parameters());
    return TcpListener.bind(
        address,
        /* reusesPort= */ false,
        acceptor,
        (socket, attempt) -> {
          var frames = start(socket, attempt);
          attempt.run(() -> accept(socket, frames, attempt, acceptor));
        });
  }

  private void accept(
      Dialed socket, FramedSocket<RdmappMessage> frames, Attempt attempt, AcceptorCore acceptor) {
    attempt.step("waiting for the connector's request");
    RdmappMessage request = attempt.await(frames.next());
    ConnectionParameters parameters =
        acceptor.admit(attempt, socket.peer(), List.of(), request.userData());
    check(parameters.options());
    Connection connection = parameters.create(attempt);
    Endpoint own = bind(connection, parameters, socket, request.endpoint());
    connectTo(connection, request, socket, attempt);
    byte[] data = parameters.options().userData();
    var reply = new RdmappMessage(own, data.length > 0 ? data : request.userData());
    acceptor.deliver(
        attempt,
        () -> {
          // There is no ready message, but a connector hangs up once its queue pair is connected.
          // This waits up to a second for that. After that, the device's retries must cover the
          // gap.
          frames.close(reply.encode(), true);
          frames.ended().toCompletableFuture().join();
          connection.establish(PeerLink.NONE, false);
          return socket.carrying(connection.handOver());
        });
  }

  @Override
  public Established.Rdma connect(
      InetSocketAddress address, ConnectionParameters parameters, Attempt attempt) {
    warnOfSmallMtu(parameters);
    Dialed socket = Dialer.dial(Dialer.resolve(address, attempt), address.getPort(), attempt);
    var frames = start(socket, attempt);
    Connection connection = parameters.create(attempt);
    Endpoint own = bind(connection, parameters, socket, null);
    frames.send(new RdmappMessage(own, parameters.options().userData()).encode());
    RdmappMessage reply = awaitReply(frames, attempt);
    connectTo(connection, reply, socket, attempt);
    connection.establish(PeerLink.NONE, true);
    frames.close(NOTHING, false);
    return socket.carrying(connection.handOver());
  }

  private static void connectTo(
      Connection connection, RdmappMessage peer, Dialed socket, Attempt attempt) {
    attempt.awaitSlowCall(
        "connecting the queue pair",
        () -> connection.connect(peer.endpoint(), NOTHING, socket.peer(), peer.userData()));
  }

  private static RdmappMessage awaitReply(FramedSocket<RdmappMessage> frames, Attempt attempt) {
    attempt.step("waiting for the acceptor's reply");
    try {
      return attempt.await(frames.next());
    } catch (RdmaException e) {
      throw e.kind() != Kind.PEER_LOST
          ? e
          : new RdmaException(
              Kind.REJECTED,
              "the peer hung up without a reply; rdmapp's exchange carries no reason, so see its log");
    }
  }

  private static FramedSocket<RdmappMessage> start(Dialed socket, Attempt attempt) {
    var frames = new FramedSocket<>(socket.socket(), RdmappMessage::decode);
    // A peer that has ended its output still gets its answer.
    frames.channel().config().setAllowHalfClosure(true);
    frames.start();
    attempt.interruptOn(frames.ended());
    attempt.onFailure(_ -> frames.close(NOTHING, false));
    return frames;
  }

  /** rdmapp sends from its GID index 0, which on RoCE reaches only a GID of the same scope. */
  private static Endpoint bind(
      Connection connection,
      ConnectionParameters parameters,
      Dialed socket,
      @Nullable Endpoint peer) {
    DeviceInfo device = parameters.domain().device().info();
    InetAddress local = socket.local().getAddress();
    if (device.linkLayer() == LinkLayer.ETHERNET
        && !device.gids().isEmpty()
        && (peer == null || peer.gid().isLinkLocal())) {
      local = device.gids().getFirst().gid().toInetAddress();
    }
    var rendezvous = new Rendezvous(Role.BY_HAND, local, peer == null ? null : Address.of(peer));
    return connection.bind(rendezvous).endpoint();
  }

  private static void warnOfSmallMtu(ConnectionParameters parameters) {
    DeviceInfo device = parameters.domain().device().info();
    if (device.activeMtu() < RdmappMessage.MTU) {
      LOG.warn(
          "rdmapp always uses an MTU of 4096, but {} has {}, so longer messages will fail; raise the network's MTU to 4200 or more",
          device.name(),
          device.activeMtu());
    }
  }
}
