package io.rdmaasync.internal.runtime;

import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import java.util.concurrent.TimeUnit;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * What all users see of a {@link Milestone}. One user must not be able to finish it for the others,
 * so {@code cancel} and {@code complete} return false, and time-outs apply to a {@link #copy}.
 */
final class SharedFuture<T extends @Nullable Object> extends RdmaFuture<T> {
  private final Supplier<String> what;

  SharedFuture(Supplier<String> what) {
    this.what = what;
  }

  /**
   * Finishes the future in the background. Every thread that finishes a future helps to run its
   * stages, so with a thread for each, one that blocks holds up no other.
   */
  void announce(T value, @Nullable Throwable error) {
    for (int stages = getNumberOfDependents(); stages >= 0; stages--) {
      LibraryThreads.prompt().execute(() -> finish(value, error));
    }
  }

  private void finish(T value, @Nullable Throwable error) {
    if (error == null) {
      super.complete(value);
    } else {
      super.completeExceptionally(LibraryThreads.unwrap(error));
    }
  }

  /** Returns a future of the caller's own, which this one forgets if it is given up. */
  @Override
  public CompletableFuture<T> copy() {
    RdmaFuture<T> copy = standingFor(what);
    // Unlike a stage, anyOf takes itself off the futures that did not finish it.
    var _ =
        anyOf(this, copy)
            .whenComplete(
                (_, _) -> {
                  if (isDone()) {
                    LibraryThreads.forward(this, copy);
                  }
                });
    return copy;
  }

  @Override
  public CompletableFuture<T> orTimeout(long timeout, TimeUnit unit) {
    return copy().orTimeout(timeout, unit);
  }

  @Override
  public CompletableFuture<T> completeOnTimeout(T value, long timeout, TimeUnit unit) {
    return copy().completeOnTimeout(value, timeout, unit);
  }

  @Override
  public CompletableFuture<T> completeAsync(Supplier<? extends T> supplier, Executor executor) {
    return copy().completeAsync(supplier, executor);
  }

  @Override
  public boolean cancel(boolean mayInterruptIfRunning) {
    return false;
  }

  @Override
  public boolean complete(T value) {
    return false;
  }

  @Override
  public boolean completeExceptionally(Throwable error) {
    return false;
  }

  @Override
  public void obtrudeValue(T value) {
    throw cannotBeFinished();
  }

  @Override
  public void obtrudeException(Throwable error) {
    throw cannotBeFinished();
  }

  private UnsupportedOperationException cannotBeFinished() {
    return new UnsupportedOperationException(
        "all callers share the " + describe() + "; call copy() for a future of your own");
  }

  @Override
  protected String describe() {
    return what.get();
  }
}
