package io.rdmaasync.internal.queue;

import io.rdmaasync.internal.runtime.PaddedLong;
import io.rdmaasync.internal.runtime.Shortage;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.locks.LockSupport;

/**
 * The polling that event loops do for one {@link Poller}; see {@link LoopWaiter}.
 *
 * <p>While a loop polls, the poller stands by with its queues unarmed. The last loop to stop calls
 * it back. A loop may also be held up in a handler, so the poller looks after every tick, and
 * resumes if none has polled lately.
 */
final class LoopPolling {
  private static final long SHORT_TICK_NANOS = 250_000;
  private static final long LONG_TICK_NANOS = 1_000_000;

  /** Writing the time at each poll would move its cache line between cores for nothing. */
  private static final long POLL_TIME_PRECISION_NANOS = 20_000;

  /** A loop hands each result that has stages to the poller, which costs a wake-up. */
  private static final long PAUSE_AFTER_STAGES_NANOS = 1_000_000;

  private final Poller poller;
  private final PollingLock lock;
  private final AtomicInteger loops = new AtomicInteger();
  private final PaddedLong lastPollNanos = PaddedLong.create();
  private volatile boolean standingBy;

  /** The poller's own. */
  private long notBefore = System.nanoTime();

  LoopPolling(Poller poller, PollingLock lock) {
    this.poller = poller;
    this.lock = lock;
    lastPollNanos.set(notBefore);
  }

  boolean isEnabled() {
    return poller.waiters.isEnabled();
  }

  void enter() {
    loops.incrementAndGet();
  }

  /** Polls once, unless another thread is doing that. */
  void poll(long now) {
    if (now - lastPollNanos.get() > POLL_TIME_PRECISION_NANOS) {
      lastPollNanos.setRelease(now);
    }
    if (Shortage.hasHeap() && lock.tryAcquireForWaiter()) {
      var _ = poller.pollAsWaiter(null, now);
    }
  }

  void leave() {
    if (loops.decrementAndGet() == 0 && standingBy) {
      poller.recall();
    }
  }

  /** On the poller: returns whether to stand by now. */
  boolean isStandbyDue() {
    if (loops.get() == 0) {
      return false;
    }
    long now = System.nanoTime();
    return now - notBefore >= 0 && isPolled(now);
  }

  private boolean isPolled(long now) {
    return loops.get() > 0 && now - lastPollNanos.get() < SHORT_TICK_NANOS;
  }

  /** On the poller: stands by, and returns with the lock. */
  void standBy(CompletionBatch batch) {
    poller.releaseLock();
    // A loop that leaves after this calls the poller back, and one that left before is seen below.
    standingBy = true;
    try {
      long start = System.nanoTime();
      for (long now = start; !lock.isHeldByPoller() && isPolled(now); now = System.nanoTime()) {
        // Each tick may take the core from a loop, so they grow as the standby lasts.
        LockSupport.parkNanos(
            this, Math.clamp((now - start) / 2, SHORT_TICK_NANOS, LONG_TICK_NANOS));
      }
    } finally {
      standingBy = false;
      poller.acquireLock();
    }
    if (!batch.isEmpty()) {
      notBefore = System.nanoTime() + PAUSE_AFTER_STAGES_NANOS;
    }
  }
}
