package io.rdmaasync;

import io.rdmaasync.RdmaException.Kind;
import io.rdmaasync.internal.Wiring;
import java.time.Duration;
import java.util.concurrent.CancellationException;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.Future;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * The blocking forms of the calls that hand over an item. Each rests on one promise of its future:
 * if cancelling it succeeds, the item stays for the next call.
 */
final class Waits {
  private static final long RETRY_NANOS = 50_000_000;

  private Waits() {}

  /**
   * Makes the call and waits for its item. A bad time-out or an earlier interrupt is thrown before
   * the call is made, so a loop stops even if there is always an item.
   */
  static <T> T take(Supplier<CompletableFuture<T>> call, Duration timeout)
      throws InterruptedException, TimeoutException {
    nanos(timeout);
    if (Thread.interrupted()) {
      throw new InterruptedException();
    }
    return take(call.get(), timeout);
  }

  /**
   * Waits for the item, and cancels the future if the wait ends in any other way. If the cancelling
   * comes too late, the item is returned after all, and the interrupt status is kept.
   */
  static <T> T take(CompletableFuture<T> future, Duration timeout)
      throws InterruptedException, TimeoutException {
    try {
      return future.get(nanos(timeout), TimeUnit.NANOSECONDS);
    } catch (ExecutionException e) {
      throw failure(e.getCause());
    } catch (CancellationException e) {
      throw new RdmaException(Kind.CLOSED, "the wait was cancelled", e);
    } catch (InterruptedException e) {
      if (withdraw(future)) {
        throw e;
      }
      Thread.currentThread().interrupt();
    } catch (TimeoutException e) {
      if (withdraw(future)) {
        throw new TimeoutException("nothing came within " + timeout.toMillis() + " ms");
      }
    } catch (RuntimeException | Error e) {
      if (withdraw(future)) {
        throw e;
      }
    }
    if (future.state() == Future.State.FAILED) {
      throw failure(future.exceptionNow());
    }
    return future.join();
  }

  /** Cancelling needs a little heap, and a future that stayed alive would swallow an item. */
  private static boolean withdraw(Future<?> future) {
    while (true) {
      try {
        return future.cancel(false);
      } catch (OutOfMemoryError e) {
        // No timed park, from which a virtual thread may never wake while the heap is full.
        for (long start = System.nanoTime(); System.nanoTime() - start < RETRY_NANOS; ) {
          Thread.onSpinWait();
        }
      }
    }
  }

  /** Counts a time-out of more than 292 years as that. */
  private static long nanos(Duration timeout) {
    return TimeUnit.NANOSECONDS.convert(Wiring.checkTimeout(timeout));
  }

  private static RdmaException failure(@Nullable Throwable cause) {
    return cause instanceof RdmaException known
        ? known
        : new RdmaException(Kind.BROKEN, "the call failed: " + cause, cause);
  }
}
