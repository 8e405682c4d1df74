package io.rdmaasync.internal.verbs;

import static io.rdmaasync.conformance.Await.await;
import static io.rdmaasync.conformance.Await.awaitAll;
import static io.rdmaasync.conformance.Await.failure;
import static io.rdmaasync.conformance.Await.inBackground;
import static io.rdmaasync.conformance.Await.thrown;
import static io.rdmaasync.conformance.Await.until;
import static io.rdmaasync.conformance.Bytes.assertHolds;
import static io.rdmaasync.conformance.Bytes.pattern;
import static io.rdmaasync.conformance.Bytes.regionOf;
import static io.rdmaasync.conformance.Bytes.word;
import static io.rdmaasync.internal.verbs.Refusals.assertRefused;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;

import io.rdmaasync.Access;
import io.rdmaasync.Batch;
import io.rdmaasync.Device;
import io.rdmaasync.DeviceOptions;
import io.rdmaasync.LocalMemory;
import io.rdmaasync.MemoryOptions;
import io.rdmaasync.MemoryRegion;
import io.rdmaasync.PollerOptions;
import io.rdmaasync.QueuePair;
import io.rdmaasync.QueuePairOptions;
import io.rdmaasync.RdmaException;
import io.rdmaasync.RdmaException.Kind;
import io.rdmaasync.RemoteMemory;
import io.rdmaasync.conformance.Fabric.Pair;
import io.rdmaasync.glue.LibcConstants;
import java.lang.foreign.Arena;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.Future;
import java.util.concurrent.Semaphore;
import java.util.stream.Stream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** Requests and completions on their way through the native structs. */
@Tag("standin")
class CompletionTest {
  private static final DeviceOptions SLEEPY =
      DeviceOptions.defaults()
          .withPoller(PollerOptions.defaults().withIdle(PollerOptions.Idle.SLEEP));

  @RegisterExtension final StandIn standIn = new StandIn();

  @ParameterizedTest(name = "vendor {0}")
  @ValueSource(ints = {0x02c9, 0xffffff})
  void aLongChainKeepsEachRequestsOwnSlicesAndOperands(int vendor) {
    standIn.tell("device 0 vendor " + vendor);
    Device device = standIn.open();
    QueuePair queuePair = StandIn.pair(device).client();
    byte[] bytes = pattern(1, 8000);
    var source = regionOf(device, bytes);
    var target = device.allocate(8000, Access.REMOTE_WRITE);
    var counter = device.allocate(8, Access.REMOTE_ATOMIC);
    var old = device.allocate(800);
    Batch batch = queuePair.batch();
    for (long i = 0; i < 100; i++) {
      var halves = LocalMemory.of(source.slice(80 * i, 30), source.slice(80 * i + 30, 50));
      batch.fetchAndAdd(old.slice(8 * i, 8), counter.remote(), 3);
      batch.write(halves, target.remote().slice(80 * i, 80));
    }

    await(batch.submit());
    // In the slot that an atomic had: the stand-in checks that none of it is left.
    await(queuePair.write(source.slice(0, 8), target.remote()));

    assertHolds(target, bytes);
    assertThat(word(old, 99)).isEqualTo(297);
  }

  @Test
  void aThousandCompletionsBehindOneNotificationAllFinish() {
    Device device = standIn.open(SLEEPY);
    QueuePair queuePair =
        StandIn.pair(device, QueuePairOptions.defaults().withSendDepth(1000)).client();
    var region = device.allocate(8, Access.REMOTE_WRITE);
    standIn.tell("set hold 1");
    var writes =
        Stream.generate(() -> queuePair.write(region, region.remote())).limit(1000).toList();
    until("the poller sleeps", () -> standIn.get("armed", queuePair) == 1);

    standIn.tell("set hold 0");

    assertThat(awaitAll(writes)).hasSize(1000);
    assertThat(standIn.get("events_taken")).isPositive();
  }

  @Test
  void aCompletionThatLandsWhileThePollerGoesToSleepIsSeen() {
    Device device = standIn.open(SLEEPY);
    QueuePair queuePair = StandIn.pair(device).client();
    var counter = device.allocate(8, Access.REMOTE_ATOMIC);

    for (long i = 0; i < 20_000; i++) {
      // Spinning, so that the next request comes just as the poller arms its queue.
      var add = queuePair.fetchAndAdd(counter.remote(), 1);
      for (int spins = 0; spins < 2000 && !add.isDone(); spins++) {
        Thread.onSpinWait();
      }
      assertThat(await(add)).isEqualTo(i);
    }
  }

