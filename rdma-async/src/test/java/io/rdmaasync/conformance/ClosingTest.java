package io.rdmaasync.conformance;

import static io.rdmaasync.Access.REMOTE_READ;
import static io.rdmaasync.Access.REMOTE_WRITE;
import static io.rdmaasync.conformance.Await.PATIENCE;
import static io.rdmaasync.conformance.Await.await;
import static io.rdmaasync.conformance.Await.awaitAll;
import static io.rdmaasync.conformance.Await.failure;
import static io.rdmaasync.conformance.Await.inBackground;
import static io.rdmaasync.conformance.Await.inParallel;
import static io.rdmaasync.conformance.Bytes.assertHolds;
import static io.rdmaasync.conformance.Bytes.pattern;
import static io.rdmaasync.conformance.Bytes.regionOf;
import static io.rdmaasync.conformance.Refusals.assertThrowsKind;
import static org.assertj.core.api.Assertions.assertThat;

import io.rdmaasync.ConnectionOptions;
import io.rdmaasync.Device;
import io.rdmaasync.DeviceInfo.Feature;
import io.rdmaasync.LocalMemory;
import io.rdmaasync.MemoryOptions;
import io.rdmaasync.MemoryRegion;
import io.rdmaasync.QueuePair;
import io.rdmaasync.QueuePairOptions;
import io.rdmaasync.RdmaException.Kind;
import io.rdmaasync.RemoteMemory;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.SplittableRandom;
import java.util.concurrent.CompletableFuture;
import java.util.stream.IntStream;

class ClosingTest {
  private static final QueuePairOptions SHALLOW =
      QueuePairOptions.defaults().withSendDepth(16).withReceiveDepth(16);

  @ConformanceTest
  void closeFailsEveryPendingOperationAndLetsGoOfItsMemory(Fabric fabric) {
    var pair = fabric.connect(SHALLOW);
    var memory = fabric.client().allocate(8);
    var pending = new ArrayList<CompletableFuture<?>>();
    for (int i = 0; i < 50; i++) {
      pending.add(pair.client().recv(memory));
      pending.add(pair.client().send(memory));
    }

    pair.client().close();

    assertThat(memory.idle()).isDone();
    assertThat(await(pair.client().closed()).kind()).isEqualTo(Kind.CLOSED);
    assertThat(pending).allMatch(CompletableFuture::isDone);
    pending.forEach(future -> failure(future, Kind.CLOSED));
    assertThat(failure(pending.getLast(), Kind.CLOSED).mayHaveTakenEffect()).isFalse();
    assertThat(pair.client().counters().errors()).isZero();
    failure(pair.client().send(memory), Kind.CLOSED);
    failure(pair.client().recv(memory), Kind.CLOSED);
  }

  @ConformanceTest
  void aPeerThatAbortsIsLostButWhatItSentFirstIsNot(Fabric fabric) {
    var pair = fabric.connect();
    var inbox = fabric.server().allocate(100);
    var source = regionOf(fabric.client(), pattern(1, 100));
    var receives = IntStream.range(0, 100).mapToObj(i -> pair.server().recv(inbox.slice(i, 1)));
    var delivered = receives.toList();
    var leftOver = pair.server().recv(LocalMemory.empty());
    awaitAll(
        IntStream.range(0, 100).mapToObj(i -> pair.client().send(source.slice(i, 1))).toList());
    if (!fabric.supports(Feature.COMPLETION_MEANS_DELIVERY)) {
      pair.flush();
    }

    pair.client().close();

    assertThat(failure(leftOver, Kind.PEER_LOST).peer()).isPresent();
    assertThat(await(pair.server().closed()).kind()).isEqualTo(Kind.PEER_LOST);
    awaitAll(delivered);
    assertHolds(inbox, pattern(1, 100));
  }

  @ConformanceTest
  void shutdownDeliversWhatWasStartedAndTellsThePeer(Fabric fabric) {
    var pair = fabric.connect(SHALLOW, QueuePairOptions.defaults());
    int size = fabric.scale(50_000, 2000);
    var source = regionOf(fabric.client(), pattern(1, 100 * size));
    var inbox = fabric.server().allocate(100L * size);
    var futures = new ArrayList<CompletableFuture<?>>();
    for (long at = 0; at < inbox.length(); at += size) {
      futures.add(pair.server().recv(inbox.slice(at, size)));
    }
    var leftOver = pair.server().recv(LocalMemory.empty());
    for (long at = 0; at < inbox.length(); at += size) {
      futures.add(pair.client().send(source.slice(at, size)));
    }

    var shutdown = pair.client().shutdown(PATIENCE);

    failure(pair.client().send(LocalMemory.empty()), Kind.CLOSED);
    await(shutdown);
    awaitAll(futures);
    assertHolds(inbox, pattern(1, 100 * size));
    failure(leftOver, Kind.PEER_CLOSED);
    assertThat(await(pair.client().closed()).kind()).isEqualTo(Kind.CLOSED);
    assertThat(await(pair.server().closed()).kind()).isEqualTo(Kind.PEER_CLOSED);
  }

