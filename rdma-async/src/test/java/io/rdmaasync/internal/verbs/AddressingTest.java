package io.rdmaasync.internal.verbs;

import static io.rdmaasync.conformance.Await.await;
import static io.rdmaasync.conformance.Await.failure;
import static io.rdmaasync.glue.LibcConstants.EOPNOTSUPP;
import static org.assertj.core.api.Assertions.assertThat;

import io.rdmaasync.Acceptor;
import io.rdmaasync.ConnectionOptions;
import io.rdmaasync.Connector;
import io.rdmaasync.Device;
import io.rdmaasync.DeviceInfo.GidEntry;
import io.rdmaasync.QueuePair;
import io.rdmaasync.QueuePairOptions;
import io.rdmaasync.RdmaException.Kind;
import io.rdmaasync.conformance.Fabric.Pair;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** What the handshake makes of odd ports. The stand-in delivers only what is addressed rightly. */
@Tag("standin")
class AddressingTest {
  private static final ConnectionOptions DEFAULTS = ConnectionOptions.defaults();

  @RegisterExtension final StandIn standIn = new StandIn();

  @BeforeEach
  void twoDevices() {
    standIn.tell("set devices 2");
  }

  @Test
  void theVersion2GidOfTheSocketsAddressIsFoundInASparseTable() {
    sparseTable();

    Pair pair = connect(DEFAULTS);

    assertThat(standIn.get("ah_attr.grh.sgid_index", pair.client())).isEqualTo(21);
    assertThat(standIn.get("ah_attr.is_global", pair.client())).isEqualTo(1);
  }

  @Test
  void anOldLibraryGetsTheTypesFromSysfs(@TempDir Path sysfs) throws Exception {
    sparseTable();
    Path types = Files.createDirectories(sysfs.resolve("ports/1/gid_attrs/types"));
    Files.writeString(types.resolve("20"), "IB/RoCE v1\n");
    Files.writeString(types.resolve("21"), "RoCE v2\n");
    standIn.tell("device 0 gid_table 0", "sysfs 0 " + sysfs);

    Pair pair = connect(DEFAULTS);

    assertThat(standIn.get("ah_attr.grh.sgid_index", pair.client())).isEqualTo(21);
    assertThat(pair.client().domain().device().info().gids())
        .extracting(GidEntry::index)
        .containsExactly(0, 1, 6, 7, 20, 21);
  }

  private void sparseTable() {
    standIn.tell(
        "gid 0 1 0 fe80::1 1 0",
        "gid 0 1 1 fe80::1 2 0",
        "gid 0 1 6 ::ffff:198.51.100.1 1 0",
        "gid 0 1 7 ::ffff:198.51.100.1 2 0",
        "gid 0 1 20 ::ffff:127.0.0.1 1 0",
        "gid 0 1 21 ::ffff:127.0.0.1 2 0");
  }

  @Test
  void theAcceptorAnswersInTheFamilyOfTheConnectorsGid() {
    standIn.tell("gid 0 1 1 2001:db8::1 2 0", "gid 1 1 5 2001:db8::2 2 0");

    assertThat(standIn.get("ah_attr.grh.sgid_index", connect(DEFAULTS).server())).isEqualTo(5);
  }

  @Test
  void portsWithNoFamilyInCommonAreRefusedWithBothGids() {
    standIn.tell("gid 0 1 1 2001:db8::1 2 0", "gid 1 1 0 :: 0 0");

    assertThat(refusal(Kind.REJECTED)).contains("2001:db8::1", "198.51.100.21", "same family");
  }

  @Test
  void aDeadPathFailsTheConnectAndNamesBothGids() {
    standIn.tell("set dead_path 1");

    assertThat(refusal(Kind.UNREACHABLE)).contains("198.51.100.11", "198.51.100.21");
  }

  @Test
  void infiniBandUsesThePeersLidAndNoRoutingHeader() {
    standIn.infiniBand(0, 7, "fe80");
    standIn.infiniBand(1, 0xbffe, "fe80");

    Pair pair = connect(DEFAULTS);

    assertThat(standIn.get("ah_attr.dlid", pair.client())).isEqualTo(0xbffe);
    assertThat(standIn.get("ah_attr.dlid", pair.server())).isEqualTo(7);
    assertThat(standIn.get("ah_attr.is_global", pair.client())).isZero();
    assertThat(pair.client().domain().device().info().gids()).hasSize(1);
  }

  @Test
  void infiniBandAddsARoutingHeaderAcrossSubnets() {
    standIn.infiniBand(0, 7, "fec0:0:0:1");
    standIn.infiniBand(1, 8, "fec0:0:0:2");

    assertThat(standIn.get("ah_attr.is_global", connect(DEFAULTS).client())).isEqualTo(1);
  }

  @Test
  void infiniBandAddsARoutingHeaderWhereThePortDemandsOne() {
    standIn.infiniBand(0, 7, "fe80");
    standIn.infiniBand(1, 8, "fe80");
    standIn.tell("port 0 1 grh_required 1");

    assertThat(standIn.get("ah_attr.is_global", connect(DEFAULTS).client())).isEqualTo(1);
  }

