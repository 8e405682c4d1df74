package io.rdmaasync.internal.polling;

import io.rdmaasync.internal.runtime.PaddedLong;

/**
 * Says who may poll a poller's queues and touch the state behind them: its own thread, one waiting
 * thread, or nobody.
 *
 * <pre>
 *   POLLER --release--> FREE --tryAcquire--> WAITER --request--> WAITER_THEN_POLLER
 *      ^                 | ^                  |  |                       |
 *      +-----request-----+ +-----release------+  pass            release or pass
 *      +-----------------------------------------+-----------------------+
 * </pre>
 *
 * <p>Nobody blocks here. Any thread may ask for the lock on the poller's behalf, and whoever then
 * moves it to {@code POLLER} must wake the poller's thread. The lock belongs to the poller and not
 * to one thread, so a thread that replaces a stuck one inherits it.
 */
final class PollingLock {
  private static final long POLLER = 0;
  private static final long FREE = 1;
  private static final long WAITER = 2;
  private static final long WAITER_THEN_POLLER = 3;

  private final PaddedLong state = PaddedLong.create();

  boolean tryAcquireForWaiter() {
    return isFree() && state.compareAndSet(FREE, WAITER);
  }

  /** Returns whether the lock went to the poller, which had been asked for. */
  boolean releaseFromWaiter() {
    if (state.compareAndSet(WAITER, FREE)) {
      return false;
    }
    passToPoller();
    return true;
  }

  /** Gives the lock from a waiter straight to the poller, so that nobody polls in between. */
  void passToPoller() {
    assert isHeldByWaiter();
    state.set(POLLER);
  }

  void releaseFromPoller() {
    assert isHeldByPoller();
    state.set(FREE);
  }

  /** Asks for the lock for the poller, and returns whether this call gave it to the poller. */
  boolean requestForPoller() {
    while (true) {
      long seen = state.get();
      if (seen == POLLER || seen == WAITER_THEN_POLLER) {
        return false;
      }
      if (state.compareAndSet(seen, seen == FREE ? POLLER : WAITER_THEN_POLLER)) {
        return seen == FREE;
      }
    }
  }

  boolean isFree() {
    return state.get() == FREE;
  }

  boolean isHeldByPoller() {
    return state.get() == POLLER;
  }

  boolean isHeldByWaiter() {
    return state.get() >= WAITER;
  }
}
