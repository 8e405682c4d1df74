package io.rdmaasync.conformance;

import static io.rdmaasync.Access.REMOTE_WRITE;
import static io.rdmaasync.conformance.Await.await;
import static io.rdmaasync.conformance.Await.awaitAll;
import static io.rdmaasync.conformance.Await.failure;
import static io.rdmaasync.conformance.Await.until;
import static io.rdmaasync.conformance.Refusals.assertThrowsKind;
import static org.assertj.core.api.Assertions.assertThat;

import io.rdmaasync.Counters;
import io.rdmaasync.CqPoller;
import io.rdmaasync.Device;
import io.rdmaasync.LocalMemory;
import io.rdmaasync.QueuePair;
import io.rdmaasync.QueuePairOptions;
import io.rdmaasync.RdmaException.Kind;
import io.rdmaasync.conformance.Fabric.Pair;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Semaphore;
import java.util.function.Supplier;
import java.util.stream.Stream;

class CompletionQueueTest {
  private static long inFlight(Counters counters) {
    return counters.sendsInFlight() + counters.receivesInFlight();
  }

  /** One end's send poller and receive poller. */
  private record End(CqPoller sends, CqPoller receives) {
    static End of(Device device) {
      return new End(device.createPoller(), device.createPoller());
    }

    QueuePairOptions options() {
      return QueuePairOptions.defaults()
          .withSendCompletionQueue(sends.createCompletionQueue(512))
          .withReceiveCompletionQueue(receives.createCompletionQueue(512));
    }
  }

  @ConformanceTest
  void eachCompletionGoesToTheQueueThatWasNamedForIt(Fabric fabric) {
    var client = End.of(fabric.client());
    var server = End.of(fabric.server());
    var pair = fabric.connect(client.options(), server.options());
    exchange(pair.client(), client, () -> pair.server().recv(LocalMemory.empty()), server, 3);
    exchange(pair.server(), server, () -> pair.client().recv(LocalMemory.empty()), client, 5);
    assertThat(fabric.client().poller().counters().operations()).isZero();
    assertThat(fabric.server().poller().counters().operations()).isZero();
  }

  @ConformanceTest
  void sharedReceivesGoToTheReceiveCompletionQueueOnBothEnds(Fabric fabric) {
    if (Refusals.lacksSharedQueues(fabric)) {
      return;
    }
    var clientsShared = fabric.client().createSharedReceiveQueue(16);
    var serversShared = fabric.server().createSharedReceiveQueue(16);
    var client = End.of(fabric.client());
    var server = End.of(fabric.server());
    var pair =
        fabric.connect(
            client.options().withSharedReceiveQueue(clientsShared),
            server.options().withSharedReceiveQueue(serversShared));
    exchange(pair.client(), client, () -> serversShared.recv(LocalMemory.empty()), server, 3);
    exchange(pair.server(), server, () -> clientsShared.recv(LocalMemory.empty()), client, 5);
  }

  private static void exchange(
      QueuePair qp, End from, Supplier<CompletableFuture<?>> recv, End to, int count) {
    var pollers = List.of(from.sends(), from.receives(), to.sends(), to.receives());
    var before = pollers.stream().map(poller -> poller.counters().operations()).toList();
    for (int i = 0; i < count; i++) {
      awaitAll(List.of(recv.get(), qp.send(LocalMemory.empty())));
    }
    var expected =
        List.of(before.get(0) + count, before.get(1), before.get(2), before.get(3) + count);
    until(
        "the pollers have counted " + expected,
        () -> pollers.stream().map(each -> each.counters().operations()).toList().equals(expected));
  }

  @ConformanceTest
  void aQueuePairReservesItsRoomAndGivesItBack(Fabric fabric) {
    var queue = fabric.client().poller().createCompletionQueue(64);
    int capacity = queue.capacity();
    assertThat(capacity).isGreaterThanOrEqualTo(64);
    var options = QueuePairOptions.defaults().withCompletionQueue(queue);
    var half = options.withSendDepth(capacity / 2).withReceiveDepth(capacity / 4);

    var qp = fabric.connect(half, QueuePairOptions.defaults()).client();
    assertThrowsKind(Kind.RESOURCES, () -> fabric.client().createQueuePair(half));
    // The refusal has reserved nothing, so what is left can still be had.
    var rest = options.withSendDepth(capacity / 8).withReceiveDepth(capacity / 8);
    var second = fabric.client().createQueuePair(rest);

    qp.close();
    second.close();
    await(qp.closed());
    await(second.closed());
    fabric.client().createQueuePair(half.withReceiveDepth(capacity / 2)).close();
  }

  @ConformanceTest
  void aSmallQueueDoesNotOverrunWhileItsPollerIsHeld(Fabric fabric) {
    var poller = fabric.client().createPoller();
    var queue = poller.createCompletionQueue(32);
    var small =
        QueuePairOptions.defaults().withSendDepth(4).withReceiveDepth(4).withCompletionQueue(queue);
    var pairs =
        Stream.generate(() -> fabric.connect(small, QueuePairOptions.defaults())).limit(4).toList();
    var source = fabric.client().allocate(8);
    var target = fabric.server().allocate(8, REMOTE_WRITE).remote();
    var release = new Semaphore(0);
    var held = new CompletableFuture<Void>();
    Pollers.onPoller(
        pairs.getFirst(),
        () -> {
          held.complete(null);
          release.acquireUninterruptibly();
          return null;
        });
    await(held);

    var writes = new ArrayList<CompletableFuture<Void>>();
    try {
      for (int i = 0; i < 200; i++) {
        writes.add(pairs.get(i % 4).client().write(source, target));
      }
      pairs.forEach(pair -> assertThat(inFlight(pair.client().counters())).isLessThanOrEqualTo(4));
    } finally {
      release.release();
    }
    awaitAll(writes);
  }

  @ConformanceTest
  void theDeviceAddsDefaultQueuesAsNeeded(Fabric fabric) {
    var limits = fabric.client().info().limits();
    var deep = QueuePairOptions.defaults().withSendDepth(Math.min(limits.queueDepth(), 8192));
    var pairs =
        Stream.generate(() -> fabric.connect(deep, QueuePairOptions.defaults())).limit(5).toList();
    assertThat(pairs).allSatisfy(Pair::flush);
  }

  @ConformanceTest
  void closingAPollerClosesOnlyItsQueuePairs(Fabric fabric) {
    var poller = fabric.client().createPoller();
    var options = QueuePairOptions.defaults();
    var closing =
        fabric.connect(options.withCompletionQueue(poller.createCompletionQueue(1024)), options);
    var staying = fabric.connect();
    Thread thread = await(Pollers.onPoller(closing, Thread::currentThread));
    var receive = closing.client().recv(LocalMemory.empty());

    poller.close();

    failure(receive, Kind.CLOSED);
    until("the poller's thread has ended", () -> !thread.isAlive());
    assertThrowsKind(Kind.CLOSED, () -> poller.createCompletionQueue(16));
    staying.flush();
  }
}
