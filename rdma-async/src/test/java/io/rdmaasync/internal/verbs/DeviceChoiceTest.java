package io.rdmaasync.internal.verbs;

import static io.rdmaasync.glue.LibcConstants.EACCES;
import static io.rdmaasync.glue.LibcConstants.ENOSYS;
import static io.rdmaasync.internal.verbs.Refusals.assertRefused;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.catchThrowableOfType;

import io.rdmaasync.Device;
import io.rdmaasync.DeviceInfo;
import io.rdmaasync.DeviceInfo.Feature;
import io.rdmaasync.DeviceInfo.PortState;
import io.rdmaasync.DeviceOptions;
import io.rdmaasync.MemoryOptions;
import io.rdmaasync.RdmaException;
import io.rdmaasync.RdmaException.Kind;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

@Tag("standin")
class DeviceChoiceTest {
  @RegisterExtension final StandIn standIn = new StandIn();

  /** Prints what a user would see of each kind of device. */
  static final class Report {
    public static void main(String[] arguments) {
      System.out.println("available: " + Device.isAvailable());
      System.out.println(catchThrowableOfType(RdmaException.class, Device::open).getMessage());
      try (var device = Device.openOrSoftware()) {
        System.out.println(
            "allocated " + device.allocate(8).length() + " on " + device.info().name());
        if (arguments[0].equals("placed")) {
          var huge = MemoryOptions.defaults().withHugePages(true);
          System.out.println(
              catchThrowableOfType(RdmaException.class, () -> device.allocate(8, huge)));
        }
      }
    }
  }

  @Test
  void theFastestActivePortIsTaken() {
    standIn.tell(
        "set devices 3",
        "port 0 1 speed 16",
        "device 1 ports 2",
        "port 1 1 speed 16",
        "port 2 1 speed 128",
        "port 2 1 state 1");

    DeviceInfo best = standIn.open().info();

    assertThat(best.name() + "/" + best.port()).isEqualTo("standin1/2");
    assertThat(best.bitsPerSecond()).isEqualTo(100_000_000_000L);
    assertThat(Device.list())
        .extracting(DeviceInfo::state)
        .containsExactly(PortState.ACTIVE, PortState.ACTIVE, PortState.ACTIVE, PortState.DOWN);
  }

  @Test
  void hardwareComesBeforeAFasterSoftRoce() {
    standIn.tell("set devices 2", "device 0 vendor " + 0xffffff, "port 1 1 speed 1");

    assertThat(standIn.open().info().name()).isEqualTo("standin1");
  }

