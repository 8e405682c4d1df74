package io.rdmaasync.internal.soft;

/**
 * Has a poller offer its core after a message of a ping-pong. Where cores are scarce, the thread
 * that it has just woken often waits for that very core, and would otherwise wait out the poller's
 * spin. If the core goes to some other program for a whole time slice, the offers stop for a while.
 */
final class YieldPolicy {
  private static final int OFFERS = 2;
  private static final long TOO_LONG_NANOS = 500_000;

  /** Offers that went wrong take about one part in so many of the time. */
  private static final int PAUSE_FACTOR = 16;

  private int offers;
  private long resumeAt = System.nanoTime();

  void noteWork() {
    offers = OFFERS;
  }

  @SuppressWarnings("ThreadPriorityCheck") // only speed depends on the yield
  void noteIdle() {
    // On a virtual thread the yield would move the thread to another carrier, and keep the core.
    if (offers == 0 || Thread.currentThread().isVirtual()) {
      return;
    }
    offers--;
    long start = System.nanoTime();
    if (start - resumeAt >= 0) {
      Thread.yield();
      long took = System.nanoTime() - start;
      if (took > TOO_LONG_NANOS) {
        resumeAt = start + PAUSE_FACTOR * took;
      }
    }
  }
}
