package io.rdmaasync.internal.polling;

import io.rdmaasync.internal.runtime.PaddedLong;
import io.rdmaasync.internal.runtime.TimeBudget;

/**
 * Some of a poller's completion queues, which one thread at a time polls, and what {@link WhoPolls}
 * knows of their waiters. Waiters on different lanes share no lock, and write none of each other's
 * cache lines.
 */
public abstract class Lane {
  /** What {@link #pollAsWaiter} returns if only the poller may finish what it found. */
  protected static final int NEEDS_POLLER = -1;

  /** The most that the budget for waiting saves up. */
  static final long MOST_WAITING_NANOS = 4 * WhoPolls.PATIENCE_NANOS;

  final PollingLock lock = new PollingLock();

  /**
   * The lower 32 bits count this lane's waiters, and the upper 32 the waiters that have yielded.
   */
  final PaddedLong count = PaddedLong.create();

  /** When a waiter of its own last took a step. */
  final PaddedLong lastStep = PaddedLong.create();

  /** The completions that waiters have taken in this standby. The lock guards it. */
  final PaddedLong served = PaddedLong.create();

  final TimeBudget waiting;
  final CoreOffers offers;

  // These two are only hints, and need no ordering.
  boolean virtualWaiterSeen;
  boolean yieldWanted;

  /** Takes a reading of the clock that {@link WhoPolls} has. */
  protected Lane(long now) {
    waiting = new TimeBudget(MOST_WAITING_NANOS, now);
    offers = new CoreOffers(now);
    lastStep.set(now);
  }

  /**
   * Polls once on a waiter, which has the lock. Returns how many completions it took, or {@link
   * #NEEDS_POLLER}.
   */
  protected abstract int pollAsWaiter();

  /** Returns whether a waiter's poll has unparked a thread since the last call. */
  protected abstract boolean takeUnparked();

  /** For assertions: returns whether the poller, or else some waiter, has the lock. */
  protected final boolean isPolledBy(boolean poller) {
    return poller ? lock.isHeldByPoller() : lock.isHeldByWaiter();
  }
}