  @Test
  void twoQueuesOnOneChannelCloseWithEveryEventAcknowledged() {
    Device device = standIn.open(SLEEPY);
    Pair pair =
        StandIn.pair(
            device,
            QueuePairOptions.defaults()
                .withSendCompletionQueue(device.poller().createCompletionQueue(512))
                .withReceiveCompletionQueue(device.poller().createCompletionQueue(512)));
    var region = device.allocate(8);
    for (int i = 0; i < 200; i++) {
      awaitAll(List.of(pair.server().recv(region), pair.client().send(region)));
    }

    await(inBackground(device::close));

    assertThat(standIn.get("events_acknowledged"))
        .isPositive()
        .isEqualTo(standIn.get("events_taken"));
  }

  @Test
  void aSmallQueueOfAStuckPollerDoesNotOverrun() throws Exception {
    Device device = standIn.open();
    var options =
        QueuePairOptions.defaults()
            .withSendDepth(3)
            .withReceiveDepth(1)
            .withCompletionQueue(device.poller().createCompletionQueue(64));
    var pairs = Stream.generate(() -> StandIn.pair(device, options)).limit(8).toList();
    var region = device.allocate(8, Access.REMOTE_WRITE);
    Semaphore resume = holdPoller(pairs.getFirst().client(), region);

    var writes = new ArrayList<Future<Void>>();
    for (int i = 0; i < 100; i++) {
      for (Pair pair : pairs) {
        writes.add(pair.client().write(region, region.remote()));
        writes.add(pair.server().write(region, region.remote()));
      }
    }
    resume.release();

    assertThat(awaitAll(writes)).hasSize(1600);
    assertRefused(Kind.RESOURCES, () -> device.createQueuePair(options));
  }

  @ParameterizedTest(name = "other flags {0}")
  @ValueSource(ints = {0, 1})
  void theImmediateIsFoundByItsBitAndTravelsBigEndian(int otherFlags) {
    standIn.tell("set extra_wc_flags " + otherFlags);
    Pair pair = StandIn.pair(standIn.open());
    var with = pair.server().recv(LocalMemory.empty());
    var without = pair.server().recv(LocalMemory.empty());

    pair.client().sendWithImmediate(LocalMemory.empty(), 0x01020304);
    pair.client().send(LocalMemory.empty());

    assertThat(await(with).immediate()).hasValue(0x01020304);
    assertThat(await(without).immediate()).isEmpty();
    assertThat(standIn.get("last_immediate")).isEqualTo(0x01020304);
  }

  @Test
  void aKeyWithItsTopBitSetSurvivesSerializing() {
    Device device = standIn.open();
    byte[] bytes = pattern(2, 100);
    RemoteMemory remote = regionOf(device, bytes, Access.REMOTE_READ).remote();
    var copy = device.allocate(100);

    await(StandIn.pair(device).client().read(copy, RemoteMemory.fromBytes(remote.toBytes())));

    assertThat(remote.key()).isNegative();
    assertHolds(copy, bytes);
  }

  @Test
  void aSlicePast4GibOfAHugeRegionTransfers() {
    Device device = standIn.open();
    byte[] bytes = pattern(3, 4096);
    try (var arena = Arena.ofShared()) {
      // Mapped and never touched, so that it takes no memory.
      var huge =
          device.register(
              new PlacedMemory().allocate(arena, 5L << 30, MemoryOptions.defaults()),
              Access.REMOTE_WRITE);
      var far = huge.slice((4L << 30) + 12345, bytes.length);
      QueuePair queuePair = StandIn.pair(device).client();

      await(queuePair.write(regionOf(device, bytes), far.remote()));

      assertHolds(far, bytes);
      assertThat(device.info().limits().messageBytes()).isEqualTo(1L << 31);
      assertThatIllegalArgumentException()
          .isThrownBy(() -> queuePair.send(huge.slice(0, (4L << 30) + 8)))
          .withMessageContaining("2147483648");
      huge.close();
      await(huge.closed());
    }
  }

  @ParameterizedTest
  @CsvSource({"256, 200", "60, 50", "0, 0"})
  void theInlineSizeFallsToWhatTheDeviceTakes(int limit, int granted) {
    standIn.tell("device 0 max_inline " + limit);
    Device device = standIn.open();
    Pair pair = StandIn.pair(device, QueuePairOptions.defaults().withInlineBytes(200));
    var target = device.allocate(201, Access.REMOTE_WRITE);

    for (int length = 1; length <= 201; length++) {
      byte[] bytes = pattern(length, length);
      await(pair.client().write(regionOf(device, bytes), target.remote()));
      assertHolds(target.slice(0, length), bytes);
    }

    assertThat(pair.client().connection().inlineBytes()).isEqualTo(granted);
  }

