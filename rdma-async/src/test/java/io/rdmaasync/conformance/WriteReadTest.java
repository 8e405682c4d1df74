package io.rdmaasync.conformance;

import static io.rdmaasync.Access.REMOTE_READ;
import static io.rdmaasync.Access.REMOTE_WRITE;
import static io.rdmaasync.conformance.Await.await;
import static io.rdmaasync.conformance.Await.awaitAll;
import static io.rdmaasync.conformance.Await.failure;
import static io.rdmaasync.conformance.Await.staysPending;
import static io.rdmaasync.conformance.Bytes.assertHolds;
import static io.rdmaasync.conformance.Bytes.fill;
import static io.rdmaasync.conformance.Bytes.pattern;
import static io.rdmaasync.conformance.Bytes.readTarget;
import static io.rdmaasync.conformance.Bytes.regionOf;
import static io.rdmaasync.conformance.Bytes.rightsToReadInto;
import static io.rdmaasync.conformance.Refusals.refuses;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;

import io.rdmaasync.DeviceInfo.Feature;
import io.rdmaasync.LocalMemory;
import io.rdmaasync.MemoryOptions;
import io.rdmaasync.QueuePairOptions;
import io.rdmaasync.RdmaException.Kind;
import io.rdmaasync.Received;
import io.rdmaasync.RemoteMemory;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.function.Supplier;

class WriteReadTest {
  @ConformanceTest
  void aWriteChangesItsRangeAndNothingElse(Fabric fabric) {
    var pair = fabric.connect();
    for (int size : sizes(fabric)) {
      byte[] expected = pattern(0, size + 10);
      var target = regionOf(fabric.server(), expected, REMOTE_WRITE);
      var source = regionOf(fabric.client(), pattern(size, size));
      await(pair.client().write(source, target.remote().slice(3, size + 7)));
      pair.flush();
      System.arraycopy(pattern(size, size), 0, expected, 3, size);
      assertHolds(target, expected);
    }
  }

  @ConformanceTest
  void aReadFillsItsRangeAndNothingElse(Fabric fabric) {
    var pair = fabric.connect();
    for (int size : sizes(fabric)) {
      byte[] expected = pattern(0, size + 10);
      var target = regionOf(fabric.client(), expected, rightsToReadInto(fabric.client()));
      var source = regionOf(fabric.server(), pattern(size, size + 20), REMOTE_READ);
      await(pair.client().read(target.slice(3, size), source.slice(5, size + 15).remote()));
      System.arraycopy(pattern(size, size + 20), 5, expected, 3, size);
      assertHolds(target, expected);
    }
  }

  private static int[] sizes(Fabric fabric) {
    return new int[] {1, 64, 65, 4097, fabric.scale(3 << 20, 300_000) + 1};
  }

  @ConformanceTest
  void regionsWithRelaxedOrderingAreWrittenAndRead(Fabric fabric) {
    var pair = fabric.connect();
    var relaxed =
        MemoryOptions.defaults().withRelaxedOrdering(true).withAccess(REMOTE_READ, REMOTE_WRITE);
    var remote = fabric.server().allocate(10_000, relaxed).remote();
    var back = fabric.client().allocate(10_000, relaxed);

    await(pair.client().write(regionOf(fabric.client(), pattern(1, 10_000)), remote));
    await(pair.client().read(back, remote));

    assertHolds(back, pattern(1, 10_000));
  }

  @ConformanceTest
  void theAcceptingSideWritesAndReadsToo(Fabric fabric) {
    var pair = fabric.connect();
    pair.flush();
    var remote = fabric.client().allocate(100, REMOTE_READ, REMOTE_WRITE).remote();
    var back = readTarget(fabric.server(), 100);
    await(pair.server().write(regionOf(fabric.server(), pattern(1, 100)), remote));
    await(pair.server().read(back, RemoteMemory.fromBytes(remote.toBytes())));
    assertHolds(back, pattern(1, 100));
  }

  @ConformanceTest
  void zeroLengthOperationsNeedNoKey(Fabric fabric) {
    var pair = fabric.connect();
    var nowhere = RemoteMemory.of(0, 0, 0);
    await(pair.client().write(LocalMemory.empty(), nowhere));
    await(pair.client().read(LocalMemory.empty(), nowhere));
    pair.flush();
    assertThat(pair.server().closed()).isNotDone();
  }

