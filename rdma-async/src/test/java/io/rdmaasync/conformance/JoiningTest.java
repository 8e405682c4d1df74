package io.rdmaasync.conformance;

import static io.rdmaasync.conformance.Await.await;
import static io.rdmaasync.conformance.Await.awaitAll;
import static io.rdmaasync.conformance.Await.until;
import static org.assertj.core.api.Assertions.assertThat;

import io.rdmaasync.ConnectionOptions;
import io.rdmaasync.LocalMemory;
import io.rdmaasync.PollerOptions;
import io.rdmaasync.Received;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ForkJoinPool;
import java.util.concurrent.Future;
import java.util.concurrent.TimeUnit;
import java.util.function.Consumer;

/** A thread that is parked in {@code join()} wakes however the future finishes. */
class JoiningTest {
  @ConformanceTest
  void everyWayToFinishAFutureWakesItsJoiners(Fabric fabric) throws InterruptedException {
    var server = fabric.connect().server();
    List<Consumer<CompletableFuture<Received>>> ways =
        List.of(
            future -> future.cancel(false),
            future -> future.complete(null),
            future -> future.completeExceptionally(new IllegalStateException()),
            future -> future.orTimeout(1, TimeUnit.MILLISECONDS),
            future -> future.completeOnTimeout(null, 1, TimeUnit.MILLISECONDS),
            future -> future.completeAsync(() -> null),
            future -> future.obtrudeValue(null),
            future -> future.obtrudeException(new IllegalStateException()),
            _ -> server.close());
    for (var way : ways) {
      var future = server.recv(LocalMemory.empty());
      var first = parkedIn(future, false);
      var second = parkedIn(future, false);
      way.accept(future);
      assertThat(await(first)).isFalse();
      assertThat(await(second)).isFalse();
    }
  }

  @ConformanceTest
  void joinOutlastsAnInterruptAndKeepsIt(Fabric fabric) throws InterruptedException {
    var pair = fabric.connect();
    var arrival = pair.server().recv(LocalMemory.empty());
    var joiner = parkedIn(arrival, true);
    assertThat(joiner).isNotDone();
    await(pair.client().send(LocalMemory.empty()));
    assertThat(await(joiner)).isTrue();
  }

  @ConformanceTest
  void tasksThatJoinDoNotStarveTheirForkJoinPool(Fabric fabric) {
    var pair = fabric.connect();
    var pool = new ForkJoinPool(2);
    var posted = new ArrayList<CompletableFuture<?>>();
    var tasks = new ArrayList<Future<?>>();
    for (int i = 0; i < 8; i++) {
      var arrival = pair.server().recv(LocalMemory.empty());
      posted.add(arrival);
      tasks.add(pool.submit(() -> arrival.join()));
    }
    until("every task has a worker", () -> pool.getQueuedSubmissionCount() == 0);
    pool.execute(() -> posted.forEach(_ -> pair.client().send(LocalMemory.empty())));
    assertThat(awaitAll(tasks)).hasSize(8).doesNotContainNull();
    pool.shutdown();
  }

  @ConformanceTest
  void aJoinerDoesNotWaitForTheFuturesStages(Fabric fabric) throws InterruptedException {
    var options = PollerOptions.defaults().withCompletionExecutor(Thread::startVirtualThread);
    var defaults = ConnectionOptions.defaults();
    var pair = fabric.connect(fabric.client(), defaults, fabric.open(options), defaults);
    for (boolean cancel : List.of(false, true)) {
      var arrival = pair.server().recv(LocalMemory.empty());
      var joiner = parkedIn(arrival, false);
      var stage = arrival.handle((_, _) -> await(joiner));
      if (cancel) {
        arrival.cancel(false);
      } else {
        await(pair.client().send(LocalMemory.empty()));
      }
      assertThat(await(stage)).isFalse();
    }
  }

  /** Yields, once the join has ended, whether its thread was interrupted. */
  private static CompletableFuture<Boolean> parkedIn(CompletableFuture<?> future, boolean interrupt)
      throws InterruptedException {
    var ended = new CompletableFuture<Boolean>();
    Thread thread =
        Thread.startVirtualThread(
            () -> {
              if (interrupt) {
                Thread.currentThread().interrupt();
              }
              try {
                future.join();
              } catch (RuntimeException e) {
                assertThat(future).isCompletedExceptionally();
              }
              ended.complete(Thread.interrupted());
            });
    while (thread.getState() != Thread.State.WAITING && thread.isAlive()) {
      Thread.sleep(1);
    }
    return ended;
  }
}
