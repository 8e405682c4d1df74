package io.rdmaasync.netty;

import io.rdmaasync.internal.runtime.LibraryThreads;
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

  /** Cancels the future. If it has a result already, that is closed off the loop. */
  static <T> void abandon(CompletableFuture<T> future, Consumer<T> close) {
    if (!future.cancel(false) && !future.isCompletedExceptionally()) {
      LibraryThreads.prompt().execute(() -> close.accept(future.resultNow()));
    }
  }
}
