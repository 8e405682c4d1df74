package io.rdmaasync.internal.polling;

import static io.rdmaasync.internal.polling.Lane.NEEDS_POLLER;

import io.rdmaasync.internal.runtime.PaddedLong;
import io.rdmaasync.internal.runtime.Shortage;
import io.rdmaasync.internal.runtime.TimeBudget;
import java.util.Arrays;
import java.util.function.LongSupplier;
import org.jspecify.annotations.Nullable;

/**
 * Decides who polls one poller's completion queues.
 *
 * <p>Handing a result from the poller to a waiting thread costs more than a card's round trip. So a
 * <em>waiter</em> may poll for itself: a thread in {@code join()} or {@code get()}, or a Netty loop
 * that has just moved data. The queues are grouped in {@linkplain Lane lanes}, each with a {@link
 * PollingLock}. The poller's thread is always in one of three states:
 *
 * <pre>
 *                    nothing to do            a waiter is there
 *     ASLEEP      &lt;-----------------  WORKING  ----------------&gt;    STANDING BY
 *  queues armed,                      has every                    queues unarmed,
 *  waiters may poll  ---------------&gt;   lock   &lt;----------------   waiters poll
 *                 an event, a recall        a recall, a tick with no poll
 * </pre>
 *
 * <p>It stands by unarmed, since each event would cost an interrupt and a wake-up. It is
 * <em>recalled</em> for a task of the engine, for a future that has stages, which no waiter may
 * run, and when the last waiter gives up and parks. A waiter that has its result just leaves, so
 * the poller also looks after every <em>tick</em> whether anyone still polls.
 *
 * <p>A waiter enters its lane, takes {@linkplain #step steps} until it has its result or runs out
 * of patience, and leaves. A step polls if the lock is free, and otherwise only spins. Every few
 * microseconds one step also <em>sweeps</em> the lanes that have no waiter. Virtual threads take
 * turns by yielding their carrier, which wakes nobody, and the one whose result is still missing
 * when its turn comes polls for all.
 *
 * <p>Waiting, standing by and offering the core are gambles, and each has a {@link TimeBudget} that
 * stops it while it does not pay.
 *
 * <p>A {@link CarrierProbe} keeps waiters that only yield to each other from starving other virtual
 * threads.
 */
public final class WhoPolls {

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

  private static final long ONE_WAITER = 1;
  private static final long ONE_YIELDED = 1L << 32;

  /** What a thread waits for. */
  public interface Awaited {
    boolean hasResult();
  }

  /** What waiters are allowed to do. */
  public enum Waiters {
    PARK,
    SPIN,
    POLL
  }

  /** The world outside, which a test replaces. */
  public interface Host {
    long nanoTime();

    /** Returns how many virtual threads can run at once. */
    int carriers();

    void startVirtualThread(Runnable task);

    /** Wakes the poller's thread, which has been given a lock. */
    void wakePoller();
  }

  private final Host host;
  private final LongSupplier clock;
  private final Waiters allowed;
  private final CarrierProbe probe;
  private final PaddedLong lastSweep = PaddedLong.create();
  private volatile Lane[] lanes;
  private volatile boolean standingBy;

  // The poller's own.
  private final TimeBudget standing;
  private long standbyStart;
  private long standbyCost;

  /** Starts with the poller working. */
  public WhoPolls(Host host, Waiters allowed, Lane first) {
    this.host = host;
    clock = host::nanoTime;
    this.allowed = allowed;
    lanes = new Lane[] {first};
    long now = host.nanoTime();
    probe = new CarrierProbe(host, now, this::pollForParked);
    standing = new TimeBudget(LONG_TICK_NANOS, now);
    lastSweep.set(now);
  }

  // The waiters' side.

  /**
   * Waits for a result without parking, for some microseconds or the given limit. If there is none
   * by then, another thread will poll while the caller parks.
   */
  public void await(Lane lane, Awaited result, long limitNanos) {
    boolean isVirtual = Thread.currentThread().isVirtual();
    if (isVirtual && probe.areCarriersWanted()) {
      return; // the probe polls when it runs, and until then the ticks do
    }
    if (!standingBy && (allowed == Waiters.PARK || !lane.waiting.allows(host.nanoTime()))) {
      needPoller();
      return;
    }
    if (isVirtual && !lane.virtualWaiterSeen) {
      lane.virtualWaiterSeen = true;
    }
    // Yield before polling: this result needs a round trip, and other workers' are likely ready.
    boolean yields = isVirtual && (lane.yieldWanted || probe.isCrowded() || lane.count.get() != 0);
    long share = yields ? ONE_WAITER + ONE_YIELDED : ONE_WAITER;
    lane.count.addAndGet(share);
    try {
      if (yields) {
        yieldCarrier(lane);
        if (result.hasResult()) {
          return;
        }
        share = ONE_WAITER;
        lane.count.addAndGet(-ONE_YIELDED);
      }
      stepUntil(lane, result, limitNanos);
    } finally {
      lane.count.addAndGet(-share);
    }
    if (!result.hasResult()) {
      needPoller();
    }
  }

