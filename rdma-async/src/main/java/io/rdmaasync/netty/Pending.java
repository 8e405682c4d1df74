package io.rdmaasync.netty;

import io.rdmaasync.internal.runtime.Alarm;
import io.rdmaasync.internal.runtime.LibraryThreads;
import java.time.Duration;
import java.util.concurrent.CompletableFuture;
import java.util.function.Consumer;

/** Results that a channel has asked other threads for. */
final class Pending {
  private Pending() {}

  /** Has the member signalled when the future ends. */
  static <T> CompletableFuture<T> watch(CompletableFuture<T> future, LoopMember member) {
    LibraryThreads.whenDone(future, (_, _) -> member.signal());
    return future;
  }

  /** Returns a future that finishes when this one has ended, or after the time. */
  static CompletableFuture<?> atMost(CompletableFuture<?> future, Duration time) {
    var first = new CompletableFuture<Void>();
    Alarm deadline = LibraryThreads.schedule(() -> first.complete(null), time);
    LibraryThreads.whenDone(
        future,
        (_, _) -> {
          deadline.cancel();
          first.complete(null);
        });
    return first;
  }

  /** Cancels the future. If it has a result already, that is closed off the loop. */
  static <T> void abandon(CompletableFuture<T> future, Consumer<T> close) {
    if (!future.cancel(false) && !future.isCompletedExceptionally()) {
      LibraryThreads.prompt().execute(() -> close.accept(future.resultNow()));
    }
  }
}
