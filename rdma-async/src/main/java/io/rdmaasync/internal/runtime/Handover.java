package io.rdmaasync.internal.runtime;

import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;

/** Gives an item, such as a connection or lease, to a future that may have been cancelled. */
public final class Handover {
  private Handover() {}

  /** Returns whether the future took the item. If it did not, the item is still the giver's. */
  @SuppressWarnings("ReferenceEquality") // the very same item
  public static <T extends @Nullable Object> boolean give(CompletableFuture<T> future, T item) {
    while (true) {
      try {
        // A stage can run out of heap after the future has its value. Completing it again runs the
        // other stages and returns false, so the value is compared too.
        return future.complete(item)
            || (!future.isCompletedExceptionally() && future.getNow(item) == item);
      } catch (Error e) {
        Shortage.recoverFrom(e);
      }
    }
  }
}
