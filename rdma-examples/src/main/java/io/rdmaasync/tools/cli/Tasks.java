package io.rdmaasync.tools.cli;

import java.util.List;
import java.util.concurrent.Callable;
import java.util.concurrent.CompletableFuture;
import java.util.function.Function;

/**
 * Runs tasks on threads of their own, and reports the first failure without waiting for the rest.
 */
public final class Tasks {
  private Tasks() {}

  /** Runs a task on a new thread of the builder's kind. */
  public static <T> CompletableFuture<T> start(Thread.Builder threads, Callable<T> task) {
    var result = new CompletableFuture<T>();
    threads.start(
        () -> {
          try {
            result.complete(task.call());
          } catch (Throwable e) {
            result.completeExceptionally(e);
          }
        });
    return result;
  }

  /** Runs a task on a platform thread, so that busy virtual threads cannot delay it. */
  public static <T> CompletableFuture<T> start(String name, Callable<T> task) {
    return start(Thread.ofPlatform().daemon().name(name), task);
  }

  /** Yields all the results in order, or the first failure as soon as it happens. */
  @SuppressWarnings("FutureReturnValueIgnored") // the stages only pass an outcome on
  public static <T> CompletableFuture<List<T>> all(List<CompletableFuture<T>> futures) {
    var all = new CompletableFuture<List<T>>();
    for (var future : futures) {
      future.whenComplete(
          (_, failure) -> {
            if (failure != null) {
              all.completeExceptionally(failure);
            }
          });
    }
    CompletableFuture.allOf(futures.toArray(CompletableFuture<?>[]::new))
        .thenRun(() -> all.complete(futures.stream().map(CompletableFuture::join).toList()));
    return all;
  }

  /** Applies a function to all items at once, each on a virtual thread, and waits. */
  public static <T, R> List<R> map(List<T> items, Function<T, R> function) {
    return all(items.stream()
            .map(item -> Tasks.<R>start(Thread.ofVirtual(), () -> function.apply(item)))
            .toList())
        .join();
  }
}
