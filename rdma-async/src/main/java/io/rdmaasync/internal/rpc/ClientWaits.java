package io.rdmaasync.internal.rpc;

import static java.util.concurrent.TimeUnit.MILLISECONDS;

import io.rdmaasync.RdmaException;
import io.rdmaasync.internal.runtime.LibraryThreads;
import io.rdmaasync.internal.runtime.Shortage;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.Semaphore;
import java.util.concurrent.TimeoutException;
import org.jspecify.annotations.Nullable;

/**
 * How a call's thread waits for its client. If that takes long, it gives its turn away, so that
 * clients which are frozen or slow cannot hold all of the server's. An interrupt does not end a
 * wait, since the device may be using the handler's memory.
 */
final class ClientWaits {
  private static final long PATIENCE_MILLIS = 200;

  private ClientWaits() {}

  /** Returns the operation's failure, if it has one. */
  static @Nullable RdmaException outcomeOf(CompletableFuture<?> operation, Turns.Turn turn) {
    try {
      if (!operation.isDone() && !endsSoon(operation)) {
        turn.release();
      }
    } catch (OutOfMemoryError e) {
      // The memory is not free until the operation has ended, so the wait must go on.
    }
    try {
      operation.join();
      return null;
    } catch (CompletionException e) {
      return Shortage.explain(LibraryThreads.unwrap(e));
    }
  }

  private static boolean endsSoon(CompletableFuture<?> operation) {
    try {
      operation.get(PATIENCE_MILLIS, MILLISECONDS);
    } catch (ExecutionException | TimeoutException e) {
      // The caller looks at the outcome.
    } catch (InterruptedException e) {
      boolean ended = endsSoon(operation);
      Thread.currentThread().interrupt();
      return ended;
    }
    return operation.isDone();
  }

  /** Waits for permits that only the same client's transfers hold. */
  static void acquire(Semaphore semaphore, int permits, Turns.Turn turn) {
    try {
      if (semaphore.tryAcquire(permits, PATIENCE_MILLIS, MILLISECONDS)) {
        return;
      }
    } catch (InterruptedException e) {
      acquire(semaphore, permits, turn);
      Thread.currentThread().interrupt();
      return;
    }
    turn.release();
    semaphore.acquireUninterruptibly(permits);
  }
}
