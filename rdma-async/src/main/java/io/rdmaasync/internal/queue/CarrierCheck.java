package io.rdmaasync.internal.queue;

import io.rdmaasync.internal.base.LibraryThreads;
import io.rdmaasync.internal.queue.WaiterPolling.Mode;

/**
 * Keeps waiters that never park from starving other virtual threads.
 *
 * <p>A carrier stays with one queue of the scheduler for as long as that has work, and waiters that
 * yield to each other keep it full. So after each time slice the poller starts a virtual thread. If
 * that has not run by the next tick, waiters park until it has, which empties the carriers. It then
 * polls and wakes them, so that they all line up on its own carrier.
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
      // The thread may have run between the two steps, and would not undo this one.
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