  @Test
  void mixedLinkLayersAreRefusedByName() {
    standIn.infiniBand(0, 7, "fe80");

    assertThat(refusal(Kind.REJECTED))
        .containsIgnoringCase("InfiniBand")
        .containsPattern("(?i)ethernet|RoCE");
  }

  @Test
  void aDatagramOnEthernetComesFromNoLid() {
    Device device = standIn.open("standin0");
    var sender = device.createDatagramQueuePair(5);
    var receiver = device.createDatagramQueuePair(5);
    var datagram = receiver.recv(device.allocate(8));

    await(sender.send(device.allocate(3), await(sender.createAddressHandle(receiver.endpoint()))));

    assertThat(await(datagram).sender().lid()).isZero();
  }

  @Test
  void anInfiniBandDatagramCanBeAnsweredWithoutARoutingHeader() {
    standIn.infiniBand(0, 7, "fe80");
    standIn.infiniBand(1, 8, "fe80");
    Device left = standIn.open("standin0");
    Device right = standIn.open("standin1");
    var asker = left.createDatagramQueuePair(5);
    var answerer = right.createDatagramQueuePair(5);
    var question = answerer.recv(right.allocate(8));
    var answer = asker.recv(left.allocate(8));

    await(asker.send(left.allocate(3), await(asker.createAddressHandle(answerer.endpoint()))));
    var back = await(answerer.createAddressHandle(await(question).sender()));
    await(answerer.send(right.allocate(4), back));

    assertThat(await(answer).length()).isEqualTo(4);
    assertThat(await(answer).sender().lid()).isEqualTo(8);
  }

  @ParameterizedTest
  @CsvSource({"16, 4, 4", "4, 16, 4", "16, 16, 16"})
  void bothEndsTakeTheSmallerReadDepthAndMtu(int clientLimit, int serverLimit, int agreed) {
    standIn.tell(
        "device 0 read_depth " + clientLimit,
        "device 1 read_depth " + serverLimit,
        "port 1 1 mtu 3");

    Pair pair = connect(DEFAULTS);

    for (QueuePair end : List.of(pair.client(), pair.server())) {
      assertThat(standIn.get("max_rd_atomic", end)).isEqualTo(agreed);
      assertThat(standIn.get("max_dest_rd_atomic", end)).isEqualTo(agreed);
      assertThat(standIn.get("path_mtu", end)).isEqualTo(3);
      assertThat(end.connection().mtu()).isEqualTo(1024);
    }
  }

  @Test
  void pathAndRetryOptionsReachTheDeviceAndTheDiagnostics() {
    var options =
        QueuePairOptions.defaults()
            .withTrafficClass(162)
            .withServiceLevel(5)
            .withHopLimit(200)
            .withAckTimeout(Duration.ofSeconds(2))
            .withRetryCount(3)
            .withRnrRetryCount(2);

    Pair pair = connect(DEFAULTS.withQueuePair(options));

    for (QueuePair end : List.of(pair.client(), pair.server())) {
      assertThat(standIn.get("ah_attr.grh.traffic_class", end)).isEqualTo(162);
      assertThat(standIn.get("ah_attr.sl", end)).isEqualTo(5);
      assertThat(standIn.get("ah_attr.grh.hop_limit", end)).isEqualTo(200);
      assertThat(standIn.get("timeout", end)).isEqualTo(19);
      assertThat(standIn.get("retry_cnt", end)).isEqualTo(3);
      assertThat(standIn.get("rnr_retry", end)).isEqualTo(2);
      assertThat(end.connection().toString())
          .contains("traffic class 162", "service level 5", "hop limit 200");
    }
  }

  @Test
  void aFailedAcceptKeepsItsErrorAndTheAcceptorKeepsServing() {
    Device client = standIn.open("standin0");
    try (Acceptor acceptor = listen(DEFAULTS)) {
      // The connector makes its queue pair first; the acceptor's fails at all 7 inline sizes.
      standIn.tell("fail ibv_create_qp " + EOPNOTSUPP + " 1 7");
      failure(Connector.to(client, acceptor.localAddress()).connect(), Kind.REJECTED);

      var connected = await(Connector.to(client, acceptor.localAddress()).connect());

      assertThat(await(acceptor.accept()).connection().remote().queuePairNumber())
          .isEqualTo(StandIn.number(connected));
      assertThat(standIn.get("live_queue_pairs")).isEqualTo(2);
    }
  }

  private Acceptor listen(ConnectionOptions options) {
    var address = new InetSocketAddress(InetAddress.ofLiteral("127.0.0.1"), 0);
    return Acceptor.bind(standIn.open("standin1"), address, options);
  }

  private Pair connect(ConnectionOptions options) {
    try (Acceptor acceptor = listen(options)) {
      var client = Connector.to(standIn.open("standin0"), acceptor.localAddress(), options);
      return new Pair(await(client.connect()), await(acceptor.accept()));
    }
  }

  private String refusal(Kind kind) {
    try (Acceptor acceptor = listen(DEFAULTS)) {
      return failure(
              Connector.to(standIn.open("standin0"), acceptor.localAddress()).connect(), kind)
          .getMessage();
    }
  }
}
