package io.rdmaasync.internal.verbs;

import static io.rdmaasync.conformance.Await.await;
import static io.rdmaasync.conformance.Await.failure;
import static io.rdmaasync.conformance.Await.inBackground;
import static io.rdmaasync.conformance.Bytes.assertHolds;
import static io.rdmaasync.conformance.Bytes.pattern;
import static io.rdmaasync.conformance.Bytes.regionOf;
import static io.rdmaasync.internal.verbs.Processes.shell;
import static io.rdmaasync.internal.verbs.Refusals.assertRefused;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.catchThrowableOfType;

import io.rdmaasync.Acceptor;
import io.rdmaasync.Access;
import io.rdmaasync.ConnectionOptions;
import io.rdmaasync.ConnectionOptions.Protocol;
import io.rdmaasync.Connector;
import io.rdmaasync.Device;
import io.rdmaasync.DeviceInfo;
import io.rdmaasync.DeviceInfo.Feature;
import io.rdmaasync.DeviceInfo.GidEntry;
import io.rdmaasync.DeviceInfo.GidType;
import io.rdmaasync.DeviceInfo.PortState;
import io.rdmaasync.Gid;
import io.rdmaasync.MemoryOptions;
import io.rdmaasync.QueuePairOptions;
import io.rdmaasync.RdmaException;
import io.rdmaasync.RdmaException.Kind;
import io.rdmaasync.conformance.Fabric;
import io.rdmaasync.conformance.Fabric.Pair;
import java.lang.foreign.Arena;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.NetworkInterface;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** What only a real kernel shows. Tests that change a link make devices of their own. */
@Tag("lab")
class SoftRoceTest {
  private final Fabric fabric = Fabric.named("verbs");
  private String undo = "true";

  /** Registers more than it may lock. */
  static final class OverTheLimit {
    public static void main(String[] arguments) {
      try (var device = Device.open(arguments[0])) {
        var refusal = catchThrowableOfType(RdmaException.class, () -> device.allocate(8 << 20));
        System.out.println(refusal.kind() + " " + refusal.getMessage());
      }
    }
  }

  /** Prints a device's GIDs. */
  static final class Gids {
    public static void main(String[] arguments) {
      try (var device = Device.open(arguments[0])) {
        System.out.println(device.info().gids());
      }
    }
  }

  @AfterEach
  void restore() {
    fabric.close();
    shell(undo);
  }

  @Test
  void theDeviceIsFoundEachWayAndDescribed() {
    for (String name : List.of("rxe0", "rdma0", System.getenv("RDMA_ADDR"))) {
      assertThat(fabric.own(Device.open(name)).info().name()).isEqualTo("rxe0");
    }
    DeviceInfo info = fabric.client().info();
    GidEntry preferred = info.preferredGid().orElseThrow();

    assertThat(preferred.gid()).isEqualTo(Gid.of(fabric.address()));
    assertThat(preferred.type()).isEqualTo(GidType.ROCE_V2);
    assertThat(preferred.networkInterface()).contains("rdma0");
    assertThat(info.gids())
        .hasSizeGreaterThan(1)
        .allMatch(entry -> entry.networkInterface().isPresent());
    assertThat(info.activeMtu()).isEqualTo(4096);
    assertThat(info.features()).containsExactlyInAnyOrder(Feature.values());
  }

  @Test
  void aLinkLocalAddressOpensConnectsAndListensInEachSpelling() throws Exception {
    undo = "ip address delete fe80::1/64 dev rdma0";
    shell("ip address add fe80::1/64 dev rdma0 nodad; sleep 0.5");
    int index = NetworkInterface.getByName("rdma0").getIndex();
    String asJavaPrints = InetAddress.ofLiteral("fe80::1%rdma0").getHostAddress();

    for (String host :
        List.of("fe80::1%rdma0", "[fe80::1%rdma0]", "fe80::1%" + index, asJavaPrints)) {
      Device device = fabric.own(Device.open(host));
      assertThat(device.info().name()).isEqualTo("rxe0");
      for (Protocol protocol : List.of(Protocol.AUTO, Protocol.RDMA_CM)) {
        var options = ConnectionOptions.defaults().withProtocol(protocol);
        try (var acceptor = Acceptor.bind(device, new InetSocketAddress(host, 0), options)) {
          var connector = Connector.to(device, host, acceptor.localAddress().getPort(), options);
          new Pair(await(connector.connect()), await(acceptor.accept())).flush();
        }
      }
    }
  }

  @Test
  void deletingTheLinkFailsReceivesAndAcceptsAndEndsWithTheDevice() {
    undo = "ip link delete doomed";
    shell(
        """
        ip link add doomed type dummy
        ip address add 203.0.113.1/24 dev doomed
        ip link set doomed up
        rdma link add rxed type rxe netdev doomed
        sleep 1
        """);
    Device device = fabric.own(Device.open("rxed"));
    var address = new InetSocketAddress(InetAddress.ofLiteral("203.0.113.1"), 0);
    Acceptor acceptor = fabric.own(Acceptor.bind(device, address));
    Pair pair = fabric.connect(device, ConnectionOptions.defaults(), acceptor);
    var receive = pair.client().recv(device.allocate(8));
    var accept = acceptor.accept();

    var deleting = inBackground(() -> shell("rdma link delete rxed"));

    // The peer is on the same device, and its report may come first.
    assertThat(failure(receive, Kind.DEVICE, Kind.PEER_LOST)).hasMessageContaining("being removed");
    failure(accept, Kind.DEVICE);
    device.close();
    await(deleting);
  }

