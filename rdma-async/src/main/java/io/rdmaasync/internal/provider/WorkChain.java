package io.rdmaasync.internal.provider;

/**
 * Builds a list of work requests in place, and hands it to the device in one call (one
 * <em>doorbell</em>). One thread at a time uses it, with a happens-before edge between them. It
 * does not block, and allocates only when a chain or queue is longer than any before. A chain may
 * be as long as its queue is deep.
 */
public interface WorkChain {
  /** Adds a slice to the newest request. The length is unsigned, and never 0. */
  void slice(long address, int length, int localKey);

  /**
   * Posts the chain and empties it. If it throws, some of the first requests may have been posted,
   * and the engine closes the queue.
   */
  void post();
}
