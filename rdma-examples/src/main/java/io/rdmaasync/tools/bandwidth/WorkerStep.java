package io.rdmaasync.tools.bandwidth;

import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;

/** The operation that a {@link Worker} repeats, such as {@code n -> queuePair.send(buffer)}. */
interface WorkerStep {
  /** Starts the worker's operation number {@code n}, from 0. */
  CompletableFuture<?> start(long n);

  /** Checks what operation {@code n} yielded. Returns false for the end of the stream. */
  default boolean finish(long n, @Nullable Object result) {
    return true;
  }
}