  @Test
  void inAnotherNetworkNamespaceTheHostsGidsNameNoInterface() {
    // As in a pod, an interface there has the index of the host's.
    String pod =
        """
        ip link set lo up
        ip link add eth0 index %d type dummy
        ip address add 198.51.100.9/24 dev eth0
        ip link set eth0 up
        exec "$@"
        """
            .formatted(Integer.parseInt(shell("cat /sys/class/net/rdma0/ifindex").strip()));

    assertThat(
            Processes.java(
                List.of("unshare", "-n", "sh", "-ec", pod, "sh"), true, Gids.class, "rxe0"))
        .contains(System.getenv("RDMA_ADDR"))
        .doesNotContain("eth0");
  }

  @Test
  void anInlineSizeThatTheDeviceRefusesIsLowered() {
    Pair pair = fabric.connect(QueuePairOptions.defaults().withInlineBytes(4096));

    assertThat(pair.client().connection().inlineBytes()).isEqualTo(512);
  }

  @Test
  void aCutPathFailsTheConnectAndAPortThatGoesDownFailsWhatWaits() {
    undo = "rdma link delete rxea; rdma link delete rxeb; ip link delete va";
    shell(
        """
        ip link add va type veth peer name vb
        ip address add 198.51.100.1/24 dev va
        ip address add 198.51.100.2/24 dev vb
        for side in a b; do
          ip link set v$side up
          echo 1 >/proc/sys/net/ipv4/conf/v$side/accept_local
        done
        rdma link add rxea type rxe netdev va
        rdma link add rxeb type rxe netdev vb
        sleep 1
        """);
    Device client = fabric.own(Device.open("va"));
    var address = new InetSocketAddress(InetAddress.ofLiteral("198.51.100.2"), 0);
    Acceptor acceptor = fabric.own(Acceptor.bind(fabric.own(Device.open("vb")), address));
    Pair pair = fabric.connect(client, ConnectionOptions.defaults(), acceptor);
    var receive = pair.client().recv(client.allocate(8));

    shell("tc qdisc add dev va root netem loss 100%");
    var impatient = ConnectionOptions.defaults().withProbeTimeout(Duration.ofMillis(500));
    var connecting = Connector.to(client, acceptor.localAddress(), impatient).connect();
    assertThat(failure(connecting, Kind.UNREACHABLE).getMessage())
        .contains("::ffff:198.51.100.1", "::ffff:198.51.100.2");

    shell("ip link set va down");
    // The peer's port goes down too, and its report may come first.
    assertThat(failure(receive, Kind.DEVICE, Kind.PEER_LOST)).hasMessageContaining("went down");
    assertThat(client.info().state()).isEqualTo(PortState.DOWN);
    assertRefused(Kind.UNAVAILABLE, () -> Device.open("rxea")).contains("rxea port 1 (DOWN)");
  }

  @Test
  void tooLittleLockableMemoryNamesTheSizeTheLimitAndTheCure() {
    var limited =
        List.of("prlimit", "--memlock=1048576", "setpriv", "--bounding-set=-ipc_lock", "--");

    assertThat(Processes.java(limited, true, OverTheLimit.class, "rxe0"))
        .contains("RESOURCES", "8388608 bytes", "limit is 1048576 bytes", "ulimit -l");
  }

  @Test
  void aHundredConnectionsCarryDataUnderTheUsualLimitAsAnOrdinaryUser() {
    assertThat(UsualLimit.run("verbs")).contains(UsualLimit.passed(100));
  }

  @Test
  void aReadOnlySharedMappingIsExplained(@TempDir Path folder) throws Exception {
    Path file = Files.write(folder.resolve("data"), new byte[8192]);
    try (var arena = Arena.ofShared();
        var channel = FileChannel.open(file)) {
      var mapped = channel.map(FileChannel.MapMode.READ_ONLY, 0, 8192, arena);

      assertRefused(Kind.UNSUPPORTED, () -> fabric.client().register(mapped))
          .contains("read-only shared mapping", "MapMode.PRIVATE");
    }
  }

  @Test
  void hugePagesOnANodeCarryDataAndAreGivenBack() {
    var huge = MemoryOptions.defaults().withHugePages(true).withNumaNode(0);
    Device device = fabric.client();
    assertRefused(Kind.RESOURCES, () -> device.allocate(3 << 20, huge))
        .contains("2 huge pages", "vm.nr_hugepages");
    assertRefused(
            Kind.UNSUPPORTED, () -> device.allocate(8, MemoryOptions.defaults().withNumaNode(9)))
        .contains("NUMA node 9", "have memory: 0");
    undo = "echo 0 >/proc/sys/vm/nr_hugepages";
    shell("echo 2 >/proc/sys/vm/nr_hugepages");
    byte[] bytes = pattern(1, 4096);

    var region = device.allocate(3 << 20, huge);
    var source = regionOf(fabric.server(), bytes, Access.REMOTE_READ);
    await(fabric.connect().client().read(region.slice((2 << 20) - 100, 4096), source.remote()));

    assertHolds(region.slice((2 << 20) - 100, 4096), bytes);
    assertThat(shell("cat /proc/meminfo")).containsPattern("HugePages_Free: +0");
    region.close();
    await(region.closed());
    assertThat(shell("cat /proc/meminfo")).containsPattern("HugePages_Free: +2");
  }
}
