package io.rdmaasync.tools.diagnosis;

import static org.assertj.core.api.Assertions.assertThat;

import io.rdmaasync.DeviceInfo.GidType;
import io.rdmaasync.DeviceInfo.LinkLayer;
import io.rdmaasync.DeviceInfo.PortState;
import io.rdmaasync.Gid;
import io.rdmaasync.tools.report.Fields;
import io.rdmaasync.tools.testing.Outcome;
import io.rdmaasync.tools.testing.Running;
import java.io.IOException;
import java.net.InetAddress;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Optional;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/**
 * Each test breaks one thing on a made-up healthy machine. Its card bears the software device's
 * name, so that the closing transfer really runs.
 */
class DoctorTest {
  private static final String CARD = "sys/class/infiniband/soft";

  @TempDir Path root;
  private boolean listed = true;
  private boolean permitted = true;
  private String name = "soft";
  private PortState state = PortState.ACTIVE;
  private LinkLayer link = LinkLayer.ETHERNET;
  private int mtu = 4096;
  private List<PortFacts.Address> gids =
      List.of(gid(0, "fe80::1", false), gid(1, "10.0.0.1", true));

  private static PortFacts.Address gid(int index, String address, boolean chosen) {
    Gid gid = Gid.of(InetAddress.ofLiteral(address));
    return new PortFacts.Address(index, gid, GidType.ROCE_V2, Optional.of("eth7"), chosen);
  }

  @BeforeEach
  void buildAHealthyMachine() throws IOException {
    write("proc/self/maps", "7f00-7f01 r-xp 0 08:01 1 /usr/lib/libibverbs.so.1.14");
    write("proc/self/status", "CapEff:\t0000000000000000");
    write("proc/net/if_inet6", "fe800000000000000000000000000001 02 40 20 80     eth7");
    write("etc/libibverbs.d/mlx5.driver", "driver mlx5");
    write(CARD + "/device/net/eth7/dev_port", "0");
    write("sys/class/infiniband_verbs/uverbs3/ibdev", "soft");
    write("dev/infiniband/uverbs3", "");
    lockLimit("unlimited", "unlimited");
  }

  private void write(String file, String text) throws IOException {
    Files.createDirectories(root.resolve(file).getParent());
    Files.writeString(root.resolve(file), text + "\n");
  }

  private void remove(String file) throws IOException {
    Files.move(root.resolve(file), root.resolve("removed"));
    listed = false;
  }

  private void lockLimit(String soft, String hard) throws IOException {
    write("proc/self/limits", "Max locked memory         %s    %s    bytes".formatted(soft, hard));
  }

  private Outcome doctor(Object... arguments) {
    var port = new PortFacts(name, 1, state, link, false, mtu, 4096, gids);
    var host =
        new HostFacts(
            root,
            listed ? List.of(port) : List.of(),
            listed ? Optional.empty() : Optional.of("the library's words"),
            _ -> permitted);
    return Running.tool(new Doctor(() -> host), arguments).finish();
  }

  /** Checks that this is the only thing found, and that a transfer ends the list. */
  private void assertFinds(int exitCode, String level, String check, String cure) {
    Fields result = doctor("--json").exited(exitCode).json();
    assertThat(result.flag("works")).isEqualTo(exitCode == 0);
    assertThat(result.objects("findings").getLast().text("check")).isEqualTo("loopback");
    assertThat(result.objects("findings"))
        .filteredOn(finding -> finding.has("cure"))
        .singleElement()
        .satisfies(
            finding -> {
              assertThat(finding.text("level") + " " + finding.text("check"))
                  .isEqualTo(level + " " + check);
              assertThat(finding.text("cure")).contains(cure);
            });
  }

  @Test
  void aHealthyMachineHasNothingToCure() throws IOException {
    Path csv = root.resolve("doctor.csv");
    Path page = root.resolve("doctor.html");
    String out = doctor("--csv", csv, "--report", page).succeeded().out();
    assertThat(out).contains("every byte arrived", "RDMA works here.").doesNotContain("cure");
    assertThat(Files.readString(csv)).hasLineCount((int) out.lines().count());
    assertThat(Files.readString(page)).contains("every byte arrived");
  }

  @Test
  void noLibrary() throws IOException {
    remove("proc/self/maps");
    assertFinds(1, "problem", "library", "apt install libibverbs1");
    write("etc/redhat-release", "");
    assertFinds(1, "problem", "library", "dnf install libibverbs");
  }

