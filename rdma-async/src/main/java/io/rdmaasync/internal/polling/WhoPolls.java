package io.rdmaasync.internal.polling;

import io.rdmaasync.internal.runtime.Cores;
import io.rdmaasync.internal.runtime.PaddedLong;
import io.rdmaasync.internal.runtime.Shortage;
import io.rdmaasync.internal.runtime.TimeBudget;
import java.util.concurrent.Executor;
import java.util.function.LongSupplier;
import org.jspecify.annotations.Nullable;

/**
 * Decides who polls one poller's completion queues.
 *
 * <p>Handing a result from the poller to a waiting thread costs more than a card's round trip. So a
 * <em>waiter</em> may poll for itself: a thread in {@code join()} or {@code get()}, or a Netty loop
 * that has just moved data. The poller's thread is always in one of three states:
 *
 * <pre>
 *                nothing to do                    a waiter is there
 *            +--------------------+ +---------+ +--------------------+
 *            v                    | |         | |                    v
 *        ASLEEP                   +-+ WORKING +-+               STANDING BY
 *     queues armed                  | has the |                queues unarmed
 *     waiters may poll            +>|  lock   |&lt;+              waiters poll
 *            |                    | +---------+ |                    |
 *            +--------------------+             +--------------------+
 *          an event, or a recall            a recall, or a tick with no poll
 * </pre>
 *
 * <p>It stands by unarmed, since each event would cost an interrupt and a wake-up. It is
 * <em>recalled</em> for a task of the engine, for a future that has stages, which no waiter may
 * run, and when the last waiter gives up and parks. A waiter that has its result just leaves, so
 * the poller also looks after every <em>tick</em> whether anyone still polls.
 *
 * <p>A waiter {@linkplain #enter enters}, takes {@linkplain #step steps} until it has its result or
 * runs out of patience, and {@linkplain #leave leaves}. A step polls if the {@link PollingLock} is
 * free, and otherwise only spins. Virtual threads take turns by yielding their carrier, which wakes
 * nobody, and the one whose result is still missing when its turn comes polls for all.
 *
 * <p>Waiting, standing by and offering the core are gambles, and each has a {@link TimeBudget} that
 * stops it while it does not pay.
 *
 * <p>Waiters that only yield to each other would keep their carriers from all other virtual
 * threads. So once in a time slice the poller starts a virtual thread as a <em>probe</em>. If that
 * has not run after a tick, virtual waiters park until it has.
 */
public final class WhoPolls {
  static boolean off(String n) {
    return Boolean.getBoolean("off." + n);
  }

  public static final boolean OFF_DEFER = off("defer"),
      OFF_GATHER = off("gather"),
      OFF_OFFER = off("offer"),
      OFF_TCP = off("tcp"),
      OFF_UNAWAITED = off("unawaited"),
      OFF_YIELD = off("yield");

  /** What {@link Queues#pollAsWaiter} returns if only the poller may finish what it found. */
  public static final int NEEDS_POLLER = -1;

  /** A card answers within this, unless some other thread has to run first. */
  static final long ROUND_TRIP_NANOS = 4_000;

  /** About what it costs to park a thread and wake it. A waiter that only spins waits as long. */
  static final long WAKE_UP_NANOS = 10_000;

  /** How long a waiter polls. A round trip over loopback TCP takes less. */
  static final long PATIENCE_NANOS = 100_000;

  static final long TICK_NANOS = 250_000;

  /** Ticks grow to this as a standby lasts, since each may take the core from a waiter. */
  static final long LONG_TICK_NANOS = 1_000_000;

  static final long TIME_SLICE_NANOS = 10_000_000;

  /** A clock read takes as long as a poll. */
  private static final int POLLS_PER_CLOCK_READ = 4;

  /** With fewer workers waiting for a carrier, the device would idle while their posts gather. */
  private static final int YIELDED_TO_DEFER_POSTS = 16;

