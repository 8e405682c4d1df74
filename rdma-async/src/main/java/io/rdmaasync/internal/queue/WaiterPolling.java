package io.rdmaasync.internal.queue;

import io.rdmaasync.PollerOptions;
import io.rdmaasync.internal.runtime.PaddedLong;
import io.rdmaasync.internal.runtime.Shortage;
import io.rdmaasync.internal.runtime.VarHandles;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.VarHandle;
import org.jspecify.annotations.Nullable;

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

  /** How long a waiter polls before it parks. A round trip over loopback TCP takes less. */
  private static final long MAX_POLL_NANOS = 100_000;

  /** A card answers within this, unless some other thread has to run first. */
  private static final long NANOS_BEFORE_YIELDING = 4_000;

  /** Writing the time at each poll would move its cache line between cores for nothing. */
  private static final long POLL_TIME_PRECISION_NANOS = 20_000;

  /** More threads than this would only contend for the lock, each on a core of its own. */
  private static final int MAX_RUNNING = 2;

  // The two halves of the count: threads in pollUntilReady, and those of them that have yielded.
  private static final long ONE_WAITING = 1;
  private static final long ONE_YIELDED = 1L << 32;

  private static final VarHandle MODE = VarHandles.find(MethodHandles.lookup(), "mode", Mode.class);

  private final Poller poller;
  private final PollingLock lock;
  private final boolean enabled;
  private final PaddedLong count = PaddedLong.create();
  private final PaddedLong lastPollNanos = PaddedLong.create();
  private final CoreOffers coreOffers = new CoreOffers();
  private volatile Mode mode;

  /** Whether a thread was unparked and may need this carrier. It is only a hint. */
  private boolean yieldWanted;

  private volatile boolean virtualThreadSeen;

  WaiterPolling(Poller poller, PollingLock lock, PollerOptions options) {
    boolean maySpin = options.idle() != PollerOptions.Idle.SLEEP;
    this.poller = poller;
    this.lock = lock;
    lastPollNanos.set(System.nanoTime());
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

  boolean changeMode(Mode expected, Mode next) {
    return MODE.compareAndSet(this, expected, next);
  }

  /** Returns whether a virtual thread has come to poll since the last call. */
  boolean takeVirtualThreadSeen() {
    boolean seen = virtualThreadSeen;
    virtualThreadSeen = false;
    return seen;
  }

  /** Polls for about a round trip, on a thread that waits for nothing itself. */
  void pollForOthers() {
    tryPoll(null, System.nanoTime() + NANOS_BEFORE_YIELDING);
  }

  boolean hasWaiter() {
    return count.get() != 0;
  }

  int yielded() {
    return (int) (count.get() >>> 32);
  }

  long lastPollNanos() {
    return lastPollNanos.get();
  }

  boolean canPoll() {
    return enabled && lock.isFree();
  }

  /**
   * Polls if nobody else is polling, and returns whether it did. It keeps the lock up to the given
   * time, since each change of hands moves all of the queues' cache lines to another core.
   */
  boolean tryPoll(@Nullable QueueFuture<?> future, long untilNanos) {
    if (!Shortage.hasHeap() || !lock.tryAcquireForWaiter()) {
      return false;
    }
    if (poller.pollAsWaiter(future, untilNanos)) {
      yieldWanted = true;
    }
    return true;
  }

  /** Polls until the future is ready, the time is up, or the poller is back at work. */
  void pollUntilReady(QueueFuture<?> future, long limitNanos) {
    // Yield before polling: this result needs a round trip, and other workers' are likely ready.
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
        poll(future, Math.min(limitNanos, MAX_POLL_NANOS));
      }
    } finally {
      count.addAndGet(-share);
    }
  }

  private void poll(QueueFuture<?> future, long maxNanos) {
    long start = System.nanoTime();
    for (long now = start; mode == Mode.POLL; now = System.nanoTime()) {
      if (!tryPoll(future, start + NANOS_BEFORE_YIELDING)) {
        Thread.onSpinWait();
      } else if (now - lastPollNanos.get() > POLL_TIME_PRECISION_NANOS) {
        lastPollNanos.setRelease(now);
      }
      if (future.isReady() || now - start > maxNanos) {
        return;
      }
      if (now - start > NANOS_BEFORE_YIELDING) {
        letOthersRun(now);
        if (future.isReady()) {
          return;
        }
      }
    }
  }

  private void letOthersRun(long now) {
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
    if (!Thread.currentThread().isVirtual()) {
      return false;
    }
    if (!virtualThreadSeen) {
      virtualThreadSeen = true;
    }
    return yieldWanted || count.get() != 0;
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
    if (count.get() == 0 && mode == Mode.POLL && changeMode(Mode.POLL, Mode.SPIN)) {
      poller.recall();
    }
  }
}
