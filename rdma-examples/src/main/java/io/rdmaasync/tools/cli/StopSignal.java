package io.rdmaasync.tools.cli;

import java.time.Duration;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.TimeUnit;

/**
 * Tells a command of Ctrl-C or SIGTERM. A command that has checked this signal gets a grace period
 * in which to print its results. One that never has would not react, so the process ends at once.
 */
public final class StopSignal {
  private final Set<Runnable> waiters = ConcurrentHashMap.newKeySet();
  private volatile boolean requested;
  private volatile boolean watched;
  private volatile Duration grace = Duration.ofSeconds(20);

  /** Asks the command to stop. */
  public void request() {
    requested = true;
    waiters.forEach(Runnable::run);
  }

  /** Returns whether the command should stop. It is cheap enough for an inner loop. */
  public boolean requested() {
    if (!watched) {
      watched = true;
    }
    return requested;
  }

  /** Joins the future, or throws {@link ToolException#interrupted} if a stop comes first. */
  public <T> T await(CompletableFuture<T> future) {
    if (!awaitQuietly(future)) {
      throw ToolException.interrupted();
    }
    return future.join();
  }

  /** Sleeps, and returns false if a stop cut that short. */
  public boolean sleep(Duration time) {
    var timer = new CompletableFuture<Boolean>();
    return awaitQuietly(timer.completeOnTimeout(true, time.toNanos(), TimeUnit.NANOSECONDS));
  }

  /** Sets how long the command may take to return after a request. The default is 20 seconds. */
  public void allow(Duration time) {
    watched = true;
    grace = time;
  }

  /** Returns how long the command may take to return after a request. */
  public Duration grace() {
    return watched ? grace : Duration.ZERO;
  }

  /** Waits for the future to finish in any way, and returns false if a stop comes first. */
  public boolean awaitQuietly(CompletableFuture<?> future) {
    var woken = new CompletableFuture<Boolean>();
    Runnable waiter = () -> woken.complete(true);
    waiters.add(waiter);
    try {
      if (!requested()) {
        CompletableFuture.anyOf(future, woken).exceptionally(_ -> false).join();
      }
      return future.isDone();
    } finally {
      waiters.remove(waiter);
    }
  }
}
