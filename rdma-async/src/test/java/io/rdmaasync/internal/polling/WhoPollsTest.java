package io.rdmaasync.internal.polling;

import static io.rdmaasync.internal.polling.WhoPolls.LONG_TICK_NANOS;
import static io.rdmaasync.internal.polling.WhoPolls.PATIENCE_NANOS;
import static io.rdmaasync.internal.polling.WhoPolls.TICK_NANOS;
import static io.rdmaasync.internal.polling.WhoPolls.TIME_SLICE_NANOS;
import static io.rdmaasync.internal.polling.WhoPolls.WAKE_UP_NANOS;
import static org.assertj.core.api.Assertions.assertThat;

import io.rdmaasync.PollerOptions.Idle;
import io.rdmaasync.conformance.Await;
import io.rdmaasync.internal.polling.WhoPolls.Waiters;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.Test;

/** Every transition of the state machine, on one thread at a time and with a clock of its own. */
class WhoPollsTest {
  private final FakeQueues queues = new FakeQueues();
  private final WhoPolls who = new WhoPolls(queues, Waiters.POLL, queues);

  /** Leaves the poller standing by, for a loop that is still there. */
  private void standByForALoop() {
    assertThat(who.enter(queues, queues.now)).isTrue();
    assertThat(who.beginStandby()).isTrue();
  }

  /** Leaves the poller standing by, for a thread that has just left with its result. */
  private void standByForAThread() {
    standByForAThread(1);
  }

  private void standByForAThread(int results) {
    WhoPolls.Awaited once =
        new WhoPolls.Awaited() {
          @Override
          public boolean hasResult() {
            return who.isStandingBy() || who.beginStandby();
          }
        };
    who.await(queues, once, Long.MAX_VALUE);
    assertThat(who.isStandingBy()).isTrue();
    for (int i = 0; i < results; i++) {
      assertThat(queues.awaitQuickResult(who)).isTrue();
    }
  }

  @Test
  void aWorkingPollerKeepsTheLockUntilAWaiterComes() {
    assertThat(who.beginStandby()).isFalse();
    long start = queues.now;

    assertThat(queues.awaitQuickResult(who)).isFalse();

    assertThat(queues.polls).isZero();
    assertThat(queues.now - start).isBetween(WAKE_UP_NANOS, 2 * WAKE_UP_NANOS);
  }

  @Test
  void aWaiterPollsWhileThePollerSleepsAndDoesNotWakeIt() {
    who.release();

    assertThat(queues.awaitQuickResult(who)).isTrue();
    assertThat(queues.await(who, () -> 0, Long.MAX_VALUE)).isFalse();

    assertThat(queues.wakeUps).isZero();
    assertThat(who.resume()).isTrue();
  }

  @Test
  void theLastWaiterToGiveUpRecallsThePoller() {
    standByForAThread();
    long start = queues.now;

    assertThat(queues.await(who, () -> 0, Long.MAX_VALUE)).isFalse();

    assertThat(queues.now - start).isBetween(PATIENCE_NANOS, PATIENCE_NANOS + WAKE_UP_NANOS);
    assertThat(queues.wakeUps).isOne();
    assertThat(who.nextTick()).isZero();
  }

  @Test
  void aWaiterThatGivesUpLeavesThePollingToALoopUntilThatLeavesToo() {
    standByForALoop();
    queues.await(who, () -> 0, Long.MAX_VALUE);
    assertThat(queues.wakeUps).isZero();

    who.leave(queues);

    assertThat(queues.wakeUps).isOne();
  }

  @Test
  void aWaitKeepsToItsOwnLimit() {
    standByForAThread();
    long start = queues.now;
    queues.await(who, () -> 0, 20_000);
    assertThat(queues.now - start).isBetween(20_000L, 30_000L);
  }

  @Test
  void aResultWithStagesPassesTheLockStraightToThePoller() {
    standByForALoop();
    queues.nextPoll = () -> Lane.NEEDS_POLLER;

    who.step(queues, null, queues.now, queues.now);
    who.step(queues, null, queues.now, queues.now);

    assertThat(queues.polls).isOne();
    assertThat(queues.wakeUps).isOne();
    assertThat(who.nextTick()).isZero();
  }

  @Test
  void soDoesWhateverAWaitersPollThrows() {
    standByForAThread();

    queues.await(
        who,
        () -> {
          throw new StackOverflowError();
        },
        Long.MAX_VALUE);

    assertThat(queues.wakeUps).isOne();
    assertThat(who.resume()).isTrue();
  }

  @Test
  void aRecallDuringAPollWaitsForItsEndAndWakesThePollerOnce() {
    standByForALoop();
    queues.nextPoll =
        () -> {
          who.recall();
          assertThat(who.resume()).isFalse();
          return queues.wakeUps;
        };

    who.step(queues, null, queues.now, queues.now);

    assertThat(queues.wakeUps).isOne();
    assertThat(who.resume()).isTrue();
  }

