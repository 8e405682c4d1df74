package io.rdmaasync.internal.connect;

import static io.rdmaasync.conformance.Await.await;
import static io.rdmaasync.conformance.Await.failure;
import static java.util.concurrent.CompletableFuture.completedFuture;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import io.netty.buffer.Unpooled;
import io.rdmaasync.Admission;
import io.rdmaasync.ConnectionOptions;
import io.rdmaasync.ConnectionOptions.Protocol;
import io.rdmaasync.Connector;
import io.rdmaasync.Device;
import io.rdmaasync.DeviceInfo;
import io.rdmaasync.DeviceInfo.LinkLayer;
import io.rdmaasync.Endpoint;
import io.rdmaasync.Gid;
import io.rdmaasync.QueuePair;
import io.rdmaasync.QueuePairOptions;
import io.rdmaasync.RdmaException.Kind;
import io.rdmaasync.conformance.ConformanceTest;
import io.rdmaasync.conformance.Fabric;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.HexFormat;
import java.util.Map;
import javax.net.ssl.SSLContext;
import org.junit.jupiter.api.Test;

class RdmappTest extends Rig {
  private static final ConnectionOptions RDMAPP = DEFAULTS.withProtocol(Protocol.RDMAPP);

  /** What rdmapp's helloworld client sent on Soft-RoCE. */
  private static final byte[] CAPTURED =
      HexFormat.of().parseHex("0000000000110000000100000000fe800000000000000ce2c4fffef41c81");

  @Test
  void readsAndWritesTheCapturedBytes() {
    var message = RdmappMessage.decode(Unpooled.wrappedBuffer(CAPTURED));
    var endpoint = message.endpoint();

    assertThat(endpoint).hasToString("LID 0x0000, QPN 0x000011, GID fe80::ce2:c4ff:fef4:1c81");
    assertThat(endpoint.packetSequenceNumber()).isEqualTo(1);
    assertThat(endpoint.mtu()).isEqualTo(4096);
    assertThat(endpoint.readDepth()).isEqualTo(16);
    assertThat(message.encode()).isEqualTo(CAPTURED);
  }

  @ConformanceTest
  void acceptsAScriptedClient(Fabric on) throws IOException {
    if (on.refuses(Protocol.RDMAPP)) {
      return;
    }
    var acceptor = on.bind(on.server(), RDMAPP);
    var script = new Script(on, on.client());
    try (var socket = RawPeer.to(acceptor.localAddress())) {
      script.send(socket, new byte[] {1, 2, 3});
      assertThat(script.receive(socket)).as("the echo").containsExactly(1, 2, 3);
      assertThat(socket.readToEnd()).isEmpty();
    }
    var server = on.own(await(acceptor.accept()));

    assertThat(server.connection().peerUserData()).containsExactly(1, 2, 3);
    assertWorksBothWays(server, script.queuePair);
  }

  @ConformanceTest
  void connectsToAScriptedServer(Fabric on) throws IOException {
    if (on.refuses(Protocol.RDMAPP)) {
      return;
    }
    var listener = on.own(RawPeer.listen(on.address()));
    var connecting = Connector.to(on.client(), RawPeer.addressOf(listener), RDMAPP).connect();
    var script = new Script(on, on.server());
    try (var socket = RawPeer.from(listener)) {
      script.send(socket, script.receive(socket));
    }
    assertWorksBothWays(on.own(await(connecting)), script.queuePair);
  }

  private static void assertWorksBothWays(QueuePair ours, QueuePair theirs) {
    assertThat(ours.connection().mtu()).isEqualTo(ours.domain().device().info().activeMtu());
    assertThat(ours.connection().readDepth()).isEqualTo(16);
    assertThat(ours.connection().local().gid().isLinkLocal())
        .isEqualTo(theirs.connection().local().gid().isLinkLocal());
    assertWorks(new Fabric.Pair(theirs, ours));
    assertWorks(new Fabric.Pair(ours, theirs));
  }

  @Test
  void twoOfOursConnectAfterProbesAndTheWrongProtocol() throws IOException {
    var acceptor = bind(counted.withProtocol(Protocol.RDMAPP).withUserData(new byte[] {8}));
    stranger(acceptor).close();
    var tooLong = stranger(acceptor);
    tooLong.send(ByteBuffer.wrap(CAPTURED.clone()).putInt(10, -1).array());
    assertThat(tooLong.readToEnd()).isEmpty();
    assertThat(failure(connect(acceptor, DEFAULTS), Kind.PEER_LOST))
        .hasMessageContaining("same protocol");
    assertThat(failure(connect(bind(counted), RDMAPP), Kind.PROTOCOL))
        .hasMessageContaining("same protocol");
    assertThat(made).isEmpty();

    var pair = fabric.connect(fabric.client(), RDMAPP, acceptor);
    assertThat(pair.client().connection().peerUserData()).containsExactly(8);
    assertWorks(pair);
  }

  @Test
  void admissionApplies() {
    var acceptor = bind(RDMAPP.withAdmission(_ -> completedFuture(Admission.reject("no"))));
    assertThat(failure(connect(acceptor, RDMAPP), Kind.REJECTED)).hasMessageContaining("hung up");
  }

  @Test
  void refusesWhatItCannotHonourByName() throws Exception {
    Map.of(
            "TLS", RDMAPP.withTls(SSLContext.getInstance("TLS")),
            "message channel", RDMAPP.withMessageChannel(),
            "livenessTimeout", RDMAPP.withLivenessTimeout(BRIEF),
            "probeTimeout", RDMAPP.withProbeTimeout(BRIEF),
            "mtu", RDMAPP.withQueuePair(QueuePairOptions.defaults().withMtu(1024)),
            "readDepth", RDMAPP.withQueuePair(QueuePairOptions.defaults().withReadDepth(1)))
        .forEach(
            (name, options) -> {
              assertThatIllegalArgumentException()
                  .isThrownBy(() -> bind(options))
                  .withMessageContainingAll("RDMAPP", name);
              assertThatIllegalArgumentException()
                  .isThrownBy(() -> Connector.to(fabric.client(), "localhost", 1, options))
                  .withMessageContaining(name);
            });
  }

  /** rdmapp's side, from its description and on the public API: always from GID index 0. */
  private static final class Script {
    final QueuePair queuePair;
    final Endpoint own;

    Script(Fabric fabric, Device device) {
      DeviceInfo port = device.info();
      assumeTrue(
          port.linkLayer() != LinkLayer.ETHERNET
              || port.gids().getFirst().networkInterface().isPresent(),
          "rdmapp's GID index 0 is of another network namespace");
      queuePair = fabric.own(device.createQueuePair());
      own =
          fabric.isSoftware()
              ? queuePair.endpoint()
              : queuePair.endpoint(device.info().gids().getFirst().gid().toInetAddress());
    }

    void send(RawPeer socket, byte[] userData) throws IOException {
      var header = ByteBuffer.allocate(30).putShort(0, (short) own.lid());
      header.putInt(2, own.queuePairNumber()).putInt(6, own.packetSequenceNumber());
      socket.send(header.putInt(10, userData.length).put(14, own.gid().toBytes()).array());
      socket.send(userData);
    }

    byte[] receive(RawPeer socket) throws IOException {
      var head = ByteBuffer.wrap(socket.read(14));
      var gid = Gid.fromBytes(socket.read(16));
      await(queuePair.connect(Endpoint.of(head.getChar(0), gid, head.getInt(2), head.getInt(6))));
      return socket.read(head.getInt(10));
    }
  }
}
