package io.rdmaasync.internal.verbs;

import static io.rdmaasync.conformance.Await.await;
import static io.rdmaasync.conformance.Await.awaitAll;
import static io.rdmaasync.glue.LibcConstants.EIO;
import static io.rdmaasync.internal.verbs.Refusals.assertRefused;
import static org.assertj.core.api.Assertions.assertThat;

import io.rdmaasync.Access;
import io.rdmaasync.Device;
import io.rdmaasync.DeviceInfo.Feature;
import io.rdmaasync.LocalMemory;
import io.rdmaasync.QueuePair;
import io.rdmaasync.QueuePairOptions;
import io.rdmaasync.RdmaException.Kind;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Map;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Cards whose drivers report too little, or something that is not so. */
@Tag("standin")
class CloudCardsTest {
  @RegisterExtension final StandIn standIn = new StandIn();
  @TempDir Path sysfs;

  private void inSysfs(String file, String line) throws IOException {
    Files.createDirectories(sysfs.resolve(file).getParent());
    Files.writeString(sysfs.resolve(file), line + "\n");
    standIn.tell("sysfs 0 " + sysfs);
  }

  @Test
  void manaSendsThoughItReportsNoLargestMessage() {
    standIn.play(Personality.MANA);
    Device device = standIn.open();
    var pair = StandIn.pair(device);

    var received = pair.server().recv(device.allocate(4096));
    await(pair.client().send(device.allocate(4096)));

    assertThat(await(received).length()).isEqualTo(4096);
    assertThat(device.info().limits().messageBytes()).isEqualTo(16 << 20);
  }

  @ParameterizedTest
  @ValueSource(ints = {1, 2, 4, 15})
  void onManaMoreReadsThanItsRingHoldsWaitInTheBacklog(int slices) {
    standIn.play(Personality.MANA);
    Device device = standIn.open();
    QueuePair reader =
        StandIn.pair(device, QueuePairOptions.defaults().withMaxSlices(slices)).client();
    var source = device.allocate(8L * slices, Access.REMOTE_READ);
    var target =
        LocalMemory.of(IntStream.range(0, slices).mapToObj(_ -> device.allocate(8)).toList());
    standIn.tell("set hold 1");

    var reads = Stream.generate(() -> reader.read(target, source.remote())).limit(256).toList();
    standIn.tell("set hold 0");

    assertThat(awaitAll(reads)).hasSize(256);
  }

  @Test
  void manaIsKnownByItsPciVendorWhereItReportsNone() throws IOException {
    standIn.play(Personality.MANA);
    standIn.tell(
        "device 0 vendor 0",
        "set devices 2",
        "device 1 vendor " + 0xffffff,
        "port 1 1 speed 128",
        "gid 1 1 1 ::ffff:127.0.0.1 2 " + StandIn.loopbackIndex());
    inSysfs("device/vendor", "0x1414");

    Device device = standIn.open();

    assertThat(device.info().name()).as("the card, and not Soft-RoCE").isEqualTo("standin0");
    assertThat(device.info().supports(Feature.DATAGRAMS)).isFalse();
  }

  @Test
  void aRebrandedConnectXIsKnownByItsPciVendor() {
    assertThat(Vendor.of(0x119f, 0x15b3)).isEqualTo(Vendor.NVIDIA);
  }

  /** Kernels before 5.11 show the network card's PCI device as Soft-RoCE's own. */
  @ParameterizedTest
  @ValueSource(ints = {0, 0xffffff, 0x626d74})
  void theKernelsDevicesAreNotTakenForTheCardBelowThem(int reported) {
    assertThat(Vendor.of(reported, 0x15b3)).isEqualTo(Vendor.KERNEL);
  }

  @Test
  void aDriverThatIsToldToFreezeInAPollIsCalledSoThatTheJvmGoesOn() {
    assertThat(Vendor.NVIDIA.neverBlocks(Map.of())).isTrue();
    assertThat(Vendor.NVIDIA.neverBlocks(Map.of("MLX5_FREEZE_ON_ERROR_CQE", "1"))).isFalse();
  }

  @Test
  void erdmasErrorForAnyRefusedCompletionQueueNamesTheLimitOnLockedMemory() {
    standIn.play(Personality.ERDMA);
    Device device = standIn.open();
    standIn.tell("fail ibv_create_cq " + EIO + " 0 1000");

    assertRefused(Kind.RESOURCES, device::createQueuePair).contains("ulimit -l");
  }

  @Test
  void aPortFasterThanVerbsCanSayGivesItsRate() throws IOException {
    standIn.tell("port 0 1 speed 128");
    assertThat(Device.list().getFirst().bitsPerSecond()).isEqualTo(400_000_000_000L);

    inSysfs("ports/1/rate", "800 Gb/sec (4X XDR)");

    assertThat(Device.list().getFirst().bitsPerSecond()).isEqualTo(800_000_000_000L);
  }

  @Test
  void aCardWithRoceSwitchedOffLeavesAProgramToTheSoftwareDevice() {
    standIn.tell("port 0 1 gid_table_length 0");

    assertThat(Device.isAvailable()).isFalse();
    assertRefused(Kind.UNAVAILABLE, Device::open).contains("standin0", "RoCE is switched off");
    try (Device device = Device.openOrSoftware()) {
      assertThat(device.info().name()).isEqualTo(Device.SOFTWARE);
    }
  }
}
