package io.rdmaasync.internal.provider;

/**
 * A completion queue. One thread at a time calls it, and all queues of its channel unless that
 * {@linkplain CompletionChannel#pollsQueuesApart polls them apart}, with a happens-before edge
 * between them. {@link #poll} may come from a user's thread, which may be virtual or interrupted,
 * so it must not block. The other calls come from the channel's poller.
 */
public interface ProviderCq {
  /** Takes up to {@link Completions#CAPACITY} completions, oldest first, and returns how many. */
  int poll(Completions into);

  /** Makes the next completion end {@link CompletionChannel#await}. The caller polls once more. */
  void arm();

  void close();
}
