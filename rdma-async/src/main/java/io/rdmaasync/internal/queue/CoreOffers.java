package io.rdmaasync.internal.queue;

import io.rdmaasync.glue.Scheduler;
import io.rdmaasync.internal.base.LibraryThreads;
import java.util.concurrent.atomic.AtomicBoolean;

/**
 * Offers a polling waiter's core to other threads. Where cores are scarce, the thread that will
 * answer often waits for that very core. If the core goes to some other program for a whole time
 * slice, the offers stop for a while. Races on the field only blur that pause.
 */
final class CoreOffers {
  private static final long TOO_LONG_NANOS = 500_000;

  /** Offers that went wrong take about one part in so many of the time. */
  private static final int PAUSE_FACTOR = 16;

  private static final AtomicBoolean LINKING = new AtomicBoolean();
  private static volatile boolean linked;

  private long resumeAt = System.nanoTime();

  @SuppressWarnings("ThreadPriorityCheck") // only speed depends on the yield
  void offer(long now) {
    if (now - resumeAt < 0) {
      return;
    }
    if (!Thread.currentThread().isVirtual()) {
      Thread.yield();
    } else if (linked) {
      Scheduler.yieldCore();
    } else if (!LINKING.getAndSet(true)) {
      LibraryThreads.slow().execute(CoreOffers::link);
    }
    long took = System.nanoTime() - now;
    if (took > TOO_LONG_NANOS) {
      resumeAt = now + PAUSE_FACTOR * took;
    }
  }

  /** A program's first native call takes tens of milliseconds, which no waiter should spend. */
  private static void link() {
    Scheduler.yieldCore();
    linked = true;
  }
}
