package io.rdmaasync.internal.verbs;

import static io.rdmaasync.conformance.Await.await;
import static io.rdmaasync.conformance.Await.awaitAll;
import static io.rdmaasync.conformance.Await.failure;
import static io.rdmaasync.conformance.Bytes.assertHolds;
import static io.rdmaasync.conformance.Bytes.pattern;
import static io.rdmaasync.conformance.Bytes.regionOf;
import static io.rdmaasync.glue.LibcConstants.EAGAIN;
import static io.rdmaasync.glue.VerbsConstants.IBV_ACCESS_RELAXED_ORDERING;
import static io.rdmaasync.internal.verbs.Refusals.assertRefused;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;

import io.rdmaasync.Access;
import io.rdmaasync.ConnectionOptions;
import io.rdmaasync.ConnectionOptions.Protocol;
import io.rdmaasync.Device;
import io.rdmaasync.DeviceInfo.GidEntry;
import io.rdmaasync.DeviceOptions;
import io.rdmaasync.LocalMemory;
import io.rdmaasync.MemoryOptions;
import io.rdmaasync.PoolOptions;
import io.rdmaasync.QueuePair;
import io.rdmaasync.QueuePairOptions;
import io.rdmaasync.RdmaException.Kind;
import io.rdmaasync.RemoteMemory;
import io.rdmaasync.conformance.Fabric.Pair;
import java.time.Duration;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.EnumSource;
import org.junit.jupiter.params.provider.ValueSource;

/** What each {@link Personality} does that the conformance suite does not provoke. */
@Tag("standin")
class DriverHabitsTest {
  private static final QueuePairOptions DEFAULTS = QueuePairOptions.defaults();
  private static final ConnectionOptions CM =
      ConnectionOptions.defaults().withProtocol(Protocol.RDMA_CM);

  @RegisterExtension final StandIn standIn = new StandIn();

  private Device open(Personality card) {
    standIn.play(card);
    return standIn.open();
  }

  @Test
  void onConnectXTheBacklogTakesWhatTheReportedDepthPromisesInVain() {
    Device device = open(Personality.CONNECTX_ROCE);
    int reported = device.info().limits().queueDepth();
    QueuePair queuePair = StandIn.pair(device, DEFAULTS.withSendDepth(reported)).client();
    var region = device.allocate(8, Access.REMOTE_WRITE);
    standIn.tell("set hold 1");

    var writes =
        Stream.generate(() -> queuePair.write(region, region.remote())).limit(reported).toList();

    assertThat(standIn.get("send_depth", queuePair)).isEqualTo(reported / 4);
    assertThat(queuePair.counters().backlog()).isEqualTo(reported - reported / 4);
    assertThat(queuePair.connection().inlineBytes()).isEqualTo(DEFAULTS.inlineBytes());
    standIn.tell("set hold 0");
    assertThat(awaitAll(writes)).hasSize(reported);
  }

  @Test
  void onConnectXTheDefaultInlineSizeIsTheLargestThatCostsNoMemory() {
    Device device = open(Personality.CONNECTX_ROCE);

    assertThat(
            Stream.of(0, DEFAULTS.inlineBytes(), DEFAULTS.inlineBytes() + 1)
                .map(bytes -> StandIn.pair(device, DEFAULTS.withInlineBytes(bytes)).client())
                .map(queuePair -> standIn.get("send_ring_bytes", queuePair) >> 10))
        .containsExactly(64L, 64L, 128L);
  }

  @Test
  void relaxedOrderingIsAskedForOnlyWhereItWasChosen() {
    Device device = open(Personality.CONNECTX_ROCE);
    var relaxed = MemoryOptions.defaults().withRelaxedOrdering(true);

    device.allocate(8, relaxed);
    assertThat(standIn.get("last_access") & IBV_ACCESS_RELAXED_ORDERING).isNotZero();
    device.allocate(8);
    assertThat(standIn.get("last_access") & IBV_ACCESS_RELAXED_ORDERING).isZero();
    device.createPool(PoolOptions.defaults().withBudgetBytes(1 << 20).withMemory(relaxed));
    assertThat(standIn.get("last_access") & IBV_ACCESS_RELAXED_ORDERING).isNotZero();
  }

  @Test
  void theDefaultPollersOfTwoDevicesUseDifferentInterrupts() {
    standIn.open().createQueuePair();
    long first = standIn.get("last_vector");

    standIn.open().createQueuePair();

    assertThat(standIn.get("last_vector")).isNotEqualTo(first);
  }

  @Test
  void aFailedCompletionGivesItsVendorError() {
    Device device = open(Personality.CONNECTX_ROCE);

    var write = StandIn.pair(device).client().write(device.allocate(8), RemoteMemory.of(8, 8, 1));

    assertThat(failure(write, Kind.ACCESS)).hasMessageContaining("vendor error 0x88");
  }

  @Test
  void aPodUsesItsOwnGidThoughTheHostsIsNearerAndFirst() {
    Device device = open(Personality.CONNECTX_IN_A_POD);

    Pair pair = StandIn.pair(device);

    assertThat(standIn.get("ah_attr.grh.sgid_index", pair.client())).isEqualTo(7);
    assertThat(device.info().gids())
        .filteredOn(entry -> entry.networkInterface().isPresent())
        .extracting(GidEntry::index)
        .containsExactly(6, 7);
  }

