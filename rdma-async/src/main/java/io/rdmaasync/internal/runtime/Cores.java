package io.rdmaasync.internal.runtime;

import io.rdmaasync.glue.Scheduler;
import java.util.concurrent.atomic.AtomicBoolean;

/** Lets a spinning thread offer its core to the thread that it may be waiting for. */
public final class Cores {
  private static final AtomicBoolean LINKING = new AtomicBoolean();
  private static volatile boolean linked;

  private Cores() {}

  /**
   * Offers this core to another runnable thread of the operating system. A virtual thread keeps its
   * carrier meanwhile, and without native access it can offer nothing.
   */
  @SuppressWarnings("ThreadPriorityCheck") // only speed depends on the yield
  public static void offer() {
    if (!Thread.currentThread().isVirtual()) {
      Thread.yield();
    } else if (linked) {
      Scheduler.yieldCore();
    } else if (!LINKING.getAndSet(true)) {
      LibraryThreads.slow().execute(Cores::link);
    }
  }

  /** A program's first native call takes tens of milliseconds, which no waiter should spend. */
  private static void link() {
    Scheduler.yieldCore();
    linked = true;
  }
}
