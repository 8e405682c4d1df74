package io.rdmaasync.internal.queue;

import io.rdmaasync.internal.base.LibraryThreads;
import java.util.ArrayList;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** Collects futures that are to be finished once the caller holds no lock, in the order given. */
public interface Finisher {
  /** Adds a future with its result or {@link io.rdmaasync.RdmaException}. */
  void add(PolledFuture<?> future, @Nullable Object outcome);

  /** Runs a step on a new virtual thread, and then finishes there what it collected. */
  static void onVirtualThread(Consumer<Finisher> step) {
    LibraryThreads.virtual()
        .execute(
            () -> {
              var finishes = new ArrayList<Runnable>();
              step.accept((future, outcome) -> finishes.add(() -> future.finish(outcome)));
              finishes.forEach(Runnable::run);
            });
  }
}
