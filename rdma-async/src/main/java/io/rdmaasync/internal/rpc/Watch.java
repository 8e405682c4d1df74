package io.rdmaasync.internal.rpc;

import java.util.concurrent.atomic.AtomicInteger;

/** Runs an action, which does not block, once some calls have all released their memory. */
final class Watch {
  private final Runnable action;

  /** It starts at 1 for the watch's maker, who counts down when the action may run. */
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
