package io.rdmaasync.internal.verbs;

import static org.assertj.core.api.Assertions.assertThat;

import io.rdmaasync.Access;
import io.rdmaasync.ChannelOptions;
import io.rdmaasync.Device;
import io.rdmaasync.DeviceOptions;
import io.rdmaasync.LocalMemory;
import io.rdmaasync.PollerOptions;
import io.rdmaasync.QueuePairOptions;
import io.rdmaasync.conformance.Await;
import io.rdmaasync.conformance.JoinRace;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.function.Supplier;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Waiters that poll a card with a round trip, whose driver takes no lock and arms late. */
@Tag("standin")
class WaiterPollingTest {
  private static final int MANY = 128;

  @RegisterExtension final StandIn standIn = new StandIn();

  @BeforeEach
  void delayCompletions() {
    standIn.tell("set round_trip_ns 2000");
  }

  @ParameterizedTest
  @CsvSource({"true, 0, 0", "true, 1, 0", "true, 1, 3", "false, 1, 3"})
  void noResultIsLostBetweenWaitersAndThePoller(boolean waiters, int lateArming, int spareEvents) {
    standIn.tell("set late_arming " + lateArming, "set spare_events " + spareEvents);
    new JoinRace(StandIn.pair(open(waiters)), 20_000).run();
    for (int i = 0; i < 10; i++) {
      Device device = open(waiters);
      var pair = StandIn.pair(device);
      new JoinRace(pair, 500).runUntilClosedBy(i % 2 == 0 ? device::close : device.poller()::close);
    }
  }

  @Test
  void manyWorkersShareDoorbellsAndKeepEachWorkersOrder() {
    var pair = StandIn.pair(open(true));
    var counters = pair.server().domain().allocate(8L * MANY, Access.REMOTE_ATOMIC);
    Await.until(
        "most operations have shared a doorbell",
        () -> {
          counters.segment().fill((byte) 0);
          long before = standIn.get("doorbells", pair.client());
          Await.inParallel(
              MANY,
              worker -> {
                var counter = counters.remote().slice(8L * worker, 8);
                for (long i = 0; i < 400; i += 2) {
                  var first = pair.client().fetchAndAdd(counter, 1);
                  assertThat(pair.client().fetchAndAdd(counter, 1).join()).isEqualTo(i + 1);
                  assertThat(first.resultNow()).isEqualTo(i);
                }
              });
          return standIn.get("doorbells", pair.client()) - before < MANY * 400 / 2;
        });
  }

  @Test
  void anOperationThatNobodyJoinsIsPostedThoughEveryWorkerLeaves() {
    var pair = StandIn.pair(open(true));
    var target = pair.server().domain().allocate(8, Access.REMOTE_WRITE).remote();
    for (int round = 0; round < 20; round++) {
      var last = new ConcurrentLinkedQueue<CompletableFuture<Void>>();
      Await.inParallel(
          MANY,
          _ -> {
            for (int i = 0; i < 200; i++) {
              pair.client().write(LocalMemory.empty(), target).join();
            }
            last.add(pair.client().write(LocalMemory.empty(), target));
          });
      Await.until("all have finished", () -> last.stream().allMatch(CompletableFuture::isDone));
      assertThat(last).hasSize(MANY).noneMatch(CompletableFuture::isCompletedExceptionally);
    }
  }

  @Test
  void aThreadThatJoinsItsOwnStageRunsIt() {
    var pair = StandIn.pair(open(true));
    assertThat(
            comesToRunInJoin(
                () -> {
                  var arrival = pair.server().recv(LocalMemory.empty());
                  return new Pending(arrival, () -> pair.client().send(LocalMemory.empty()));
                },
                Integer.MAX_VALUE))
        .isTrue();
  }

  @Test
  void soDoesOneThatWaitsOnAMessageChannel() {
    var pair =
        StandIn.pair(
            open(true), QueuePairOptions.defaults().withMessageChannel(ChannelOptions.defaults()));
    assertThat(
            comesToRunInJoin(
                () ->
                    new Pending(
                        pair.server().channel().recv(),
                        () -> pair.client().channel().send(new byte[8])),
                Integer.MAX_VALUE))
        .isTrue();
  }

  @Test
  void soDoesOneThatWaitsOnASharedQueueWithAPollerOfItsOwn() {
    Device device = open(true);
    var shared = device.createSharedReceiveQueue(4, 1);
    var queue = device.createPoller(PollerOptions.defaults()).createCompletionQueue(1024);
    var options =
        QueuePairOptions.defaults().withSharedReceiveQueue(shared).withCompletionQueue(queue);
    var pair = StandIn.join(device.createQueuePair(), device.createQueuePair(options));
    assertThat(
            comesToRunInJoin(
                () ->
                    new Pending(
                        shared.recv(LocalMemory.empty()),
                        () -> pair.client().send(LocalMemory.empty())),
                Integer.MAX_VALUE))
        .isTrue();
  }

  @Test
  void theOptionLeavesAllPollingToThePoller() {
    var pair = StandIn.pair(open(false));
    assertThat(
            comesToRunInJoin(
                () ->
                    new Pending(
                        pair.server().recv(LocalMemory.empty()),
                        () -> pair.client().send(LocalMemory.empty())),
                5_000))
        .isFalse();
  }

  /** A receive that cannot finish before its sender is run. */
  private record Pending(CompletableFuture<?> arrival, Supplier<CompletableFuture<Void>> sender) {}

  /** Returns whether, within so many tries, a waiter polled for its result and ran its stage. */
  private static boolean comesToRunInJoin(Supplier<Pending> next, int tries) {
    long end = System.nanoTime() + Await.PATIENCE.toNanos();
    for (int i = 0; i < tries && System.nanoTime() - end < 0; i++) {
      Pending pending = next.get();
      var ranByWaiter = pending.arrival().thenApply(_ -> isInWaitersStages());
      var sent = pending.sender().get();
      boolean found = ranByWaiter.join();
      sent.join();
      if (found) {
        return true;
      }
    }
    return false;
  }

  /** The thread alone would not tell, as any joiner of a CompletableFuture may run a stage. */
  private static boolean isInWaitersStages() {
    return !Thread.currentThread().getName().startsWith("rdma-cq-poller")
        && StackWalker.getInstance()
            .walk(frames -> frames.anyMatch(frame -> frame.getMethodName().equals("runStages")));
  }

  private Device open(boolean waiterPolling) {
    var poller = PollerOptions.defaults().withWaiterPolling(waiterPolling);
    return standIn.open(DeviceOptions.defaults().withPoller(poller));
  }
}
