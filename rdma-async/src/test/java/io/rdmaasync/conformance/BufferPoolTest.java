package io.rdmaasync.conformance;

import static io.rdmaasync.Access.REMOTE_READ;
import static io.rdmaasync.conformance.Await.await;
import static io.rdmaasync.conformance.Await.awaitAll;
import static io.rdmaasync.conformance.Await.failure;
import static io.rdmaasync.conformance.Await.inParallel;
import static io.rdmaasync.conformance.Await.jitter;
import static io.rdmaasync.conformance.Await.staysPending;
import static io.rdmaasync.conformance.Await.thrown;
import static io.rdmaasync.conformance.Await.until;
import static io.rdmaasync.conformance.Bytes.assertHolds;
import static io.rdmaasync.conformance.Bytes.fill;
import static io.rdmaasync.conformance.Bytes.pattern;
import static io.rdmaasync.conformance.Bytes.regionOf;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;
import static org.assertj.core.api.Assertions.assertThatIllegalStateException;
import static org.assertj.core.api.Assertions.assertThatIndexOutOfBoundsException;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.rdmaasync.BufferPool;
import io.rdmaasync.BufferPool.Lease;
import io.rdmaasync.Device;
import io.rdmaasync.LocalMemory;
import io.rdmaasync.PoolOptions;
import io.rdmaasync.RdmaException.Kind;
import java.util.List;
import java.util.SplittableRandom;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import java.util.function.Consumer;
import java.util.stream.Stream;

class BufferPoolTest {
  private static BufferPool pool(Device device, long budget) {
    return device.createPool(
        PoolOptions.defaults().withBudgetBytes(budget).withSizeClasses(256, 4096));
  }

  @ConformanceTest
  void leasesCarryDataAndCostTheirSizeClass(Fabric fabric) {
    var pair = fabric.connect();
    var pool = pool(fabric.client(), 8192);
    try (Lease source = await(pool.acquire(300));
        Lease target = await(pool(fabric.server(), 4096).acquire(300))) {
      assertThat(source.length()).isEqualTo(300);
      assertThat(pool.availableBytes()).isEqualTo(8192 - 512);
      assertThatIllegalStateException()
          .isThrownBy(source.slice(0, 8)::remote)
          .withMessageContainingAll("a pool's memory", "allocate a region");
      assertThatIndexOutOfBoundsException().isThrownBy(() -> source.slice(0, 301));
      var receive = pair.server().recv(target);
      await(pair.client().send(fill(source, pattern(1, 300))));
      await(receive);
      assertHolds(target, pattern(1, 300));
    }
    until("the lease is back", () -> pool.availableBytes() == 8192);
    assertThatIllegalArgumentException()
        .isThrownBy(() -> pool.acquire(4097))
        .withMessageContaining("4096");
  }

  @ConformanceTest
  void aLeaseStartsAsZerosWhetherOrNotItHadToWait(Fabric fabric) {
    var pool = pool(fabric.client(), 4096);
    fill(await(pool.acquire(4096)), pattern(1, 4096)).close();
    Lease atOnce = await(pool.acquire(3000));
    assertHolds(atOnce, new byte[3000]);

    var waiting = pool.acquire(4096);
    fill(atOnce, pattern(2, 3000)).close();
    assertHolds(await(waiting), new byte[4096]);
  }

  @ConformanceTest
  void clearingCanBeTurnedOff(Fabric fabric) {
    var options = PoolOptions.defaults().withBudgetBytes(4096).withClearing(false);
    var pool = fabric.client().createPool(options);
    fill(await(pool.acquire(4096)), pattern(1, 4096)).close();
    assertHolds(await(pool.acquire(4096)), pattern(1, 4096));
  }

  @ConformanceTest
  void aClosedLeaseAndItsSlicesShowNoBytes(Fabric fabric) {
    var pair = fabric.connect();
    Lease lease = await(pool(fabric.client(), 4096).acquire(4096));
    var part = lease.slice(8, 100).slice(8, 8);
    lease.close();
    for (var stale : List.of(lease, part)) {
      assertThatIllegalStateException().isThrownBy(stale::segment).withMessageContaining("closed");
      assertThatIllegalStateException().isThrownBy(() -> stale.slice(0, 1));
      assertThatIllegalStateException().isThrownBy(stale::remote);
      failure(pair.client().send(stale), Kind.CLOSED);
    }
  }

  @ConformanceTest
  void noPeerGetsAKeyThatCouldOutlastALease(Fabric fabric) {
    try (Lease lease = await(pool(fabric.client(), 4096).acquire(64))) {
      assertThatIllegalArgumentException()
          .isThrownBy(() -> fabric.client().register(lease.segment(), REMOTE_READ))
          .withMessageContaining("a pool's memory");
      assertThatIllegalArgumentException()
          .isThrownBy(() -> fabric.server().register(lease.segment().asByteBuffer(), REMOTE_READ));
      fabric.server().register(lease.segment()).close();
    }
  }

  @ConformanceTest
  void allClassesDrawOnOneBudgetAndWaitersAreServedInOrder(Fabric fabric) {
    var pool = pool(fabric.client(), 4096);
    var small = awaitAll(Stream.generate(() -> pool.acquire(1)).limit(16).toList());
    var large = pool.acquire(4096);
    var later = pool.acquire(1);
    small.subList(1, 16).forEach(Lease::close);
    staysPending(later);
    assertThat(large).isNotDone();

    small.getFirst().close();
    await(large).close();
    assertThat(await(later).length()).isOne();
  }

