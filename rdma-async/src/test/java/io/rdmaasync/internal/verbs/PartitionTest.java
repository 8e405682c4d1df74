package io.rdmaasync.internal.verbs;

import static io.rdmaasync.conformance.Await.await;
import static io.rdmaasync.conformance.Await.failure;
import static io.rdmaasync.conformance.Await.until;
import static io.rdmaasync.glue.VerbsConstants.IBV_EVENT_PKEY_CHANGE;
import static io.rdmaasync.internal.verbs.Refusals.assertRefused;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.rdmaasync.Acceptor;
import io.rdmaasync.ConnectionOptions;
import io.rdmaasync.Connector;
import io.rdmaasync.Device;
import io.rdmaasync.Endpoint;
import io.rdmaasync.LocalMemory;
import io.rdmaasync.QueuePairOptions;
import io.rdmaasync.RdmaException.Kind;
import io.rdmaasync.conformance.Fabric.Pair;
import io.rdmaasync.internal.engine.Connection;
import io.rdmaasync.internal.provider.Rendezvous;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** InfiniBand partitions. The stand-in drops what passes between two, or two limited members. */
@Tag("standin")
class PartitionTest {
  private static final ConnectionOptions DEFAULTS = ConnectionOptions.defaults();

  @RegisterExtension final StandIn standIn = new StandIn();

  @BeforeEach
  void twoPorts() {
    standIn.tell("set devices 2");
    standIn.infiniBand(0, 7, "fe80");
    standIn.infiniBand(1, 8, "fe80");
  }

  private Device open(int device, String keys) {
    String[] table = keys.split(" ", -1);
    for (int index = 0; index < table.length; index++) {
      standIn.tell("pkey %d 1 %d %s".formatted(device, index, table[index]));
    }
    return standIn.open("standin" + device);
  }

  @ParameterizedTest
  @CsvSource({
    "ffff,           ffff,           0, 0",
    "7fff 8001,      7fff 0 8001,    1, 2",
    "7fff 8001,      ffff,           0, 0",
    "8001 8002,      8002 8001,      0, 1",
    "8003 1 8001,    7fff 1,         2, 1"
  })
  void theHandshakeFindsAPartitionInWhichBothCanTalk(
      String clientKeys, String serverKeys, int clientIndex, int serverIndex) {
    Pair pair = StandIn.connect(open(0, clientKeys), DEFAULTS, open(1, serverKeys), DEFAULTS);

    pair.flush();
    assertThat(standIn.get("pkey_index", pair.client())).isEqualTo(clientIndex);
    assertThat(standIn.get("pkey_index", pair.server())).isEqualTo(serverIndex);
  }

  @Test
  void theOptionOfOneEndDecidesForBoth() {
    var second = DEFAULTS.withQueuePair(QueuePairOptions.defaults().withPartitionKey(2));

    Pair pair = StandIn.connect(open(0, "ffff 8002"), second, open(1, "ffff 8001 8002"), DEFAULTS);

    assertThat(standIn.get("pkey_index", pair.server())).isEqualTo(2);
  }

  @Test
  void portsWithNoPartitionInCommonAreRefusedWithTheirKeys() {
    var address = new InetSocketAddress(InetAddress.getLoopbackAddress(), 0);
    Acceptor acceptor = Acceptor.bind(open(1, "7fff 8002"), address);

    var connecting = Connector.to(open(0, "7fff 8001"), acceptor.localAddress()).connect();

    assertThat(failure(connecting, Kind.REJECTED).getMessage())
        .contains("0x7fff (limited member), 0x8001", "0x8002");
  }

  @Test
  void aPeerWhoseHandshakeNamesNoPartitionIsRefused() {
    var ours = Connection.create(open(0, "7fff 8001"), QueuePairOptions.defaults());
    Endpoint peer = open(1, "ffff").createQueuePair().endpoint();
    ours.bind(new Rendezvous(Rendezvous.Role.CONNECTOR, null, null));

    assertThatThrownBy(() -> ours.connect(peer, new byte[0], null, new byte[0]))
        .hasMessageContaining("share no InfiniBand partition");
  }

  @Test
  void byHandAndForDatagramsTheFirstFullMembershipIsUsed() {
    Device left = open(0, "7fff 8001");
    Device right = open(1, "7fff 8001");
    var sender = left.createDatagramQueuePair(5);
    var receiver = right.createDatagramQueuePair(5);
    var datagram = receiver.recv(right.allocate(8));

    StandIn.join(left.createQueuePair(), right.createQueuePair()).flush();
    await(sender.send(left.allocate(3), await(sender.createAddressHandle(receiver.endpoint()))));

    assertThat(await(datagram).length()).isEqualTo(3);
  }

  @Test
  void aSendThatIsDroppedNamesTheKey() {
    Pair pair = StandIn.join(open(0, "8001").createQueuePair(), open(1, "8002").createQueuePair());

    assertThat(failure(pair.client().send(LocalMemory.empty()), Kind.PEER_LOST).getMessage())
        .contains("partition key 0x8001", "withPartitionKey");
  }

  @Test
  void aPartitionIsRefusedUntilTheSubnetManagerAddsThePort() {
    Device device = open(0, "ffff");
    var options = QueuePairOptions.defaults().withPartitionKey(0x8005);
    assertRefused(Kind.UNAVAILABLE, () -> device.createQueuePair(options))
        .contains("not in partition 0x8005", "0xffff");

    standIn.tell("pkey 0 1 3 8005", "port_event 0 " + IBV_EVENT_PKEY_CHANGE + " 1");
    until("the event is read", () -> standIn.get("events_acknowledged") > 0);

    assertThat(standIn.get("pkey_index", StandIn.pair(device, options).client())).isEqualTo(3);
  }
}