  // The two halves of the count: all waiters, and those of them that have yielded their carrier.
  private static final long ONE_WAITER = 1;
  private static final long ONE_YIELDED = 1L << 32;

  /** What is polled. */
  public interface Queues {
    /**
     * Polls once on a waiter, which has the lock. Returns how many completions it took, or {@link
     * #NEEDS_POLLER}.
     */
    int pollAsWaiter();

    /** Returns whether a waiter's poll has unparked a thread since the last call. */
    boolean takeUnparked();

    /** Wakes the poller's thread, which has been given the lock. */
    void wakePoller();
  }

  /** What a thread waits for. */
  public interface Awaited {
    boolean hasResult();
  }

  /** What waiters are allowed. */
  public enum Waiters {
    PARK,
    SPIN,
    POLL
  }

  private final Queues queues;
  private final Waiters allowed;
  private final LongSupplier clock;
  private final Executor virtualThreads;
  private final PollingLock lock = new PollingLock();
  private final PaddedLong count = PaddedLong.create();
  private final PaddedLong lastStep = PaddedLong.create();
  private final TimeBudget waiting;
  private final TimeBudget offering;
  private final Runnable probe = this::probe;
  private volatile boolean standingBy;
  private volatile boolean probePending;
  private volatile boolean carriersWanted;

  // These two are only hints, and need no ordering.
  private boolean virtualWaiterSeen;
  private boolean yieldWanted;

  /** The completions that waiters have taken in this standby. The lock guards it. */
  private final PaddedLong served = PaddedLong.create();

  // The poller's own.
  private final TimeBudget standing;
  private long standbyStart;
  private long standbyCost;
  private long probeStart;

  /** Starts with the poller working. The clock is {@link System#nanoTime} or a test's. */
  public WhoPolls(Queues queues, Waiters allowed, LongSupplier clock, Executor virtualThreads) {
    this.queues = queues;
    this.allowed = allowed;
    this.clock = clock;
    this.virtualThreads = virtualThreads;
    long now = clock.getAsLong();
    waiting = new TimeBudget(4 * PATIENCE_NANOS, now);
    offering = new TimeBudget(LONG_TICK_NANOS, now);
    standing = new TimeBudget(LONG_TICK_NANOS, now);
    lastStep.set(now);
    probeStart = now;
  }

  // The waiters' side.

  /**
   * Waits for a result without parking, for a few microseconds or the given limit. If there is none
   * by then, some other thread will poll while the caller parks.
   */
  public void await(Awaited result, long limitNanos) {
    boolean isVirtual = Thread.currentThread().isVirtual();
    if (isVirtual && carriersWanted) {
      return; // the probe polls when it runs, and until then the ticks do
    }
    if (!standingBy && !isWaitingWorthwhile(clock.getAsLong())) {
      needPoller();
      return;
    }
    if (isVirtual && !virtualWaiterSeen) {
      virtualWaiterSeen = true;
    }
    // Yield before polling: this result needs a round trip, and other workers' are likely ready.
    boolean yields = isVirtual && (yieldWanted || count.get() != 0) && !OFF_YIELD;
    long share = yields ? ONE_WAITER + ONE_YIELDED : ONE_WAITER;
    count.addAndGet(share);
    try {
      if (yields) {
        yieldCarrier();
        if (result.hasResult()) {
          return;
        }
        share = ONE_WAITER;
        count.addAndGet(-ONE_YIELDED);
      }
      stepUntil(result, limitNanos);
    } finally {
      count.addAndGet(-share);
    }
    if (!result.hasResult()) {
      needPoller();
    }
  }

  private void stepUntil(Awaited result, long limitNanos) {
    long since = clock.getAsLong();
    if (!waiting.allows(since)) {
      return;
    }
    for (long now = since; step(result, since, now); now = clock.getAsLong()) {
      if (result.hasResult()) {
        noteResult(now);
        return;
      }
      if (now - since >= limitNanos) {
        waiting.wasted(now - since, now);
        return;
      }
    }
  }

  private boolean isWaitingWorthwhile(long now) {
    return allowed != Waiters.PARK && waiting.allows(now);
  }

