package io.rdmaasync.internal.frames;

import io.rdmaasync.QueuePair;
import io.rdmaasync.RdmaException;
import io.rdmaasync.internal.runtime.LibraryThreads;
import io.rdmaasync.internal.runtime.LimitedLog;
import io.rdmaasync.internal.runtime.NonBlockingThread;
import io.rdmaasync.internal.runtime.Shortage;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import org.jspecify.annotations.Nullable;
import org.slf4j.LoggerFactory;
import org.slf4j.event.Level;

/** Makes sure that somebody hears of a close that has lost data. */
final class CloseOutcome {
  private static final LimitedLog LOG =
      new LimitedLog(LoggerFactory.getLogger(QueuePair.class), Level.WARN, 100);

  private CloseOutcome() {}

  /**
   * Waits for a close, whatever the thread's interrupt status, and returns why data may be lost. A
   * poller cannot wait, so there a loss is logged instead.
   */
  static @Nullable RdmaException await(CompletableFuture<Void> close) {
    if (NonBlockingThread.isCurrent() && !close.isDone()) {
      logLoss(close);
      return null;
    }
    try {
      close.join();
      return null;
    } catch (CompletionException e) {
      return Shortage.explain(LibraryThreads.unwrap(e));
    }
  }

  /** Logs it if a close that nobody waits for loses data. */
  static void logLoss(CompletableFuture<Void> close) {
    LibraryThreads.whenDone(
        close,
        (_, error) -> {
          if (error != null) {
            LOG.write(
                "What was sent before a close may not have arrived: "
                    + LibraryThreads.unwrap(error).getMessage(),
                null);
          }
        });
  }
}
