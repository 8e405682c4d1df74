package io.rdmaasync.tools.measure;

import java.time.Duration;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import java.util.concurrent.locks.LockSupport;

/**
 * Ends a measured loop after a count, after a time, or when it is cut short. The loop only reads a
 * flag. The thread in {@link #watch} reads the clock and sets the flag, so that the loop does not
 * pay for the clock.
 */
public final class LoopLimit {
  /** A time that never passes. */
  public static final Duration NO_TIME_LIMIT = Duration.ofNanos(Long.MAX_VALUE);

  private static final long TICK_NANOS = Duration.ofMillis(50).toNanos();

  private final long count;
  private final long nanos;

  private long start;
  private volatile boolean over;
  private volatile boolean cutShort;

  /** Allows each loop {@code count} iterations, within the time. */
  public LoopLimit(long count, Duration time) {

    this.count = count;
    this.nanos = time.toNanos();
  }

  /** Returns whether a loop may start this iteration, counted from 0. */
  public boolean allows(long iteration) {
    return iteration < count && !over;
  }

  /** Sleeps until so many nanoseconds after {@code since}. Returns false if the loops end first. */
  public boolean sleep(long since, long nanosLater) {
    for (long left; !over && (left = nanosLater - (System.nanoTime() - since)) > 0; ) {
      LockSupport.parkNanos(Math.min(left, TICK_NANOS));
    }
    return !over;
  }

  /**
   * Returns the progress of loops that average so many iterations. Call it from the watching
   * thread.
   */
  public long percent(double iterations) {
    double byTime = (double) (System.nanoTime() - start) / (double) nanos;
    return (long) (100 * Math.min(1, Math.max(byTime, iterations / (double) Math.max(1, count))));
  }

  /** Ends the loops before their time. */
  public void cutShort() {
    if (!over) {
      cutShort = true;
      over = true;
    }
  }

  /** Returns whether {@link #cutShort} ended the loops. */
  public boolean wasCutShort() {
    return cutShort;
  }

  /**
   * Waits for the work, and ends its loops when the time is up. It runs {@code tick} every 50 ms.
   */
  public <T> T watch(CompletableFuture<T> work, Runnable tick)
      throws InterruptedException, ExecutionException {
    start = System.nanoTime();
    try {
      while (true) {
        long left = nanos - (System.nanoTime() - start);
        if (left <= 0) {
          over = true;
        }
        try {
          return work.get(left > 0 ? Math.min(left, TICK_NANOS) : TICK_NANOS, TimeUnit.NANOSECONDS);
        } catch (TimeoutException e) {
          tick.run();
        }
      }
    } finally {
      over = true;
    }
  }
}
