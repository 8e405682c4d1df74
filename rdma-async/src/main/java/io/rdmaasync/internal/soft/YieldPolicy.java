package io.rdmaasync.internal.soft;

import io.rdmaasync.internal.runtime.TimeBudget;

/**
 * Makes the polling thread yield its core after it has delivered a message that another thread will
 * answer. Where cores are scarce, that thread would otherwise wait until the poller has stopped
 * spinning. The {@link SocketDriver}'s lock guards it.
 */
final class YieldPolicy {
  private static final int YIELDS_PER_MESSAGE = 2;

  /** A yield that takes longer has given the core to another program, for a whole time slice. */
  private static final long TOO_LONG_NANOS = 500_000;

  private final TimeBudget budget = new TimeBudget(2 * TOO_LONG_NANOS, System.nanoTime());
  private int yieldsLeft;

  void noteWork() {
    yieldsLeft = YIELDS_PER_MESSAGE;
  }

  @SuppressWarnings("ThreadPriorityCheck") // only speed depends on the yield
  void noteIdle() {
    // A virtual thread's yield would give up only its carrier, which would keep the core.
    if (yieldsLeft == 0 || Thread.currentThread().isVirtual()) {
      return;
    }
    yieldsLeft--;
    long start = System.nanoTime();
    if (budget.allows(start)) {
      Thread.yield();
      long end = System.nanoTime();
      if (end - start > TOO_LONG_NANOS) {
        budget.wasted(end - start, end);
      }
    }
  }
}
