package io.rdmaasync.internal.runtime;

import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.Executor;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * The library's future, and that of every stage derived from it: it refuses to be awaited on a
 * poller, and runs its {@code *Async} stages on virtual threads.
 */
public class RdmaFuture<T extends @Nullable Object> extends CompletableFuture<T> {
  /** The time limit of a wait that has none. */
  protected static final long FOREVER = Long.MAX_VALUE;

  /** Returns a pending future, which is printed as what it stands for, such as an accept. */
  public static <T extends @Nullable Object> RdmaFuture<T> standingFor(Supplier<String> what) {
    return new RdmaFuture<>() {
      @Override
      protected String describe() {
        return what.get();
      }
    };
  }

  /** Returns a future that has failed. */
  public static <T extends @Nullable Object> RdmaFuture<T> failed(Throwable error) {
    var future = new RdmaFuture<T>();
    future.completeExceptionally(error);
    return future;
  }

  /** Returns a future that has succeeded without a value. */
  public static RdmaFuture<Void> done() {
    var future = new RdmaFuture<Void>();
    future.complete(null);
    return future;
  }

  /** Returns a future that has succeeded. */
  public static <T extends @Nullable Object> RdmaFuture<T> of(T value) {
    var future = new RdmaFuture<T>();
    future.complete(value);
    return future;
  }

  @Override
  public <U> CompletableFuture<U> newIncompleteFuture() {
    return new RdmaFuture<>();
  }

  @Override
  public final Executor defaultExecutor() {
    return LibraryThreads.virtual();
  }

  @Override
  public final T join() {
    refuseOnPoller();
    var _ = beginWait(); // it cannot end early
    if (!hasResult()) {
      awaitResult(false, FOREVER);
    }
    return super.join();
  }

  @Override
  public final T get() throws InterruptedException, ExecutionException {
    try {
      return get(FOREVER, TimeUnit.NANOSECONDS);
    } catch (TimeoutException e) {
      throw new AssertionError("a wait without a limit timed out", e);
    }
  }

  @Override
  public final T get(long timeout, TimeUnit unit)
      throws InterruptedException, ExecutionException, TimeoutException {
    long nanos = unit.toNanos(timeout);
    if (nanos > 0) {
      refuseOnPoller();
    }
    if (!beginWait()) {
      return await(nanos);
    }
    try {
      return await(nanos);
    } catch (InterruptedException | TimeoutException | Error e) {
      endWait();
      if (!hasResult()) {
        throw e;
      }
      // The item came just then, and only this caller would see it.
      var _ = beginWait(); // which now only notes that it is seen
      if (e instanceof InterruptedException) {
        Thread.currentThread().interrupt();
      }
      return super.get();
    }
  }

  private T await(long nanos) throws InterruptedException, ExecutionException, TimeoutException {
    if (nanos <= 0 || hasResult()) {
      return super.get(0, TimeUnit.NANOSECONDS);
    }
    if (nanos == FOREVER) {
      awaitResult(true, FOREVER);
      return super.get();
    }
    long start = System.nanoTime();
    awaitResult(true, nanos);
    return super.get(hasResult() ? 0 : nanos - (System.nanoTime() - start), TimeUnit.NANOSECONDS);
  }

  /** Runs before a wait, and returns whether {@link #endWait} must run if that ends early. */
  boolean beginWait() {
    return false;
  }

  void endWait() {}

  /**
   * Waits for the result in a cheaper way than {@link CompletableFuture} has. It may return at any
   * time, since that class's wait follows, and it leaves an interrupt set.
   */
  protected void awaitResult(boolean interruptible, long nanos) {}

  /** Returns whether the future has finished. Unlike {@code isDone}, this shows no interest. */
  public final boolean hasResult() {
    return super.isDone();
  }

  /** Returns whether the future has succeeded with this very value. It shows no interest. */
  @SuppressWarnings("ReferenceEquality")
  protected final boolean hasValue(Object value) {
    return super.state() == State.SUCCESS && super.resultNow() == value;
  }

  /** Says what the future stands for, such as a write on a queue pair. */
  protected String describe() {
    return "future";
  }

  @Override
  public String toString() {
    return describe()
        + switch (super.state()) {
          case RUNNING -> " [pending]";
          case SUCCESS -> " [done]";
          case CANCELLED -> " [cancelled]";
          case FAILED -> " [failed: " + exceptionNow() + "]";
        };
  }

  private void refuseOnPoller() {
    if (!hasResult() && NonBlockingThread.isCurrent()) {
      throw new IllegalStateException(
          "join() or get() on the CQ poller thread would wait for that same thread. Chain with thenCompose, use an *Async stage such as thenApplyAsync, or set PollerOptions.withCompletionExecutor");
    }
  }
}
