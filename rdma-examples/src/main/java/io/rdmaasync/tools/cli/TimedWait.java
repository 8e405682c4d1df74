package io.rdmaasync.tools.cli;

import java.time.Duration;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import java.util.function.Supplier;

/**
 * Waits for futures with a time-out, and stops waiting at Ctrl-C. A stock tool sends no heartbeat,
 * so a time-out is the only way to notice that it has gone.
 */
public record TimedWait(Duration timeout, StopSignal stop) {
  private static final long STOP_CHECK_NANOS = TimeUnit.MILLISECONDS.toNanos(100);

  /** Refuses a time-out of zero as bad usage. */
  public TimedWait {
    Usage.require(timeout.isPositive(), "--timeout must be more than 0");
  }

  /** Joins the future, or fails with "timed out waiting for", followed by {@code what}. */
  public <T> T await(CompletableFuture<T> future, Supplier<String> what) {
    long start = System.nanoTime();
    while (!stop.requested()) {
      try {
        return future.get(Math.min(STOP_CHECK_NANOS, timeout.toNanos()), TimeUnit.NANOSECONDS);
      } catch (TimeoutException e) {
        if (System.nanoTime() - start >= timeout.toNanos()) {
          throw expired(what.get());
        }
      } catch (ExecutionException e) {
        return future.join();
      } catch (InterruptedException e) {
        Thread.currentThread().interrupt();
        break;
      }
    }
    throw ToolException.interrupted();
  }

  /** Returns the failure for a wait that has timed out. */
  public ToolException expired(String what) {
    return ToolException.failed(
        "timed out after " + Durations.format(timeout) + " waiting for " + what);
  }
}