  private void stepUntil(Lane lane, Awaited result, long limitNanos) {
    long since = host.nanoTime();
    if (!lane.waiting.allows(since)) {
      return;
    }
    for (long now = since; step(lane, result, since, now); now = host.nanoTime()) {
      if (result.hasResult()) {
        noteResult(lane, now);
        return;
      }
      if (now - since >= limitNanos) {
        lane.waiting.wasted(now - since, now);
        return;
      }
    }
  }

  /** Counts a loop as a waiter until it {@linkplain #leave leaves}, unless it should sleep. */
  public boolean enter(Lane lane, long now) {
    if (allowed != Waiters.POLL || !lane.waiting.allows(now)) {
      return false;
    }
    lane.count.addAndGet(ONE_WAITER);
    return true;
  }

  /**
   * Polls, or spins if another thread is polling. Returns false if a waiter that has had no result
   * since that time should give up.
   *
   * @param result null for a loop, which waits for no one result and so polls once
   */
  public boolean step(Lane lane, @Nullable Awaited result, long since, long now) {
    long waited = now - since;
    boolean mayPoll = allowed == Waiters.POLL && !lane.lock.isHeldByPoller();
    if (waited > (mayPoll ? PATIENCE_NANOS : WAKE_UP_NANOS)) {
      lane.waiting.wasted(Math.min(waited, PATIENCE_NANOS), now);
      return false;
    }
    // Writing the time at each step would move its cache line between cores for nothing.
    if (now - lane.lastStep.get() > ROUND_TRIP_NANOS) {
      lane.lastStep.setRelease(now);
      sweepIfDue(lane, now);
    }
    if (tryPoll(lane, lane, result, since + ROUND_TRIP_NANOS) <= 0 && waited > ROUND_TRIP_NANOS) {
      letOthersRun(lane, now);
    }
    return true;
  }

  private void sweepIfDue(Lane own, long now) {
    Lane[] all = lanes;
    long last = lastSweep.get();
    if (standingBy && now - last > WAKE_UP_NANOS && lastSweep.compareAndSet(last, now)) {
      for (Lane lane : all) {
        if (now - lane.lastStep.get() > WAKE_UP_NANOS) {
          tryPoll(own, lane, null, now);
        }
      }
    }
  }

  /** Notes that a waiter has got a result without sleeping. */
  public void noteResult(Lane lane, long now) {
    lane.waiting.saved(WAKE_UP_NANOS, now);
  }

  /**
   * Notes that a loop has worked on its channels for so long. It may spin for as long again, since
   * its peer is likely to take about that time to answer.
   */
  public void noteBusy(Lane lane, long nanos, long now) {
    lane.waiting.saved(Math.min(nanos, Lane.MOST_WAITING_NANOS), now);
  }

  /** Ends what {@link #enter} began, before the loop sleeps. */
  public void leave(Lane lane) {
    lane.count.addAndGet(-ONE_WAITER);
    needPoller();
  }

  /** Recalls a poller that is standing by with no waiter left. */
  public void needPoller() {
    // The poller sets its flag and then reads the counts, so one of the two sees the other.
    if (standingBy && !hasAtLeast(ONE_WAITER)) {
      recall();
    }
  }

  private boolean hasAtLeast(long count) {
    for (Lane lane : lanes) {
      if (lane.count.get() >= count) {
        return true;
      }
    }
    return false;
  }

  /**
   * Polls a lane unless another thread does, and returns what the last poll took. It keeps the lock
   * up to the given time, since each change of hands moves the queues' cache lines to another core.
   */
  private int tryPoll(Lane own, Lane lane, @Nullable Awaited result, long until) {
    if (allowed != Waiters.POLL || !Shortage.hasHeap() || !lane.lock.tryAcquireForWaiter()) {
      Thread.onSpinWait();
      return 0;
    }
    int taken = NEEDS_POLLER;
    try {
      int polls = 0;
      do {
        taken = NEEDS_POLLER;
        taken = lane.pollAsWaiter();
        if (taken > 0) {
          lane.served.setRelease(lane.served.get() + taken);
        }
      } while (taken != NEEDS_POLLER
          && result != null
          && !result.hasResult()
          && (++polls % POLLS_PER_CLOCK_READ != 0 || host.nanoTime() - until < 0));
      if (lane.takeUnparked()) {
        own.yieldWanted = true;
      }
    } catch (RuntimeException | Error e) {
      // The trouble may be this thread's alone. If it is not, the poller meets it too.
    } finally {
      if (taken == NEEDS_POLLER) {
        lane.lock.passToPoller();
      }
      if (taken == NEEDS_POLLER || lane.lock.releaseFromWaiter()) {
        host.wakePoller();
      }
    }
    return taken;
  }

