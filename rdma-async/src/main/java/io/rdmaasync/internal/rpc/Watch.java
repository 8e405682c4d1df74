package io.rdmaasync.internal.rpc;

import java.util.List;
import java.util.concurrent.atomic.AtomicInteger;

/** Runs an action, which does not block, once some calls have all released their memory. */
final class Watch {
  private final Runnable action;

  /** It starts at 1 for the watch's maker, who counts down when the action may run. */
  private final AtomicInteger left = new AtomicInteger(1);

  Watch(Runnable action) {
    this.action = action;
  }

  /** Waits for one more call, which counts down all of these watches. Their lock is held. */
  void join(List<Watch> watches) {
    left.incrementAndGet();
    watches.add(this);
  }

  void countDown() {
    if (left.decrementAndGet() == 0) {
      action.run();
    }
  }
}
