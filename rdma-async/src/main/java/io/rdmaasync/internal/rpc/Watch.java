package io.rdmaasync.internal.rpc;

import java.util.concurrent.atomic.AtomicInteger;

/** Runs an action, which does not block, once some calls have all released their memory. */
final class Watch {
  private final Runnable action;

  /**
   * The calls still awaited, plus 1 that the watch's maker counts down once it has added them all.
   */
  private final AtomicInteger left = new AtomicInteger(1);

  Watch(Runnable action) {
    this.action = action;
  }

  /** Waits for one more count down. */
  void countUp() {
    left.incrementAndGet();
  }

  void countDown() {
    if (left.decrementAndGet() == 0) {
      action.run();
    }
  }
}