  @ConformanceTest
  void aWaiterThatGivesUpLeaksNothingAndHoldsUpNobody(Fabric fabric) {
    var pool = pool(fabric.client(), 4096);
    Lease half = await(pool.acquire(2048));
    var timedOut = pool.acquire(4096);
    var cancelled = pool.acquire(4096);
    var behind = pool.acquire(2048);
    assertThat(thrown(timedOut.orTimeout(10, TimeUnit.MILLISECONDS)))
        .isInstanceOf(TimeoutException.class);
    cancelled.cancel(false);
    await(behind).close();
    half.close();
    half.close();
    until("all is back", () -> pool.availableBytes() == 4096);
  }

  /** Returns the ways to stop waiting that leave the future itself pending. */
  private static List<Consumer<CompletableFuture<Lease>>> waysToLeave() {
    return List.of(
        future ->
            assertThatThrownBy(() -> future.get(1, TimeUnit.MILLISECONDS))
                .isInstanceOf(TimeoutException.class),
        future -> {
          Thread.currentThread().interrupt();
          assertThatThrownBy(future::get).isInstanceOf(InterruptedException.class);
        },
        future -> future.thenApply(Lease::length).cancel(false),
        future -> thrown(future.thenApply(Lease::length).orTimeout(1, TimeUnit.MILLISECONDS)));
  }

  @ConformanceTest
  void afterAWaitThatEndedEarlyTheLeaseGoesToANewCallOrToTheNextWait(Fabric fabric) {
    var pool = pool(fabric.client(), 4096);
    for (var leave : waysToLeave()) {
      Lease all = await(pool.acquire(4096));
      var left = pool.acquire(4096);
      leave.accept(left);
      all.close();
      assertThat(pool.availableBytes()).isEqualTo(4096);

      Lease ofTheNewCall = await(pool.acquire(4096));
      var later = pool.acquire(4096);
      var again = left.thenApply(lease -> lease);
      ofTheNewCall.close();
      await(again).close();
      await(later).close();
    }
    assertThat(pool.availableBytes()).isEqualTo(4096);
  }

  @ConformanceTest
  void aFutureThatWasLeftFailsWhenItIsAwaitedAfterThePoolHasClosed(Fabric fabric) {
    var pool = pool(fabric.client(), 4096);
    await(pool.acquire(4096));
    var left = pool.acquire(1);
    waysToLeave().getFirst().accept(left);
    pool.close();
    failure(left, Kind.CLOSED);
  }

  @ConformanceTest
  void briefWaitsThatRaceWithReturnsLeakNoLease(Fabric fabric) {
    var pool = pool(fabric.client(), 4096);
    inParallel(
        4,
        worker -> {
          var random = new SplittableRandom(worker);
          for (int i = fabric.scale(1000, 50); i > 0; i--) {
            try (Lease _ = pool.acquire(4096).get(random.nextInt(100), TimeUnit.MICROSECONDS)) {
              jitter();
            } catch (TimeoutException e) {
              // The next round makes a new call.
            } catch (InterruptedException | ExecutionException e) {
              throw new AssertionError(e);
            }
          }
        });
    assertThat(pool.availableBytes()).isEqualTo(4096);
  }

  @ConformanceTest
  void racingWorkersNeverShareABufferOrLeakOne(Fabric fabric) {
    var pool = pool(fabric.client(), 8192);
    inParallel(
        8,
        worker -> {
          var random = new SplittableRandom(worker);
          for (int i = fabric.scale(1000, 50); i > 0; i--) {
            int length = random.nextInt(1, 4097);
            var acquiring = pool.acquire(length);
            jitter();
            if (random.nextBoolean() && acquiring.cancel(false)) {
              continue;
            }
            try (Lease lease = fill(await(acquiring), pattern(worker, length))) {
              jitter();
              assertHolds(lease, pattern(worker, length));
            }
          }
        });
    until("all is back", () -> pool.availableBytes() == 8192);
  }

  @ConformanceTest
  void aTimedOutOperationKeepsItsLeaseUntilItLands(Fabric fabric) {
    var pair = fabric.connect();
    var pool = pool(fabric.client(), 4096);
    var source = regionOf(fabric.server(), pattern(1, 1024), REMOTE_READ);
    Lease doomed = await(pool.acquire(1024));
    CompletableFuture<?> late;
    Runnable letItLand;
    // On an iWARP card a read cannot fill a lease.
    if (!(fabric.isCard() && fabric.client().info().isIwarp())) {
      // The read waits on the device, behind a send that has no receive yet.
      pair.client().send(LocalMemory.empty());
      late = pair.client().read(doomed, source.remote());
      letItLand = () -> pair.server().recv(LocalMemory.empty());
    } else {
      pair.flush();
      late = pair.client().recv(doomed);
      letItLand = () -> pair.server().send(source);
    }
    assertThat(thrown(late.orTimeout(20, TimeUnit.MILLISECONDS)))
        .isInstanceOf(TimeoutException.class);
    doomed.close();
    failure(pair.client().send(doomed), Kind.CLOSED);

    var others = awaitAll(Stream.generate(() -> pool.acquire(1024)).limit(3).toList());
    others.forEach(lease -> fill(lease, pattern(2, 1024)));
    var last = pool.acquire(1024);
    staysPending(last);
    letItLand.run();

    assertHolds(await(last), new byte[1024]);
    others.forEach(lease -> assertHolds(lease, pattern(2, 1024)));
  }

  @ConformanceTest
  void closingThePoolFailsWaitersAndLaterOperations(Fabric fabric) {
    var pair = fabric.connect();
    var pool = pool(fabric.client(), 4096);
    Lease lease = await(pool.acquire(4096));
    var waiting = pool.acquire(1);
    pool.close();
    failure(waiting, Kind.CLOSED);
    failure(pool.acquire(1), Kind.CLOSED);
    failure(pair.client().send(lease), Kind.CLOSED);
    lease.close();
  }
}
