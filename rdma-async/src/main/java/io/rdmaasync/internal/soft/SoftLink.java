package io.rdmaasync.internal.soft;

/**
 * Carries a reliable queue pair's traffic. It ends by calling {@link ReliablePair#fail} or {@link
 * ReliablePair#losePeer} under its lock, and touches neither queues nor memory after that.
 */
interface SoftLink {
  /** How long each retry of a send waits for a receive. */
  long RNR_PAUSE_NANOS = 1_000_000;

  /** The count of retries that means for ever. */
  int RNR_FOR_EVER = 7;

  /** Does not block. */
  void sendsPosted(ReliablePair pair);

  /** Does not block. */
  void receivesPosted(ReliablePair pair);

  /** Ends the link, if it has not ended. */
  void abort(ReliablePair pair);

  /** Drops any lasting pin on a region that is closing. */
  default void letGo(SoftRegion region) {}
}
