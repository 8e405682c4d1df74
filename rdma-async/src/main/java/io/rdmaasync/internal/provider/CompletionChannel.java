package io.rdmaasync.internal.provider;

/**
 * What a poller sleeps on until one of its completion queues has a completion.
 *
 * <p>Other threads call only {@link #createCq}, {@link #wake} and {@link #close}. While the poller
 * is in {@link #await}, another thread may poll the channel's queues, and that must leave them
 * armed. A provider may move data during polls and waits, but must not depend on them, since the
 * poller may be stuck in a user's stage.
 */
public interface CompletionChannel {
  ProviderCq createCq(int capacity, FaultListener faults);

  /**
   * Blocks until an armed queue gets a completion or {@link #wake} is called, or has been since the
   * last return. Acknowledges the events that it takes. May return for no reason.
   */
  void await();

  /** Ends the current or the next {@link #await}. Never called during or after {@link #close}. */
  void wake();

  /**
   * Returns whether the polls since the last call moved part of a long message, so that more is
   * about to follow though nothing has completed. Only the poller calls it.
   */
  default boolean wasStreaming() {
    return false;
  }

  /** Returns whether several threads may poll the channel's queues at once, each its own. */
  default boolean pollsQueuesApart() {
    return false;
  }

  void close();
}
