package io.rdmaasync.internal.queue;

import io.rdmaasync.internal.runtime.LibraryThreads;
import io.rdmaasync.internal.runtime.Shortage;
import java.util.ArrayList;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * Collects futures while the caller holds a lock, and finishes them in that order once it holds
 * none. So no user's stage runs under a lock.
 */
public interface Finisher {
  /** Adds a future with its result or {@link io.rdmaasync.RdmaException}. */
  void add(PolledFuture<?> future, @Nullable Object outcome);

  /** Runs a step, and then finishes on this thread what it collected. */
  static void after(Consumer<Finisher> step) {
    var finishes = new ArrayList<Runnable>();
    Finisher collector = (future, outcome) -> finishes.add(() -> future.finish(outcome));
    try {
      step.accept(collector);
    } finally {
      // Nothing else would finish these futures, so a full heap must not keep this from it.
      for (int i = 0; i < finishes.size(); i++) {
        Shortage.persist(finishes.get(i));
      }
    }
  }

  /** Does {@link #after} on another thread, on which users' stages may run and block. */
  static void inBackground(Consumer<Finisher> step) {
    LibraryThreads.prompt().execute(() -> after(step));
  }
}
