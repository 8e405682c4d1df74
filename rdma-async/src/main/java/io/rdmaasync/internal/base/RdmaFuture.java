package io.rdmaasync.internal.base;

import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.Executor;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import org.jspecify.annotations.Nullable;

/**
 * The library's future, and that of every stage derived from it: it refuses to be awaited on a
 * poller, and runs its {@code *Async} stages on virtual threads.
 */
public class RdmaFuture<T extends @Nullable Object> extends CompletableFuture<T> {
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
  public final <U> CompletableFuture<U> newIncompleteFuture() {
    return new RdmaFuture<>();
  }

  @Override
  public final Executor defaultExecutor() {
    return LibraryThreads.virtual();
  }

  @Override
  public final T join() {
    if (!isDone()) {
      beforeWaiting();
      park();
    }
    return super.join();
  }

  @Override
  public final T get() throws InterruptedException, ExecutionException {
    beforeWaiting();
    return super.get();
  }

  @Override
  public final T get(long timeout, TimeUnit unit)
      throws InterruptedException, ExecutionException, TimeoutException {
    if (timeout > 0) {
      beforeWaiting();
    }
    return super.get(timeout, unit);
  }

  /** May wait briefly for the result without parking. */
  protected void spin() {}

  /** May block until the future is done, more cheaply than {@link CompletableFuture} does. */
  protected void park() {}

  private void beforeWaiting() {
    if (isDone()) {
      return;
    }
    if (NonBlockingThread.isCurrent()) {
      throw new IllegalStateException(
          "join() or get() on the CQ poller thread would wait for that same thread. Chain with thenCompose, use an *Async stage such as thenApplyAsync, or set PollerOptions.withCompletionExecutor");
    }
    spin();
  }
}