  /**
   * The thread that will answer may be waiting for this very carrier or core. Only a lone waiter
   * offers its core, since several would mostly pass it among themselves.
   */
  private void letOthersRun(Lane lane, long now) {
    if (Thread.currentThread().isVirtual() && (lane.yieldWanted || hasAtLeast(ONE_YIELDED))) {
      lane.count.addAndGet(ONE_YIELDED);
      try {
        yieldCarrier(lane);
      } finally {
        lane.count.addAndGet(-ONE_YIELDED);
      }
    } else if (lane.count.get() % ONE_YIELDED <= ONE_WAITER) {
      lane.offers.offer(now, clock);
    }
  }

  @SuppressWarnings("ThreadPriorityCheck") // only speed depends on the yield
  private static void yieldCarrier(Lane lane) {
    if (lane.yieldWanted) {
      lane.yieldWanted = false;
    }
    Thread.yield();
  }

  /** Returns whether so many workers take turns that their posts should gather into one chain. */
  public boolean shouldDeferPosts(Lane lane) {
    return standingBy && lane.count.get() >= YIELDED_TO_DEFER_POSTS * ONE_YIELDED;
  }

  public boolean isStandingBy() {
    return standingBy;
  }

  /** Has the poller's thread take the locks and do a round. Any thread may call it. */
  public void recall() {
    if (lanes[0].lock.requestForPoller()) {
      host.wakePoller();
    }
  }

  // The poller's side.

  /** While working: adds a lane, whose lock is the poller's from its start. */
  public void add(Lane lane) {
    Lane[] more = Arrays.copyOf(lanes, lanes.length + 1);
    more[lanes.length] = lane;
    lanes = more;
  }

  /** While working: begins a standby if one is due, and returns whether it did. */
  public boolean beginStandby() {
    if (!hasAtLeast(ONE_WAITER)) {
      return false;
    }
    long now = host.nanoTime();
    probe.check(lanes, now);
    if (allowed != Waiters.POLL || !standing.allows(now)) {
      return false;
    }

    standbyStart = now;
    standbyCost = PATIENCE_NANOS / 2;
    for (Lane lane : lanes) {
      lane.served.setRelease(0);
      lane.yieldWanted = true;
    }
    standingBy = true;
    release();
    needPoller(); // the waiter may have left just now, and found nobody to recall
    return true;
  }

  /** While working: lets waiters poll, as the poller stands by or goes to sleep. */
  public void release() {
    for (Lane lane : lanes) {
      lane.lock.releaseFromPoller();
    }
  }

  /** Returns whether it has been given a lock since {@link #release}. */
  public boolean isRecalled() {
    for (Lane lane : lanes) {
      if (lane.lock.isHeldByPoller()) {
        return true;
      }
    }
    return false;
  }

  /** While standing by: returns how long to park, or 0 if it is time to {@link #resume}. */
  public long nextTick() {
    if (isRecalled()) {
      return 0;
    }
    long now = host.nanoTime();
    long absent = Math.min(now - standbyStart, now - lastSweep.get());
    // A waiter that is still there has only lost its core, perhaps to this thread.
    if (absent >= (hasAtLeast(ONE_WAITER) ? LONG_TICK_NANOS : TICK_NANOS)) {
      standbyCost = absent;
      return 0;
    }
    probe.check(lanes, now);
    return probe.isPending() || absent > TICK_NANOS / 4
        ? TICK_NANOS
        : Math.clamp((now - standbyStart) / 2, TICK_NANOS, LONG_TICK_NANOS);
  }

  /**
   * Ends a standby or a sleep, and returns whether the poller is working again. If it is not, a
   * waiter is in the middle of a poll, and wakes the poller when that ends.
   */
  public boolean resume() {
    standingBy = false;
    boolean hasAll = true;
    long served = 0;
    for (Lane lane : lanes) {
      lane.lock.requestForPoller();
      hasAll &= lane.lock.isHeldByPoller();
      served += lane.served.get();
    }
    if (hasAll && standbyCost > 0) {
      long gain = Math.min(served * ROUND_TRIP_NANOS - standbyCost, LONG_TICK_NANOS);
      if (gain >= 0) {
        standing.saved(gain, host.nanoTime());
      } else {
        standing.wasted(-gain, host.nanoTime());
      }
      standbyCost = 0;
    }
    return hasAll;
  }

  /**
   * Polls for the parked waiters. Those that it wakes all join one carrier's queue, where they run
   * fastest.
   */
  private void pollForParked() {
    long until = host.nanoTime() + ROUND_TRIP_NANOS;
    for (Lane lane : lanes) {
      tryPoll(lane, lane, () -> false, until);
    }
  }
}
