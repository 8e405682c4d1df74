package io.rdmaasync.internal.queue;

import io.rdmaasync.internal.provider.Backoff;

/**
 * Decides whether an idle poller spins before it sleeps. Only that poller calls it.
 *
 * <p>A spin that finds work earns one credit, and a spin that does not costs two. The credit runs
 * out when results take long, or when the poller takes the core from the thread that it waits for.
 * The poller then spins only once in 4 tries, then once in 8, and so on, until a spin pays again.
 */
final class SpinBudget extends Backoff {
  private static final int FIRST_PAUSE = 4;
  private static final int LONGEST_PAUSE = 256;
  private static final int MAX_CREDIT = 8;

  private int credit = MAX_CREDIT;

  SpinBudget() {
    super(FIRST_PAUSE, LONGEST_PAUSE, 2);
  }

  /** Returns whether to spin this time. */
  boolean worthTrying() {
    return credit > 0 || !skipsThisTry();
  }

  void notePaid() {
    if (credit < MAX_CREDIT) {
      credit++;
      shortenPause(FIRST_PAUSE);
    }
  }

  void noteWasted() {
    credit = Math.max(0, credit - 2);
    if (credit == 0) {
      backOff();
      // The wasted spin counts as the first try of the pause.
      skipsThisTry();
    }
  }
}
