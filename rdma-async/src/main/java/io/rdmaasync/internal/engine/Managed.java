package io.rdmaasync.internal.engine;

import io.rdmaasync.internal.provider.ProviderQueuePair;
import java.util.concurrent.CompletableFuture;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/** A queue pair that rdma_cm can connect. */
public interface Managed {
  /** Runs a step of rdma_cm, which may block, while the queue pair cannot be destroyed. */
  <T extends @Nullable Object> CompletableFuture<T> manage(Function<ProviderQueuePair, T> step);
}
