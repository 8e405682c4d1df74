package io.rdmaasync.internal.queue;

import io.rdmaasync.glue.Scheduler;
import io.rdmaasync.internal.provider.YieldBackoff;
import io.rdmaasync.internal.runtime.LibraryThreads;
import java.util.concurrent.atomic.AtomicBoolean;

/** Offers the core of a thread that polls while it waits to other threads, by yielding. */
final class CoreOffers extends YieldBackoff {
  private static final AtomicBoolean LINKING = new AtomicBoolean();
  private static volatile boolean linked;

  @SuppressWarnings("ThreadPriorityCheck") // only speed depends on the yield
  void offer(long now) {
    if (!mayYield(now)) {
      return;
    }
    if (!Thread.currentThread().isVirtual()) {
      Thread.yield();
    } else if (linked) {
      Scheduler.yieldCore();
    } else if (!LINKING.getAndSet(true)) {
      LibraryThreads.slow().execute(CoreOffers::link);
    }
    noteYielded(now);
  }

  /** A program's first native call takes tens of milliseconds, which no waiter should spend. */
  private static void link() {
    Scheduler.yieldCore();
    linked = true;
  }
}
