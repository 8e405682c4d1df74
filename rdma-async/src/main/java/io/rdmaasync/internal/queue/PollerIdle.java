package io.rdmaasync.internal.queue;

import io.rdmaasync.PollerOptions;
import io.rdmaasync.internal.provider.Completions;

/**
 * Decides what a poller does between polls: poll again at once, let completions gather, spin or
 * sleep.
 */
final class PollerIdle {
  private static final long SPIN_NANOS = 50_000;
  private static final int SPINS_PER_CLOCK_READ = 4;
  private static final long GATHER_NANOS = 1_500;
  private static final int UNAWAITED_BEFORE_GATHERING = 16;

  private final PollerOptions.Idle mode;
  private final SpinBudget budget = new SpinBudget();
  private int spins;
  private long deadline;
  private boolean caughtUp;

  PollerIdle(PollerOptions.Idle mode) {
    this.mode = mode;
  }

  /**
   * Lets completions gather if nobody was waiting for the last ones. A poller that follows right
   * behind a poster takes each cache line away while the poster is still writing to it.
   */
  void beforePolling(long unawaited) {
    if (caughtUp && unawaited >= UNAWAITED_BEFORE_GATHERING && mode != PollerOptions.Idle.SLEEP) {
      for (long end = System.nanoTime() + GATHER_NANOS; System.nanoTime() - end < 0; ) {
        Thread.onSpinWait();
      }
    }
    caughtUp = false;
  }

  void noteWork(int completions) {
    caughtUp = completions < Completions.CAPACITY / 2;
    if (spins > 0) {
      budget.notePaid();
      spins = 0;
    }
  }

  void noteSleep() {
    spins = 0;
  }

  /** Pauses briefly, or returns false if it is time to sleep. */
  boolean spin() {
    if (mode == PollerOptions.Idle.SLEEP
        || (mode == PollerOptions.Idle.ADAPTIVE && !keepSpinning())) {
      return false;
    }
    Thread.onSpinWait();
    return true;
  }

  private boolean keepSpinning() {
    if (spins == 0 && !budget.worthTrying()) {
      return false;
    }
    if (++spins == SPINS_PER_CLOCK_READ) {
      deadline = System.nanoTime() + SPIN_NANOS;
    } else if (spins % SPINS_PER_CLOCK_READ == 0 && System.nanoTime() - deadline > 0) {
      budget.noteWasted();
      return false;
    }
    return true;
  }
}
