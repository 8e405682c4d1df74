package io.rdmaasync.tools.peer;

import java.util.ArrayDeque;
import java.util.Queue;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;

/**
 * A bounded queue that is read through futures. After {@link #fail}, readers get the remaining
 * items and then the failure.
 */
final class FutureQueue<T> {
  private final int capacity;
  private final Queue<T> items = new ArrayDeque<>();
  private final Queue<CompletableFuture<T>> readers = new ArrayDeque<>();
  private @Nullable Throwable failure;

  FutureQueue(int capacity) {
    this.capacity = capacity;
  }

  /** Returns false if there is no room. */
  synchronized boolean offer(T item) {
    return readers.isEmpty()
        ? items.size() < capacity && items.add(item)
        : readers.remove().complete(item);
  }

  synchronized CompletableFuture<T> take() {
    if (!items.isEmpty()) {
      return CompletableFuture.completedFuture(items.remove());
    }
    if (failure != null) {
      return CompletableFuture.failedFuture(failure);
    }
    var reader = new CompletableFuture<T>();
    readers.add(reader);
    return reader;
  }

  synchronized void fail(Throwable cause) {
    failure = cause;
    while (!readers.isEmpty()) {
      readers.remove().completeExceptionally(cause);
    }
  }
}
