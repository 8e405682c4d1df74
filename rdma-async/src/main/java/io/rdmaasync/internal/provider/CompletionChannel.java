package io.rdmaasync.internal.provider;

/**
 * Where one poller sleeps. Only {@link #createCq}, {@link #wake} and {@link #close} are called from
 * other threads. While the poller is in {@link #await}, another thread may poll the channel's
 * queues, and that must leave them armed. A provider may use polls and waits to make progress on
 * the caller's thread, but must not depend on them: the poller may be stuck in a user's stage.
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

  /**
   * Returns whether polls make the system calls that move the data. Then one thread that polls for
   * a deep pipeline gathers more into each call than waiters that take turns do.
   */
  default boolean pollsMoveData() {
    return false;
  }

  void close();
}