  @Test
  void noProviders() throws IOException {
    remove("etc/libibverbs.d");
    assertFinds(1, "problem", "provider", "install ibverbs-providers");
  }

  @Test
  void noProviderForThisCard() {
    listed = false;
    assertFinds(1, "problem", "provider", "install ibverbs-providers");
  }

  @Test
  void noDevice() throws IOException {
    remove(CARD);
    write("sys/class/net/eth7/operstate", "up");
    assertFinds(1, "problem", "device", "rdma link add rxe0 type rxe netdev eth7");
    write("sys/bus/pci/devices/slot/vendor", "0x15b3");
    write("sys/bus/pci/devices/slot/class", "0x020000");
    assertFinds(1, "problem", "device", "mlx5_ib");
  }

  @Test
  void noVerbsModule() throws IOException {
    remove("sys/class/infiniband_verbs");
    assertFinds(1, "problem", "device", "modprobe ib_uverbs");
  }

  @Test
  void noPermission() {
    listed = false;
    permitted = false;
    assertFinds(1, "problem", "permission", "chmod a+rw /dev/infiniband/uverbs3");
  }

  @Test
  void noDeviceNode() throws IOException {
    remove("dev/infiniband");
    assertFinds(1, "problem", "device", "udevadm trigger");
    write(".dockerenv", "");
    assertFinds(1, "problem", "container", "--device /dev/infiniband");
  }

  @Test
  void noGid() throws IOException {
    gids = List.of();
    assertFinds(1, "problem", "gid", "ip address add ADDRESS/PREFIX dev eth7");
    write("run/.containerenv", "");
    assertFinds(1, "problem", "gid", "--network host");
  }

  @Test
  void anEthernetPortIsDown() throws IOException {
    state = PortState.DOWN;
    gids = List.of();
    write("sys/class/net/eth7/flags", "0x1002");
    assertFinds(1, "problem", "port", "ip link set eth7 up");
    assertThat(doctor("-d eth7").exited(1).out()).contains("ip link set eth7 up");
    write("sys/class/net/eth7/flags", "0x1003");
    assertFinds(1, "problem", "port", "check the cable");
  }

  @Test
  void anInfinibandPortIsNotActive() throws IOException {
    link = LinkLayer.INFINIBAND;
    state = PortState.INITIALIZING;
    assertFinds(1, "problem", "subnet_manager", "start opensm");
    state = PortState.DOWN;
    assertFinds(1, "problem", "port", "check the cable");
    write(CARD + "/ports/1/phys_state", "3: Disabled");
    assertFinds(1, "problem", "port", "ibportstate");
  }

  @Test
  void littleLockedMemory() throws IOException {
    lockLimit("8388608", "unlimited");
    assertFinds(0, "warning", "locked_memory", "ulimit -l unlimited");
    lockLimit("8388608", "8388608");
    assertFinds(0, "warning", "locked_memory", "memlock unlimited");
    write("proc/self/status", "CapEff:\t0000000000004000");
    assertThat(doctor().succeeded().out()).doesNotContain("cure");
    write("proc/self/uid_map", "         0     100000      65536");
    write(".dockerenv", "");
    assertFinds(0, "warning", "locked_memory", "--ulimit memlock=-1");
  }

  @Test
  void aSmallEthernetMtu() throws IOException {
    mtu = 1024;
    write("sys/class/net/eth7/mtu", "1500");
    assertFinds(0, "warning", "mtu", "ip link set eth7 mtu 4200");
    assertThat(doctor().out()).contains("MTU of 1500 on eth7", "at 1024");
  }

  @Test
  void aLinkLocalGidThatTheInterfaceLacks() throws IOException {
    write("proc/net/if_inet6", "fe800000000000000000000000000001 03 40 20 80    veth7");
    assertFinds(0, "warning", "link_local_gid", "ip address add fe80::1/64 dev eth7");
  }

  @Test
  void aTransferThatFailsIsAFailure() {
    name = "no_such_card";
    assertThat(doctor().exited(1).out())
        .contains("a loopback transfer on no_such_card port 1 failed");
  }

  @Test
  void aDeviceThatIsNotThereIsAFailure() {
    doctor("-d mlx5_9").failed(1, "there is no device mlx5_9");
  }

  @Test
  void theSoftwareDeviceWorksOnAnyMachine() {
    assertThat(Running.inJvm("doctor -d soft").finish().succeeded().out())
        .contains("every byte arrived", "says nothing about RDMA hardware");
  }
}