  @Test
  void aDeviceOpensByNameAddressOrInterface(@TempDir Path sysfs) throws Exception {
    int loopback = StandIn.loopbackIndex();
    Files.writeString(
        Files.createDirectories(sysfs.resolve("device/net/ib7")).resolve("dev_port"), "0\n");
    Files.writeString(sysfs.resolve("device/numa_node"), "1\n");
    standIn.tell("set devices 4", "gid 2 1 0 ::1 2 " + loopback, "sysfs 3 " + sysfs);

    assertThat(standIn.open("standin1").info().name()).isEqualTo("standin1");
    assertThat(standIn.open("198.51.100.21").info().name()).isEqualTo("standin1");
    assertThat(standIn.open("lo").info().name()).isEqualTo("standin2");
    assertThat(standIn.open("127.0.0.1").info().name()).isEqualTo("standin2");
    assertThat(standIn.open("ib7").info().numaNode()).hasValue(1);
    assertRefused(Kind.UNAVAILABLE, () -> Device.open("mlx5_9")).contains("mlx5_9", "standin3");
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "fe80::2:1",
        "[fe80::2:1]",
        "FE80:0:0:0:0:0:2:1",
        "fe80:0000:0000:0000:0000:0000:0002:0001",
        "::ffff:198.51.100.21",
        "0000:0000:0000:0000:0000:ffff:c633:6415"
      })
  void aDeviceOpensByEachSpellingOfItsAddress(String address) {
    standIn.tell("set devices 3");

    assertThat(standIn.open(address).info().name()).isEqualTo("standin1");
  }

  @Test
  void aZoneChoosesAmongDevicesWithTheSameAddress() {
    int loopback = StandIn.loopbackIndex();
    standIn.tell("set devices 2", "gid 0 1 0 fe80::1 2 0", "gid 1 1 0 fe80::1 2 0");
    standIn.tell("gid 0 1 1 ::ffff:127.0.0.1 2 0", "gid 1 1 1 ::ffff:127.0.0.1 2 " + loopback);

    for (String address : List.of("fe80::1%lo", "[fe80::1%lo]", "fe80:0:0:0:0:0:0:1%" + loopback)) {
      assertThat(standIn.open(address).info().name()).isEqualTo("standin1");
    }
    assertRefused(Kind.UNAVAILABLE, () -> Device.open("fe80::1%absent0")).contains("%absent0");
  }

  @Test
  void aCardWithRoceSwitchedOffComesAfterSoftRoceAndSaysSo() {
    standIn.tell("set devices 2", "port 0 1 gid_table_length 0", "device 1 vendor " + 0xffffff);

    assertThat(standIn.open().info().name()).isEqualTo("standin1");
    assertRefused(Kind.UNAVAILABLE, standIn.open("standin0").createQueuePair()::endpoint)
        .contains("RoCE is switched off")
        .doesNotContain("IP address");
  }

  @Test
  void aPodTakesTheCardThatHasItsAddress() {
    int loopback = StandIn.loopbackIndex();
    // The index of the host's interface is, in the pod, that of another.
    standIn.tell("set devices 2", "gid 0 1 1 ::ffff:198.51.100.1 2 " + loopback);
    standIn.tell("gid 1 1 1 ::ffff:127.0.0.1 2 " + loopback, "port 1 1 speed 1");

    assertThat(standIn.open().info().name()).isEqualTo("standin1");
    assertThat(standIn.open("lo").info().name()).isEqualTo("standin1");
  }

  @Test
  void efaIsRefusedByName(@TempDir Path sysfs) throws Exception {
    Path vendor = Files.createDirectories(sysfs.resolve("device")).resolve("vendor");
    standIn.tell("device 0 transport 4", "sysfs 0 " + sysfs);
    assertRefused(Kind.UNAVAILABLE, Device::open).contains("not an InfiniBand");

    Files.writeString(vendor, "0x1d0f\n");

    assertRefused(Kind.UNAVAILABLE, Device::open)
        .contains("EFA", "reliable connections", "\"soft\"");
  }

  @Test
  void aDriverThatIsToldToTakeNoLocksIsRefused() {
    assertThat(Processes.java(List.of("env", "MLX5_SINGLE_THREADED=1"), true, Report.class, ""))
        .contains("available: false", "MLX5_SINGLE_THREADED=1", "unset", "allocated 8 on soft");
  }

  @Test
  void aMissingPortOrGidIndexListsWhatThereIs() {
    assertRefused(Kind.UNAVAILABLE, () -> Device.open(DeviceOptions.defaults().withPort(2)))
        .contains("no port 2", "standin0 port 1");
    assertRefused(Kind.UNAVAILABLE, () -> Device.open(DeviceOptions.defaults().withGidIndex(7)))
        .contains("index 7", "::ffff:198.51.100.11 (index 1, ROCE_V2)");
  }

  @Test
  void noDeviceNoPermissionAndNoActivePortAreToldApart() {
    standIn.failNext("ibv_open_device", EACCES);
    assertRefused(Kind.UNAVAILABLE, Device::open).contains("no permission", "/dev/infiniband");

    standIn.tell("port 0 1 state 2");
    assertRefused(Kind.UNAVAILABLE, Device::open).contains("no active", "subnet manager");
    assertThat(Device.isAvailable()).isFalse();

    standIn.tell("set devices 0");
    assertRefused(Kind.UNAVAILABLE, Device::open).contains("no RDMA device");
    standIn.failNext("ibv_get_device_list", ENOSYS);
    assertRefused(Kind.UNAVAILABLE, Device::list).contains("no RDMA device");
    assertThat(Device.isAvailable()).isFalse();
  }

  @Test
  void aDeviceThatDoesNotOpenHidesNoOther() {
    standIn.tell("set devices 2");
    standIn.failNext("ibv_open_device", EACCES);

    assertThat(standIn.open().info().name()).isEqualTo("standin1");
  }

  @Test
  void withoutTheLibraryTheMessageNamesItsPackage(@TempDir Path folder) throws Exception {
    // The loader stops at the first file of that name, even one that is no library.
    Files.createFile(folder.resolve("libibverbs.so.1"));

    assertThat(Processes.java(List.of("env", "LD_LIBRARY_PATH=" + folder), true, Report.class, ""))
        .contains("available: false", "install libibverbs1", "allocated 8 on soft");
  }

  @Test
  void withoutNativeAccessTheMessageGivesTheFlagAndTheSoftwareDeviceWorks() {
    assertThat(Processes.java(List.of(), false, Report.class, "placed"))
        .contains(
            "available: false",
            "start it with --enable-native-access=ALL-UNNAMED",
            "allocated 8 on soft",
            "huge pages or on a NUMA node needs native access");
  }

  @Test
  void iwarpLacksWhatItLacks() {
    standIn.tell("device 0 transport 1", "device 0 atomics 0");

    DeviceInfo info = standIn.open().info();

    assertThat(info.isIwarp()).isTrue();
    assertThat(info.features())
        .containsExactly(Feature.SHARED_RECEIVE_QUEUES, Feature.SEND_WAITS_FOR_RECEIVE);
  }
}
