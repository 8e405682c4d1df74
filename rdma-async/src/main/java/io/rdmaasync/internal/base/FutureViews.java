package io.rdmaasync.internal.base;

import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import org.jspecify.annotations.Nullable;

/** Hands internal futures to users. */
public final class FutureViews {
  private FutureViews() {}

  /**
   * Returns a user's own view of an internal future. Completing the view leaves the source alone,
   * and its stages run on a virtual thread, never on the thread that finishes the source.
   */
  public static <T extends @Nullable Object> RdmaFuture<T> following(CompletableFuture<T> source) {
    var view = new RdmaFuture<T>();
    Executor executor = source.isDone() ? Runnable::run : LibraryThreads.virtual();
    LibraryThreads.whenDone(
        source,
        (value, error) ->
            executor.execute(
                () -> {
                  if (error == null) {
                    view.complete(value);
                  } else {
                    view.completeExceptionally(LibraryThreads.unwrap(error));
                  }
                }));
    return view;
  }
}