  @Test
  void theHostsGidIsExplainedInAPod() {
    standIn.play(Personality.CONNECTX_IN_A_POD);
    Device device = standIn.open(DeviceOptions.defaults().withGidIndex(3));
    var datagrams = device.createDatagramQueuePair(1);

    for (var attempt :
        List.of(
            device.createQueuePair().connect(device.createQueuePair().endpoint()),
            datagrams.createAddressHandle(datagrams.endpoint()))) {
      assertThat(failure(attempt, Kind.DEVICE)).hasMessageContaining("another network namespace");
    }
  }

  @Test
  void aPrivilegedQkeyNamesItsBitAndTheCapability() {
    Device device = open(Personality.CONNECTX_IN_A_POD);

    assertRefused(Kind.UNAVAILABLE, () -> device.createDatagramQueuePair(0x80010000))
        .contains("bit 31", "CAP_NET_RAW");
  }

  @ParameterizedTest(name = "errno {0}")
  @ValueSource(ints = {0, EAGAIN})
  void broadcomLowersTheInlineSizeWhateverErrnoHolds(int errno) {
    Device device = open(Personality.BROADCOM);
    standIn.tell("device 0 inline_errno " + errno);

    Pair pair = StandIn.pair(device, DEFAULTS.withInlineBytes(384));

    assertThat(pair.client().connection().inlineBytes()).isEqualTo(96);
  }

  @Test
  void aRefusalWithoutErrnoIsNotCalledSuccess() {
    Device device = open(Personality.BROADCOM);
    standIn.tell("device 0 max_inline -1");

    assertRefused(Kind.DEVICE, device::createQueuePair)
        .contains("gave no reason")
        .doesNotContain("Success");
  }

  /** The stand-in reports one without a slice. */
  @ParameterizedTest
  @EnumSource(names = {"BROADCOM", "QLOGIC"})
  void anEmptySharedReceiveGetsASlice(Personality card) {
    Device device = open(card);
    var shared = device.createSharedReceiveQueue(4);
    var receive = shared.recv(LocalMemory.empty());

    await(
        StandIn.pair(device, DEFAULTS.withSharedReceiveQueue(shared))
            .client()
            .send(LocalMemory.empty()));

    assertThat(await(receive).length()).isZero();
  }

  /** The stand-in reports a completion that outlives its queue pair. */
  @Test
  void onQlogicEveryFlushIsPolledBeforeItsQueuePairGoes() {
    Device device = open(Personality.QLOGIC);
    QueuePair queuePair = StandIn.pair(device).client();
    var region = device.allocate(8);
    standIn.tell("device 0 flush_delay_ns 50000000");
    var pending =
        List.of(queuePair.recv(region), queuePair.batch().send(region).send(region).submit());

    queuePair.close();

    pending.forEach(future -> failure(future, Kind.CLOSED));
  }

  @Test
  void onAnIwarpCardAReadNeedsRemoteWriteAndItsRefusalBreaksNothing() {
    Device device = open(Personality.INTEL_IWARP);
    QueuePair queuePair = StandIn.connect(device, CM, device, CM).client();
    RemoteMemory source = regionOf(device, pattern(1, 8), Access.REMOTE_READ).remote();
    var closed = device.allocate(8, Access.REMOTE_READ);
    var open = device.allocate(8, Access.REMOTE_WRITE);

    assertThatIllegalArgumentException()
        .isThrownBy(() -> queuePair.read(closed, source))
        .withMessageContaining("Access.REMOTE_WRITE");
    assertThatIllegalArgumentException()
        .isThrownBy(() -> queuePair.batch().read(LocalMemory.of(closed), source))
        .withMessageContaining("Access.REMOTE_WRITE");

    await(queuePair.read(closed.slice(0, 0), source));
    await(queuePair.read(LocalMemory.of(open, closed.slice(0, 0)), source));
    assertHolds(open, pattern(1, 8));
  }

  @ParameterizedTest(name = "{0}, with depths {3} and {4}")
  @CsvSource({
    "Intel,   0x8086, 1,  9, 16, 9",
    "Intel,   0x8086, 1,  0, 16, 0",
    "Intel,   0x8086, 1, 16,  0, 0",
    "Alibaba, 0x1ded, 2,  9, 16, 9",
    "another, 0x1425, 0, 16,  0, 0"
  })
  void aReadDepthThatAnIwarpDriverLeavesOutIsNotTakenForZero(
      String maker, int vendor, int unreported, int clientWish, int serverWish, int agreed) {
    standIn.play(Personality.INTEL_IWARP);
    standIn.tell("device 0 vendor " + vendor, "device 0 unreported_depths " + unreported);
    Device device = standIn.open();

    Pair pair =
        StandIn.connect(
            device,
            CM.withQueuePair(DEFAULTS.withReadDepth(clientWish)),
            device,
            CM.withQueuePair(DEFAULTS.withReadDepth(serverWish)));

    assertThat(pair.client().connection().readDepth()).as(maker).isEqualTo(agreed);
    assertThat(pair.server().connection().readDepth()).as(maker).isEqualTo(agreed);
  }

  @ParameterizedTest
  @EnumSource(names = {"CONNECTX_ROCE", "CONNECTX_IN_A_POD"})
  void theAckTimeoutOfTheRouteStandsUnlessTheOptionIsSet(Personality card) {
    Device device = open(card);
    var impatient = CM.withQueuePair(DEFAULTS.withAckTimeout(Duration.ofMillis(16)));

    Pair pair = StandIn.connect(device, CM, device, impatient);

    pair.flush();
    assertThat(standIn.get("timeout", pair.client())).isEqualTo(19);
    assertThat(standIn.get("timeout", pair.server())).isEqualTo(12);
    assertThat(standIn.get("timeout", StandIn.pair(device).client())).isEqualTo(18);
  }
}
