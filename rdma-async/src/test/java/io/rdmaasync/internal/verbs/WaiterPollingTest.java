package io.rdmaasync.internal.verbs;

import static org.assertj.core.api.Assertions.assertThat;

import io.rdmaasync.Access;
import io.rdmaasync.Device;
import io.rdmaasync.DeviceOptions;
import io.rdmaasync.LocalMemory;
import io.rdmaasync.PollerOptions;
import io.rdmaasync.conformance.Await;
import io.rdmaasync.conformance.JoinRace;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentLinkedQueue;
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
    int each = 4000;

    Await.inParallel(
        MANY,
        worker -> {
          var counter = counters.remote().slice(8L * worker, 8);
          for (long i = 0; i < each; i += 2) {
            var first = pair.client().fetchAndAdd(counter, 1);
            assertThat(pair.client().fetchAndAdd(counter, 1).join()).isEqualTo(i + 1);
            assertThat(first.resultNow()).isEqualTo(i);
          }
        });

    // Nearly all share one on an idle machine. On a busy one the workers often have to park.
    assertThat(standIn.get("doorbells", pair.client())).isLessThan(9L * MANY * each / 10);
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

  private Device open(boolean waiterPolling) {
    var poller = PollerOptions.defaults().withWaiterPolling(waiterPolling);
    return standIn.open(DeviceOptions.defaults().withPoller(poller));
  }
}
