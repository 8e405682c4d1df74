package io.rdmaasync.internal.queue;

import io.rdmaasync.internal.queue.WaiterPolling.Mode;
import io.rdmaasync.internal.runtime.LibraryThreads;

/**
 * Keeps waiters that never park from starving other virtual threads.
 *
 * <p>A carrier is a platform thread on which the JDK runs virtual threads. It takes them from one
 * queue of the scheduler for as long as that has any, and waiters that yield to each other keep
 * theirs full. So:
 *
 * <ol>
 *   <li>Every 10 ms the poller starts a virtual thread as a probe.
 *   <li>If the probe has not run by the poller's next check, waiters are told to park, which frees
 *       the carriers.
 *   <li>The probe runs, lets waiters poll again, and polls once itself. The waiters that it wakes
 *       all join the queue of its own carrier, where they are fastest.
 * </ol>
 *
 * <p>Only the poller's thread calls this class, while it stands by.
 */
final class CarrierCheck {
  private static final long TIME_SLICE_NANOS = 10_000_000;

  private final WaiterPolling waiters;
  private final Runnable probe = this::probe;
  private long due = System.nanoTime();
  private volatile boolean pending;

  CarrierCheck(WaiterPolling waiters) {
    this.waiters = waiters;
  }

  /** Does what is due, and returns whether the next tick should come soon. */
  boolean onTick(long now) {
    if (pending) {
      // If the probe ran just before the mode changed, it will not change it back, so do that here.
      if (waiters.changeMode(Mode.POLL, Mode.PARK) && !pending) {
        waiters.changeMode(Mode.PARK, Mode.POLL);
      }
      return true;
    }
    if (now - due < 0 || !waiters.takeVirtualThreadSeen()) {
      return false;
    }
    due = now + TIME_SLICE_NANOS;
    pending = true;
    LibraryThreads.virtual().execute(probe);
    return true;
  }

  private void probe() {
    pending = false;
    if (waiters.changeMode(Mode.PARK, Mode.POLL)) {
      waiters.pollForOthers();
    }
  }
}
