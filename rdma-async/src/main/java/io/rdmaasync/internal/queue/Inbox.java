package io.rdmaasync.internal.queue;

import java.util.concurrent.atomic.AtomicReference;
import org.jspecify.annotations.Nullable;

/** The operations that callers have left for a queue's poster: a lock-free stack. */
final class Inbox {
  private final AtomicReference<@Nullable Operation<?>> top = new AtomicReference<>();

  boolean isEmpty() {
    return top.get() == null;
  }

  /** Returns whether the inbox was empty. If not, whoever filled it sees to its being posted. */
  boolean add(Operation<?> operation) {
    Operation<?> newest;
    do {
      newest = top.get();
      operation.next = newest;
    } while (!top.compareAndSet(newest, operation));
    return newest == null;
  }

  /** Empties the inbox, and returns its oldest operation, from which the others are linked. */
  @Nullable Operation<?> takeAll() {
    if (isEmpty()) {
      return null;
    }
    Operation<?> oldest = null;
    for (Operation<?> newest = top.getAndSet(null); newest != null; ) {
      Operation<?> older = newest.next;
      newest.next = oldest;
      oldest = newest;
      newest = older;
    }
    return oldest;
  }
}
