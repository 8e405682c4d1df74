package io.rdmaasync.conformance;

import static io.rdmaasync.Access.REMOTE_ATOMIC;
import static io.rdmaasync.Access.REMOTE_READ;
import static io.rdmaasync.Access.REMOTE_WRITE;
import static io.rdmaasync.conformance.Await.await;
import static io.rdmaasync.conformance.Await.awaitAll;
import static io.rdmaasync.conformance.Await.failure;
import static io.rdmaasync.conformance.Await.inParallel;
import static io.rdmaasync.conformance.Bytes.assertHolds;
import static io.rdmaasync.conformance.Bytes.bytesOf;
import static io.rdmaasync.conformance.Bytes.pattern;
import static io.rdmaasync.conformance.Bytes.regionOf;
import static org.assertj.core.api.Assertions.assertThat;

import io.rdmaasync.DeviceInfo.Feature;
import io.rdmaasync.LocalMemory;
import io.rdmaasync.QueuePairOptions;
import io.rdmaasync.RdmaException;
import io.rdmaasync.RdmaException.Kind;
import io.rdmaasync.Received;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.concurrent.CompletableFuture;
import java.util.function.Function;
import java.util.stream.Stream;

class BackPressureTest {
  @ConformanceTest
  void thousandsOfThreadsShareAShallowQueuePair(Fabric fabric) {
    int workers = fabric.scale(10_000, 1000);
    var pair = fabric.connect(QueuePairOptions.defaults().withSendDepth(16));
    var source = regionOf(fabric.client(), pattern(1, 8 * workers));
    var target = fabric.server().allocate(8L * workers, REMOTE_WRITE);
    inParallel(
        workers,
        i -> pair.client().write(source.slice(8L * i, 8), target.slice(8L * i, 8).remote()).join());
    pair.flush();
    assertHolds(target, pattern(1, 8 * workers));
  }

  @ConformanceTest
  void pastTheBacklogLimitAReceiveFailsAloneAsOverloaded(Fabric fabric) {
    var pair = fabric.connect(QueuePairOptions.defaults().withReceiveDepth(2).withBacklogLimit(3));
    var inbox = fabric.server().allocate(8);
    var taken = Stream.generate(() -> pair.server().recv(inbox)).limit(5).toList();
    assertThat(pair.server().counters().receivesInFlight()).isEqualTo(2);
    assertThat(pair.server().counters().backlog()).isEqualTo(3);

    RdmaException overloaded = failure(pair.server().recv(inbox), Kind.OVERLOADED);
    assertThat(overloaded.mayHaveTakenEffect()).isFalse();
    assertThat(overloaded).hasMessageContainingAll("the receive queue is full", "BacklogLimit");

    for (var receive : taken) {
      await(pair.client().send(LocalMemory.empty()));
      await(receive);
    }
    await(inbox.idle());
  }

  @ConformanceTest
  void pastTheBacklogLimitAWriteFailsAloneAsOverloaded(Fabric fabric) {
    var pair = fabric.connect(QueuePairOptions.defaults().withSendDepth(2).withBacklogLimit(3));
    var source = regionOf(fabric.client(), pattern(1, 6));
    var target = fabric.server().allocate(6, REMOTE_WRITE);
    Function<Integer, CompletableFuture<Void>> write =
        i -> pair.client().write(source.slice(i, 1), target.slice(i, 1).remote());
    // No completion is taken while the poller runs this.
    var writes =
        await(Pollers.onPoller(pair, () -> Stream.of(0, 1, 2, 3, 4, 5).map(write).toList()));

    awaitAll(writes.subList(0, 5));
    RdmaException overloaded = failure(writes.getLast(), Kind.OVERLOADED);
    assertThat(overloaded).hasMessageContaining("the send queue is full");
    pair.flush();
    assertHolds(target, Arrays.copyOf(bytesOf(source.slice(0, 5)), 6));
  }

  @ConformanceTest
  void theResultsOfManyMixedOperationsStillMatchTheirRequests(Fabric fabric) {
    int rounds = fabric.scale(1000, 5);
    int width = 250;
    boolean full = fabric.supports(Feature.IMMEDIATE_DATA) && fabric.supports(Feature.ATOMICS);
    var pair = fabric.connect();
    var qp = pair.client();
    var source = fabric.client().allocate(width);
    var inbox = fabric.server().allocate(width);
    var counter = fabric.server().allocate(8, REMOTE_ATOMIC, REMOTE_READ).remote();
    var sink = fabric.server().allocate(width, REMOTE_WRITE).remote();
    var receives = new ArrayList<CompletableFuture<Received>>();
    var adds = new ArrayList<CompletableFuture<Long>>();

    for (int round = 0; round < rounds; round++) {
      var sends = new ArrayList<CompletableFuture<?>>();
      for (int i = 0; i < width; i++) {
        receives.add(pair.server().recv(inbox));
      }
      for (int i = 0; i < width; i++) {
        var message = source.slice(0, i);
        sends.add(full ? qp.sendWithImmediate(message, round * width + i) : qp.send(message));
        if (full) {
          adds.add(qp.fetchAndAdd(counter, 1));
        }
        sends.add(qp.write(message, sink));
      }
      awaitAll(sends);
      await(receives.getLast());
    }

    for (int n = 0; n < rounds * width; n++) {
      Received received = receives.get(n).join();
      if (received.length() != n % width
          || (full && (received.immediate().orElseThrow() != n || adds.get(n).join() != n))) {
        throw new AssertionError("operation " + n + " has another's result: " + received);
      }
    }
  }
}