  @ConformanceTest
  void aWriteWithImmediateFinishesAReceiveAndLeavesItsBuffer(Fabric fabric) {
    var pair = fabric.connect();
    var source = regionOf(fabric.client(), pattern(1, 5000));
    var target = fabric.server().allocate(5000, REMOTE_WRITE);
    Supplier<CompletableFuture<Void>> write =
        () -> pair.client().writeWithImmediate(source, target.remote(), 0xcafef00d);
    if (refuses(fabric, Feature.IMMEDIATE_DATA, write)) {
      return;
    }
    var buffer = regionOf(fabric.server(), pattern(2, 8));
    var receive = pair.server().recv(buffer);
    await(write.get());

    Received received = await(receive);
    assertThat(received.isWrite()).isTrue();
    assertThat(received.length()).isEqualTo(5000);
    assertThat(received.immediate()).hasValue(0xcafef00d);
    assertHolds(target, pattern(1, 5000));
    assertHolds(buffer, pattern(2, 8));

    var bare = pair.client().writeWithImmediate(LocalMemory.empty(), target.remote(), 7);
    staysPending(bare);
    received = await(pair.server().recv(LocalMemory.empty()));
    assertThat(received.length()).isZero();
    assertThat(received.immediate()).hasValue(7);
    await(bare);
  }

  @ConformanceTest
  void aPlainWriteTakesNoReceive(Fabric fabric) {
    var pair = fabric.connect();
    var receive = pair.server().recv(fabric.server().allocate(8));
    var source = fabric.client().allocate(8);
    await(pair.client().write(source, fabric.server().allocate(8, REMOTE_WRITE).remote()));
    await(pair.client().send(source.slice(0, 3)));
    assertThat(await(receive).length()).isEqualTo(3);
  }

  @ConformanceTest
  void aWriteGathersAndAReadScatters(Fabric fabric) {
    var pair = fabric.connect();
    if (Refusals.lacksGathering(fabric, pair.client())) {
      return;
    }
    byte[] bytes = pattern(1, 9000);
    var source = regionOf(fabric.client(), bytes);
    var remote = fabric.server().allocate(9000, REMOTE_READ, REMOTE_WRITE);
    var swapped = LocalMemory.of(source.slice(5000, 4000), source.slice(0, 5000));
    await(pair.client().write(swapped, remote.remote()));
    pair.flush();
    assertHolds(remote.slice(0, 4000), Arrays.copyOfRange(bytes, 5000, 9000));

    var back = fabric.client().allocate(9000);
    var halves = LocalMemory.of(back.slice(5000, 4000), back.slice(0, 5000));
    if (fabric.client().info().isIwarp()) {
      // An iWARP read has one target buffer.
      assertThatIllegalArgumentException()
          .isThrownBy(() -> pair.client().read(halves, remote.remote()))
          .withMessageContaining("slice");
      return;
    }
    await(pair.client().read(halves, remote.remote()));
    assertHolds(back, bytes);
  }

  @ConformanceTest
  void aMessageArrivesAfterTheWritesBeforeIt(Fabric fabric) {
    var pair = fabric.connect();
    int size = fabric.scale(1 << 20, 32 << 10);
    var source = fabric.client().allocate(size);
    var target = fabric.server().allocate(size, REMOTE_WRITE);
    for (int round = 0; round < 10; round++) {
      var receive = pair.server().recv(LocalMemory.empty());
      var write = pair.client().write(fill(source, pattern(round, size)), target.remote());
      var send = pair.client().send(LocalMemory.empty());
      await(receive);
      assertHolds(target, pattern(round, size));
      awaitAll(List.of(write, send));
    }
  }

  @ConformanceTest
  void moreReadsThanTheReadDepthAllComplete(Fabric fabric) {
    var pair = fabric.connect(QueuePairOptions.defaults().withReadDepth(2));
    int count = fabric.scale(1000, 100);
    var source = regionOf(fabric.server(), pattern(1, 100 * count), REMOTE_READ);
    var target = readTarget(fabric.client(), 100L * count);
    var reads = new ArrayList<CompletableFuture<Void>>();
    for (long at = 0; at < target.length(); at += 100) {
      reads.add(pair.client().read(target.slice(at, 100), source.slice(at, 100).remote()));
    }
    awaitAll(reads);
    assertHolds(target, pattern(1, 100 * count));
  }

  @ConformanceTest
  void withAReadDepthOfZeroAReadIsRefusedAndHoldsNothingUp(Fabric fabric) {
    var pair = fabric.connect(QueuePairOptions.defaults().withReadDepth(0));
    var remote = fabric.server().allocate(8, REMOTE_READ, REMOTE_WRITE).remote();
    var local = readTarget(fabric.client(), 8);

    assertThat(failure(pair.client().read(local, remote), Kind.UNSUPPORTED))
        .hasMessageContaining("withReadDepth");
    await(pair.client().write(local, remote));
  }
}
