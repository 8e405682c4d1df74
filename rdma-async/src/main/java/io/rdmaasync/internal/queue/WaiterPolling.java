package io.rdmaasync.internal.queue;

import io.rdmaasync.PollerOptions;
import io.rdmaasync.internal.base.PaddedLong;
import io.rdmaasync.internal.provider.Shortage;

/**
 * The polling that threads in {@code join()} or {@code get()} do for one {@link Poller}. The result
 * then needs no second thread, no wake-up and no cache line from another core.
 *
 * <p>Several virtual threads take turns by yielding, not by parking. A yield keeps a thread on its
 * carrier and wakes nobody. The one whose result is still missing when its turn comes polls for
 * all.
 */
final class WaiterPolling {
  /** What a thread does that begins to wait. */
  enum Mode {
    /** The poller is at work or asleep. */
    SPIN,
    /** The poller has invited waiters to poll, and may be standing by. */
    POLL,
    /** The options forbid spinning, or the carriers need a pause. */
    PARK
  }

  /** A round trip over loopback TCP fits in this. */
  private static final long PATIENCE_NANOS = 100_000;

  /** A card answers within this, unless some other thread has to run first. */
  private static final long NANOS_BEFORE_MAKING_WAY = 4_000;

  /** Taking the lock and reading the clock cost as much as a poll, so they serve several. */
  private static final int POLLS_PER_TURN = 4;

  /** More threads than this would only contend for the lock, each on a core of its own. */
  private static final int MAX_RUNNING = 2;

  // The two halves of the count: threads in pollUntilReady, and those of them that have yielded.
  private static final long ONE_WAITING = 1;
  private static final long ONE_YIELDED = 1L << 32;

  private final Poller poller;
  private final PollingLock lock;
  private final boolean enabled;
  private final PaddedLong count = PaddedLong.create();
  private final PaddedLong lastPollNanos = PaddedLong.create();
  private final CoreOffers coreOffers = new CoreOffers();
  private volatile Mode mode;

  /** Whether a thread was unparked and may need this carrier. It is only a hint. */
  private boolean yieldWanted;

  WaiterPolling(Poller poller, PollingLock lock, PollerOptions options) {
    boolean maySpin = options.idle() != PollerOptions.Idle.SLEEP;
    this.poller = poller;
    this.lock = lock;
    this.enabled = maySpin && options.waiterPolling() && options.completionExecutor().isEmpty();
    this.mode = maySpin ? Mode.SPIN : Mode.PARK;
  }

  boolean isEnabled() {
    return enabled;
  }

  Mode mode() {
    return mode;
  }

  void setMode(Mode next) {
    yieldWanted = true;
    mode = next;
  }

  /** Has the next waiter yield its carrier, or returns false if several take turns already. */
  boolean askLoneWaiterToYield() {
    yieldWanted = true;
    return (int) count.get() <= 1;
  }

  boolean hasWaiter() {
    return count.get() != 0;
  }

  long lastPollNanos() {
    return lastPollNanos.get();
  }

  /** Polls a few times if nobody else is polling, and returns whether it did. */
  boolean tryPoll(QueueFuture<?> future) {
    if (!enabled || !Shortage.hasHeap() || !lock.tryAcquireForWaiter()) {
      return false;
    }
    if (poller.pollAsWaiter(future, POLLS_PER_TURN)) {
      yieldWanted = true;
    }
    return true;
  }

  /** Polls until the future is ready, the time is up, or the poller is back at work. */
  void pollUntilReady(QueueFuture<?> future, long limitNanos) {
    // The result needs a round trip, so others' results are likely to be there before it.
    boolean yields = isCarrierWanted();
    long share = yields ? ONE_WAITING + ONE_YIELDED : ONE_WAITING;
    long seen = count.addAndGet(share);
    try {
      if (yields) {
        yieldCarrier();
        if (future.isReady()) {
          return;
        }
        seen = count.addAndGet(-ONE_YIELDED);
        share = ONE_WAITING;
      }
      if (running(seen) <= MAX_RUNNING) {
        poll(future, Math.min(limitNanos, PATIENCE_NANOS));
      }
    } finally {
      count.addAndGet(-share);
    }
  }

  private void poll(QueueFuture<?> future, long patienceNanos) {
    long start = System.nanoTime();
    for (long now = start; mode == Mode.POLL; now = System.nanoTime()) {
      if (tryPoll(future)) {
        lastPollNanos.setRelease(now);
      } else {
        Thread.onSpinWait();
      }
      if (future.isReady() || now - start > patienceNanos) {
        return;
      }
      if (now - start > NANOS_BEFORE_MAKING_WAY) {
        makeWay(now);
        if (future.isReady()) {
          return;
        }
      }
    }
  }

  private void makeWay(long now) {
    if (Thread.currentThread().isVirtual() && (yieldWanted || count.get() >= ONE_YIELDED)) {
      count.addAndGet(ONE_YIELDED);
      try {
        yieldCarrier();
      } finally {
        count.addAndGet(-ONE_YIELDED);
      }
    } else {
      coreOffers.offer(now);
    }
  }

  private boolean isCarrierWanted() {
    return Thread.currentThread().isVirtual() && (yieldWanted || count.get() != 0);
  }

  @SuppressWarnings("ThreadPriorityCheck") // only speed depends on the yield
  private void yieldCarrier() {
    if (yieldWanted) {
      yieldWanted = false;
    }
    Thread.yield();
  }

  private static int running(long count) {
    return (int) count - (int) (count >>> 32);
  }

  /** Calls the poller back if this thread was the last that polled in its place. */
  void beforeParking() {
    if (mode == Mode.POLL && count.get() == 0) {
      mode = Mode.SPIN;
      poller.recall();
    }
  }
}