  @ConformanceTest
  void bothEndsMayShutDownAtOnce(Fabric fabric) {
    var pair = fabric.connect();
    var shutdowns = List.of(pair.client().shutdown(PATIENCE), pair.server().shutdown(PATIENCE));
    awaitAll(shutdowns);
    assertThat(await(pair.client().closed()).kind()).isIn(Kind.CLOSED, Kind.PEER_CLOSED);
  }

  @ConformanceTest
  void aShutdownThatRunsOutOfTimeFailsAndCloses(Fabric fabric) {
    var pair = fabric.connect();
    var stuck = pair.client().send(LocalMemory.empty());
    failure(pair.client().shutdown(Duration.ofMillis(50)), Kind.TIMEOUT);
    failure(stuck, Kind.TIMEOUT);
    await(pair.client().closed());
    assertThat(await(pair.server().closed()).kind()).isNotEqualTo(Kind.PEER_CLOSED);
  }

  @ConformanceTest
  void everythingMayBeClosedFromAStageOnThePoller(Fabric fabric) {
    var pair = fabric.connect();
    var region = fabric.client().allocate(8, REMOTE_READ);
    await(
        Pollers.onPoller(
            pair,
            () -> {
              region.close();
              pair.client().close();
              fabric.client().close();
              return null;
            }));
    await(region.closed());
    assertThat(await(pair.client().closed()).kind()).isEqualTo(Kind.CLOSED);
  }

  @ConformanceTest
  void closingADeviceClosesAllThatWasMadeFromIt(Fabric fabric) {
    Device device = fabric.client();
    var domain = device.createDomain();
    var options = ConnectionOptions.defaults();
    var pair = fabric.connect(domain, options, fabric.server(), options);
    var region = domain.allocate(8);
    var receive = pair.client().recv(region);

    device.close();

    failure(receive, Kind.CLOSED);
    await(region.closed());
    assertThrowsKind(Kind.CLOSED, () -> domain.allocate(8));
    assertThrowsKind(Kind.CLOSED, device::createQueuePair);
    assertThrowsKind(Kind.CLOSED, device::createPoller);
    failure(device.allocateAsync(8, MemoryOptions.defaults()), Kind.CLOSED);
    assertThat(await(pair.server().closed()).kind()).isEqualTo(Kind.PEER_LOST);
  }

  @ConformanceTest
  void objectsCloseInAnyOrderTwiceAndUnderLoad(Fabric fabric) {
    var target = fabric.server().allocate(4096, REMOTE_READ, REMOTE_WRITE).remote();
    for (int seed = fabric.scale(20, 6); seed > 0; seed--) {
      Device device = fabric.open();
      var domain = device.createDomain();
      var poller = device.createPoller();
      var queue = poller.createCompletionQueue(64);
      var options = ConnectionOptions.defaults();
      var own = options.withQueuePair(SHALLOW.withCompletionQueue(queue));
      var qp = fabric.connect(domain, own, fabric.server(), options).client();
      var region = Bytes.readTarget(domain, 4096);
      var receive = qp.recv(region);
      var busy = new CompletableFuture<Void>();
      var load = inBackground(() -> inParallel(3, _ -> workUntilClosed(qp, region, target, busy)));
      await(busy);

      var closers =
          new ArrayList<Runnable>(
              List.of(
                  device::close,
                  domain::close,
                  poller::close,
                  queue::close,
                  qp::close,
                  region::close));
      Collections.shuffle(closers, new SplittableRandom(seed));
      inParallel(1 + seed % 2, n -> (n == 0 ? closers : closers.reversed()).forEach(Runnable::run));
      closers.forEach(Runnable::run);

      await(load);
      failure(receive, Kind.CLOSED);
      await(region.closed());
    }
  }

  private static void workUntilClosed(
      QueuePair qp, MemoryRegion region, RemoteMemory target, CompletableFuture<Void> busy) {
    while (true) {
      var write = qp.write(region, target);
      var read = qp.read(region, target);
      await(CompletableFuture.allOf(write, read).exceptionally(_ -> null));
      busy.complete(null);
      if (read.isCompletedExceptionally()) {
        failure(read, Kind.CLOSED);
        return;
      }
    }
  }

  @ConformanceTest
  void aShutdownBehindAFullQueueStillDelivers(Fabric fabric) {
    var pair =
        fabric.connect(
            QueuePairOptions.defaults().withSendDepth(1).withBacklogLimit(0),
            QueuePairOptions.defaults());
    byte[] bytes = pattern(1, fabric.scale(3 << 20, 300_000));
    var source = regionOf(fabric.client(), bytes);
    var inbox = fabric.server().allocate(bytes.length);
    var receive = pair.server().recv(inbox);

    pair.client().send(source);
    await(pair.client().shutdown(PATIENCE));

    await(receive);
    assertHolds(inbox, bytes);
    assertThat(pair.client().counters().errors()).isZero();
  }
}