  @Test
  void thePollerResumesATickAfterTheLastWaiterHasJustLeft() {
    standByForAThread();
    assertThat(who.nextTick()).isEqualTo(TICK_NANOS);

    queues.now += TICK_NANOS;

    assertThat(who.nextTick()).isZero();
  }

  @Test
  void itResumesWithinALongTickThoughAWaiterIsStuck() {
    standByForALoop();
    queues.now += TICK_NANOS;
    assertThat(who.nextTick()).isEqualTo(TICK_NANOS);

    queues.now += LONG_TICK_NANOS - TICK_NANOS;

    assertThat(who.nextTick()).isZero();
  }

  @Test
  void ticksGrowWhileWaitersKeepPolling() {
    standByForAThread(3000);
    assertThat(who.nextTick()).isEqualTo(LONG_TICK_NANOS);
  }

  @Test
  void standbysThatServeNobodyTakeASmallShareOfTheTime() {
    long start = queues.now;
    long standing = 0;
    assertThat(who.enter(queues, queues.now)).isTrue();
    while (queues.now - start < 10_000_000_000L) {
      for (long tick = who.beginStandby() ? who.nextTick() : 0; tick > 0; tick = who.nextTick()) {
        queues.now += tick;
        standing += tick;
      }
      assertThat(who.resume()).isTrue();
      queues.now += 100_000;
    }
    assertThat((double) standing / (queues.now - start)).isBetween(0.005, 0.02);
  }

  @Test
  void standbysThatServeManyGoOnBeingGranted() {
    for (int i = 0; i < 100; i++) {
      standByForAThread(100);
      queues.now += TICK_NANOS;
      assertThat(who.nextTick()).isZero();
      assertThat(who.resume()).isTrue();
    }
  }

  @Test
  void shortWaitsThatNeverPayMostlyParkAtOnce() {
    who.release();
    long start = queues.now;
    for (int i = 0; i < 10_000; i++) {
      queues.await(who, () -> 0, 50_000);
      queues.now += 50_000;
    }
    assertThat(queues.polls * 1_000.0 / (queues.now - start)).isBetween(0.005, 0.02);
  }

  @Test
  void aLoopMaySpinInVainOnlyForAboutAsLongAsItWorks() {
    who.release();
    assertThat(spinsOfALoop(/* busyNanos= */ 2 * PATIENCE_NANOS)).isEqualTo(1000);
    assertThat(spinsOfALoop(/* busyNanos= */ PATIENCE_NANOS / 100)).isLessThan(50);
  }

  /** Returns after how many of 1,000 transfers a loop polls, when no poll finds anything. */
  private int spinsOfALoop(long busyNanos) {
    int spins = 0;
    for (int i = 0; i < 1000; i++) {
      boolean entered = who.enter(queues, queues.now);
      queues.now += busyNanos;
      if (entered) {
        spins++;
        long since = queues.now;
        who.noteBusy(queues, busyNanos, since);
        while (who.step(queues, null, since, queues.now)) {
          queues.now += 10_000;
        }
        who.leave(queues);
      }
      queues.now += PATIENCE_NANOS;
    }
    return spins;
  }

  @Test
  void aCoreIsOfferedOnlyWhileItComesBackSoon() {
    assertThat(offersThatTake(LONG_TICK_NANOS / 2)).isEqualTo(1000);
    assertThat(offersThatTake(3 * LONG_TICK_NANOS)).isLessThan(5);
  }

  @Test
  void onlyALoneWaiterOffersItsCore() {
    standByForALoop();
    assertThat(offersInAStep()).isTrue();

    who.enter(queues, queues.now);
    assertThat(offersInAStep()).isFalse();
  }

  /** In a loop's step only an offer reads the clock, which moves it on beyond the poll's time. */
  private boolean offersInAStep() {
    long start = queues.now;
    who.step(queues, null, start - WAKE_UP_NANOS, start);
    return queues.now - start > 1_000;
  }

  @Test
  void anIdlePollerWhoseCoreIsWantedSoonSleeps() {
    assertThat(spinsOfAPoller(/* offerNanos= */ 500)).isEqualTo(1000);
    assertThat(spinsOfAPoller(/* offerNanos= */ 20_000)).isLessThan(50);
  }

  /** Returns how many of 1,000 spins are begun, when each finds work just after an offer. */
  private int spinsOfAPoller(long offerNanos) {
    var idle = new PollerIdle(Idle.ADAPTIVE, () -> queues.now += offerNanos);
    int spins = 0;
    for (int i = 0; i < 1000; i++) {
      if (idle.keepSpinning()) {
        spins++;
        queues.now += 5_000;
        idle.keepSpinning();
        idle.pause();
      }
      idle.noteWork();
    }
    return spins;
  }