  /** Counts a loop as a waiter until it {@linkplain #leave leaves}, unless it should sleep. */
  public boolean enter(long now) {
    if (allowed != Waiters.POLL || !waiting.allows(now)) {
      return false;
    }
    count.addAndGet(ONE_WAITER);
    return true;
  }

  /**
   * Polls, or spins if another thread is polling. Returns false if a waiter that has had no result
   * since that time should give up.
   */
  public boolean step(long since, long now) {
    return step(null, since, now);
  }

  private boolean step(@Nullable Awaited result, long since, long now) {
    long waited = now - since;
    if (waited
        > (allowed == Waiters.POLL && !lock.isHeldByPoller() ? PATIENCE_NANOS : WAKE_UP_NANOS)) {
      waiting.wasted(Math.min(waited, PATIENCE_NANOS), now);
      return false;
    }
    // Writing the time at each step would move its cache line between cores for nothing.
    if (now - lastStep.get() > 2 * WAKE_UP_NANOS) {
      lastStep.setRelease(now);
    }
    int taken = tryPoll(result, since + ROUND_TRIP_NANOS);
    if (waited > ROUND_TRIP_NANOS && taken <= 0) {
      letOthersRun(now);
    }
    return true;
  }

  /** Notes that a waiter has got a result without sleeping. */
  public void noteResult(long now) {
    waiting.saved(WAKE_UP_NANOS, now);
  }

  /** Ends what {@link #enter} began, before the loop sleeps. */
  public void leave() {
    count.addAndGet(-ONE_WAITER);
    needPoller();
  }

  /** Recalls a poller that is standing by with no waiter left. */
  public void needPoller() {
    // The poller sets its flag and then reads the count, so one of the two sees the other.
    if (standingBy && count.get() == 0) {
      recall();
    }
  }

  /**
   * Polls unless another thread is polling, and returns what the last poll took. It keeps the lock
   * up to the given time, since each change of hands moves the queues' cache lines to another core.
   */
  private int tryPoll(@Nullable Awaited result, long until) {
    if (allowed != Waiters.POLL || !Shortage.hasHeap() || !lock.tryAcquireForWaiter()) {
      Thread.onSpinWait();
      return 0;
    }
    int taken = NEEDS_POLLER;
    try {
      int polls = 0;
      do {
        taken = NEEDS_POLLER;
        taken = queues.pollAsWaiter();
        if (taken > 0) {
          served.setRelease(served.get() + taken);
        }
      } while (taken != NEEDS_POLLER
          && result != null
          && !result.hasResult()
          && (++polls % POLLS_PER_CLOCK_READ != 0 || clock.getAsLong() - until < 0));
      if (queues.takeUnparked()) {
        yieldWanted = true;
      }
    } catch (RuntimeException | Error e) {
      // The trouble may be this thread's alone. If it is not, the poller meets it too.
    } finally {
      if (taken == NEEDS_POLLER) {
        lock.passToPoller();
      }
      if (taken == NEEDS_POLLER || lock.releaseFromWaiter()) {
        queues.wakePoller();
      }
    }
    return taken;
  }

  /** The thread that will answer may be waiting for this very carrier or core. */
  private void letOthersRun(long now) {
    if (Thread.currentThread().isVirtual()
        && (yieldWanted || count.get() >= ONE_YIELDED)
        && !OFF_YIELD) {
      count.addAndGet(ONE_YIELDED);
      try {
        yieldCarrier();
      } finally {
        count.addAndGet(-ONE_YIELDED);
      }
    } else if (offering.allows(now) && !OFF_OFFER) {
      Cores.offer();
      // The core may go to another program instead, for a whole time slice.
      long later = clock.getAsLong();
      if (later - now > 2 * TICK_NANOS) {
        offering.wasted(later - now, later);
      } else {
        offering.saved(ROUND_TRIP_NANOS, later);
      }
    }
  }

