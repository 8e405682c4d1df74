package io.rdmaasync.internal.queue;

import io.rdmaasync.internal.queue.WaiterPolling.Mode;
import java.util.concurrent.locks.LockSupport;

/**
 * Decides when the poller leaves the polling to waiting threads, and for how long.
 *
 * <ol>
 *   <li>Results come in quick succession, threads wait for them, and none has a stage that needs
 *       the poller. So the poller invites waiters to poll, and goes on working.
 *   <li>Once a waiter has taken that up, the poller lets go of the lock and parks. Its queues stay
 *       unarmed, since each event would cost an interrupt and a wake-up.
 *   <li>A waiter calls it back on finding such a stage, or on parking when no other polls.
 *   <li>A waiter that has its result just leaves, so the poller also looks after every tick, and
 *       resumes if nobody has polled lately. Ticks grow as a standby lasts, since each may take the
 *       core from a waiter.
 *   <li>A standby that served few results was not worth that delay, and the next comes later.
 * </ol>
 *
 * <p>Only the poller's thread calls this class.
 */
final class Standby {
  private static final int RESULTS_TO_INVITE = 8;
  private static final long NANOS_FOR_THOSE_RESULTS = 2_000_000;
  private static final long SHORT_TICK_NANOS = 250_000;
  private static final long LONG_TICK_NANOS = 1_000_000;

  private static final int RESULTS_WORTH_A_STANDBY = 64;
  private static final long FIRST_PAUSE_NANOS = 250_000;
  private static final long LONGEST_PAUSE_NANOS = 64_000_000;

  /**
   * After this many results that nobody waited for, the poller stands by anyway. A thread with many
   * operations in flight may always find its result ready, and so never count as waiting.
   */
  private static final int UNAWAITED_TO_TRY = 256;

  private final Poller poller;
  private final PollingLock lock;
  private final WaiterPolling waiters;
  private final CarrierCheck carriers;
  private boolean invited;
  private long countedSince = System.nanoTime();
  private long notBefore = countedSince;
  private long pauseNanos = FIRST_PAUSE_NANOS;

  Standby(Poller poller, PollingLock lock, WaiterPolling waiters) {
    this.poller = poller;
    this.lock = lock;
    this.waiters = waiters;
    this.carriers = new CarrierCheck(waiters);
  }

  /** Returns whether to stand by now. */
  boolean isDue(DemandHistory history) {
    if (!waiters.isEnabled()) {
      return false;
    }
    if (!invited) {
      inviteIfWorthwhile(history);
    } else if (waiters.mode() == Mode.SPIN) {
      pause(history); // a waiter polled, got no result, and parked
    } else if (!history.threadsWait()) {
      withdraw(history);
    } else {
      return waiters.hasWaiter() || history.unawaited() >= UNAWAITED_TO_TRY;
    }
    return false;
  }

  private void inviteIfWorthwhile(DemandHistory history) {
    if (history.resultsForThreads() >= RESULTS_TO_INVITE) {
      long now = System.nanoTime();
      if (now - countedSince < NANOS_FOR_THOSE_RESULTS && now - notBefore >= 0) {
        invited = true;
        waiters.setMode(Mode.POLL);
      }
      countedSince = now;
      history.restart();
    }
  }

  /** Stands by, and returns with the lock. */
  void run(DemandHistory history) {
    history.restart();
    poller.deferredPosts.setAllowed(true);
    poller.releaseLock();
    try {
      watchWaiters();
    } finally {
      poller.deferredPosts.setAllowed(false);
      poller.acquireLock();
    }
    if (history.resultsForThreads() < RESULTS_WORTH_A_STANDBY) {
      pause(history);
    } else {
      pauseNanos = FIRST_PAUSE_NANOS;
      waiters.setMode(Mode.POLL);
    }
  }

  /** Parks until the poller is needed. */
  private void watchWaiters() {
    long start = System.nanoTime();
    long tick = SHORT_TICK_NANOS;
    while (!lock.isHeldByPoller()) {
      Thread.interrupted(); // an interrupt would end the park at once
      LockSupport.parkNanos(this, tick);
      long now = System.nanoTime();
      long absent = Math.min(now - start, now - waiters.lastPollNanos());
      // A waiter that is still there has only lost its core, perhaps to this thread.
      if (lock.isHeldByPoller()
          || absent >= (waiters.hasWaiter() ? LONG_TICK_NANOS : SHORT_TICK_NANOS)) {
        return;
      }
      boolean soon = carriers.onTick(now) || absent > SHORT_TICK_NANOS / 4;
      tick =
          soon
              ? SHORT_TICK_NANOS
              : Math.clamp((now - start) / 2, SHORT_TICK_NANOS, LONG_TICK_NANOS);
    }
  }

  private void pause(DemandHistory history) {
    withdraw(history);
    notBefore = countedSince + pauseNanos;
    pauseNanos = Math.min(LONGEST_PAUSE_NANOS, 2 * pauseNanos);
  }

  private void withdraw(DemandHistory history) {
    invited = false;
    waiters.setMode(Mode.SPIN);
    countedSince = System.nanoTime();
    history.restart();
  }
}