  @Test
  void closingFinishesEveryFutureThoughTheDeviceFlushesNone() {
    Device device = standIn.open();
    QueuePair queuePair = StandIn.pair(device).client();
    var region = device.allocate(8);
    standIn.tell("set hold 1", "set omit_flushes 1");
    var pending = new ArrayList<Future<?>>();
    for (int i = 0; i < 50; i++) {
      pending.add(queuePair.send(region));
      pending.add(queuePair.recv(region));
    }
    assertThat(standIn.get("waiting_sends", queuePair)).isEqualTo(50);

    queuePair.close();

    pending.forEach(future -> failure(future, Kind.CLOSED));
    await(region.idle());
  }

  @Test
  void aScrambledErrorCompletionStillNamesTheOperationStatusAndPath() {
    standIn.tell("set devices 2");
    Device device = standIn.open("standin0");
    QueuePair queuePair =
        StandIn.join(device.createQueuePair(), standIn.open("standin1").createQueuePair()).client();
    var region = device.allocate(8, Access.REMOTE_READ);
    standIn.tell("set hold 1", "set scramble 1", "set dead_path 1");
    var read = queuePair.read(region, region.remote());
    var send = queuePair.send(region);
    var receive = queuePair.recv(region);

    standIn.tell("set hold 0");

    RdmaException first = failure(read, Kind.PEER_LOST);
    assertThat(first.operation()).contains("read");
    assertThat(first.status()).hasValue(12);
    assertThat(first.peer().orElseThrow()).contains("198.51.100.21");
    assertThat(first.getMessage())
        .contains("IBV_WC_RETRY_EXC_ERR", "198.51.100.11", "198.51.100.21")
        .doesNotContain("errno", "memory");
    assertThat(thrown(send)).cause().isSameAs(first);
    assertThat(thrown(receive)).cause().isSameAs(first);
  }

  @ParameterizedTest(name = "vendor {0}")
  @ValueSource(ints = {0x02c9, 0x8086})
  void anEmptyRequestKeepsNothingOfTheOneBefore(int vendor) {
    standIn.tell("device 0 vendor " + vendor);
    Device device = standIn.open();
    Pair pair = StandIn.pair(device);
    var region = device.allocate(100, Access.REMOTE_READ, Access.REMOTE_WRITE);

    // The stand-in checks the slot that each empty one takes over.
    for (LocalMemory memory : List.of(region, LocalMemory.empty())) {
      var receive = pair.server().recv(memory);
      await(pair.client().send(memory));
      assertThat(await(receive).length()).isEqualTo(memory.length());
    }
    await(pair.client().write(region, region.remote()));
    await(pair.client().read(LocalMemory.empty(), region.remote().slice(0, 0)));
  }

  @Test
  void aShortGatheredSendDoesNotGoInline() {
    Device device = standIn.open();
    Pair pair = StandIn.pair(device);
    var source = regionOf(device, pattern(1, 16));
    var target = device.allocate(16);

    var receive = pair.server().recv(target);
    await(pair.client().send(LocalMemory.of(source.slice(0, 8), source.slice(8, 8))));

    await(receive);
    assertHolds(target, pattern(1, 16));
  }

  @Test
  void aRefusedPostDoesNotHideTheErrorThatCausedIt() throws Exception {
    Device device = standIn.open();
    QueuePair other = StandIn.pair(device).client();
    QueuePair queuePair = StandIn.pair(device).client();
    var region = device.allocate(8, Access.REMOTE_WRITE);
    Semaphore resume = holdPoller(other, region);

    queuePair.read(region, region.remote());
    standIn.failNext("ibv_post_send", LibcConstants.EINVAL);
    queuePair.write(region, region.remote());
    resume.release();

    assertThat(await(queuePair.closed()).kind()).isEqualTo(Kind.ACCESS);
  }

  /** Keeps the poller in the stage of a write, until the semaphore is released. */
  private Semaphore holdPoller(QueuePair queuePair, MemoryRegion region)
      throws InterruptedException {
    var stuck = new Semaphore(0);
    var resume = new Semaphore(0);
    standIn.tell("set hold 1");
    queuePair
        .write(region, region.remote())
        .thenRun(
            () -> {
              stuck.release();
              resume.acquireUninterruptibly();
            });
    standIn.tell("set hold 0");
    stuck.acquire();
    return resume;
  }
}