  @SuppressWarnings("ThreadPriorityCheck") // only speed depends on the yield
  private void yieldCarrier() {
    if (yieldWanted) {
      yieldWanted = false;
    }
    Thread.yield();
  }

  /** Returns whether so many workers take turns that their posts should gather into one chain. */
  public boolean shouldDeferPosts() {
    return standingBy && count.get() >= YIELDED_TO_DEFER_POSTS * ONE_YIELDED && !OFF_DEFER;
  }

  public boolean isStandingBy() {
    return standingBy;
  }

  /** Has the poller's thread take the lock and do a round. Any thread may call it. */
  public void recall() {
    if (lock.requestForPoller()) {
      queues.wakePoller();
    }
  }

  /** For assertions: returns whether the poller, or else some waiter, has the lock. */
  public boolean isPolledBy(boolean poller) {
    return poller ? lock.isHeldByPoller() : lock.isHeldByWaiter();
  }

  // The poller's side.

  /** While working: begins a standby if one is due, and returns whether it did. */
  public boolean beginStandby(boolean anyway) {
    if (count.get() == 0 && !anyway) {
      return false;
    }
    long now = clock.getAsLong();
    checkCarriers(now);
    if (allowed != Waiters.POLL || !standing.allows(now)) {
      return false;
    }
    standbyStart = now;
    standbyCost = PATIENCE_NANOS / 2;
    served.setRelease(0);
    yieldWanted = true;
    standingBy = true;
    if (count.get() == 0 && !anyway) {
      standingBy = false;
      return false;
    }
    lock.releaseFromPoller();
    return true;
  }

  /** While standing by: returns how long to park, or 0 if it is time to {@link #resume}. */
  public long nextTick() {
    if (lock.isHeldByPoller()) {
      return 0;
    }
    long now = clock.getAsLong();
    long absent = Math.min(now - standbyStart, now - lastStep.get());
    // A waiter that is still there has only lost its core, perhaps to this thread.
    if (absent >= (count.get() != 0 ? LONG_TICK_NANOS : TICK_NANOS)) {
      standbyCost = absent;
      return 0;
    }
    checkCarriers(now);
    return probePending || absent > TICK_NANOS / 4
        ? TICK_NANOS
        : Math.clamp((now - standbyStart) / 2, TICK_NANOS, LONG_TICK_NANOS);
  }

  /** While working: lets waiters poll, as the poller goes to sleep with its queues armed. */
  public void beginSleep() {
    lock.releaseFromPoller();
  }

  /**
   * Ends a standby or a sleep, and returns whether the poller is working again. If it is not, a
   * waiter is in the middle of a poll, and wakes the poller when it ends.
   */
  public boolean resume() {
    standingBy = false;
    lock.requestForPoller();
    if (!lock.isHeldByPoller()) {
      return false;
    }
    if (standbyCost > 0) {
      long now = clock.getAsLong();
      long gain =
          Math.min(served.get() * ROUND_TRIP_NANOS, LONG_TICK_NANOS + standbyCost) - standbyCost;
      if (gain >= 0) {
        standing.saved(gain, now);
      } else {
        standing.wasted(-gain, now);
      }
      standbyCost = 0;
    }
    return true;
  }

  private void checkCarriers(long now) {
    if (probePending) {
      if (now - probeStart >= TICK_NANOS && !carriersWanted) {
        carriersWanted = true;
        // If the probe ran just before that, it will not clear the flag.
        if (!probePending) {
          carriersWanted = false;
        }
      }
    } else if (virtualWaiterSeen && now - probeStart >= TIME_SLICE_NANOS) {
      virtualWaiterSeen = false;
      probeStart = now;
      probePending = true;
      virtualThreads.execute(probe);
    }
  }

  /** The waiters that its poll wakes all join the queue of one carrier, where they are fastest. */
  private void probe() {
    probePending = false;
    if (carriersWanted) {
      carriersWanted = false;
      tryPoll(() -> false, clock.getAsLong() + ROUND_TRIP_NANOS);
    }
  }
}