  /** Returns how many of 1,000 chances to offer the core are taken. */
  private int offersThatTake(long nanos) {
    var offers = new CoreOffers(queues.now);
    int made = 0;
    for (int i = 0; i < 1000; i++) {
      long before = queues.now += 10_000;
      offers.offer(before, () -> queues.now += nanos);
      made += queues.now == before ? 0 : 1;
    }
    return made;
  }

  @Test
  void withoutWaiterPollingNobodyButThePollerPolls() {
    for (Waiters allowed : List.of(Waiters.SPIN, Waiters.PARK)) {
      var queues = new FakeQueues();
      var other = new WhoPolls(queues, allowed, queues);
      other.release();
      long start = queues.now;

      assertThat(queues.awaitQuickResult(other)).isFalse();

      assertThat(other.enter(queues, queues.now)).isFalse();
      assertThat(queues.now - start > WAKE_UP_NANOS).isEqualTo(allowed == Waiters.SPIN);
      assertThat(queues.polls).isZero();
    }
  }

  @Test
  void virtualWaitersParkFromATickAfterAProbeUntilItHasRun() {
    standByForALoop();
    assertThat(onVirtualThread()).isTrue();
    queues.now += TIME_SLICE_NANOS;
    tickAfterAPoll();
    assertThat(queues.virtualThreads).hasSize(1);
    assertThat(onVirtualThread()).isTrue();

    queues.now += TICK_NANOS;
    tickAfterAPoll();
    assertThat(onVirtualThread()).isFalse();
    assertThat(queues.awaitQuickResult(who)).as("a platform thread needs no carrier").isTrue();

    queues.virtualThreads.remove().run();
    assertThat(onVirtualThread()).isTrue();
  }

  @Test
  void aWaiterSweepsLanesThatHaveNoneAndLeavesOthersAlone() {
    var quiet = new FakeQueues();
    var busy = new FakeQueues();
    who.add(quiet);
    who.add(busy);
    standByForALoop();

    int steps = 0;
    for (long start = queues.now; queues.now - start < 100 * WAKE_UP_NANOS; steps++) {
      who.step(busy, null, queues.now, queues.now);
      assertThat(queues.awaitQuickResult(who)).isTrue();
    }

    assertThat(quiet.polls).isBetween(50, 100);
    assertThat(busy.polls).isEqualTo(steps);
    assertThat(queues.polls).isEqualTo(steps);
  }

  @Test
  void aLaneThatNeedsThePollerEndsTheStandbyOfAll() {
    var other = new FakeQueues();
    who.add(other);
    standByForALoop();
    other.nextPoll = () -> Lane.NEEDS_POLLER;

    who.step(other, null, queues.now, queues.now);

    assertThat(who.nextTick()).isZero();
    assertThat(who.resume()).isTrue();
    assertThat(queues.awaitQuickResult(who)).isFalse();
  }

  @Test
  void postsAreDeferredOnlyInAStandbyInWhichManyWorkersHaveYielded() {
    long yielded = (1L << 32) + 1;
    queues.count.addAndGet(16 * yielded);
    assertThat(who.shouldDeferPosts(queues)).isFalse();
    assertThat(who.beginStandby()).isTrue();
    assertThat(who.shouldDeferPosts(queues)).isTrue();
    queues.count.addAndGet(-yielded);
    assertThat(who.shouldDeferPosts(queues)).isFalse();
  }

  private void tickAfterAPoll() {
    assertThat(queues.awaitQuickResult(who)).isTrue();
    assertThat(who.nextTick()).isPositive();
  }

  private boolean onVirtualThread() {
    return Await.await(
        CompletableFuture.supplyAsync(
            () -> queues.awaitQuickResult(who), Thread::startVirtualThread));
  }

  @Test
  void anIdlePollerSpinsOnlyWhileThatFindsWork() {
    var idle = new PollerIdle(Idle.ADAPTIVE, () -> queues.now);
    for (int i = 0; i < 1000; i++) {
      assertThat(idle.keepSpinning()).isTrue();
      queues.now += 10_000;
      idle.noteWork();
    }

    long spun = 0;
    for (int i = 0; i < 1000; i++) {
      for (; idle.keepSpinning(); spun += 1_000) {
        queues.now += 1_000;
      }
      queues.now += 1_000_000;
      idle.noteWork();
    }
    assertThat(spun / 1e9).isBetween(0.005, 0.02);
    assertThat(new PollerIdle(Idle.SLEEP, () -> 0).keepSpinning()).isFalse();
    assertThat(new PollerIdle(Idle.SPIN, () -> 0).keepSpinning()).isTrue();
  }
}
