package io.rdmaasync.internal.soft;

/**
 * Carries a reliable queue pair's traffic. It ends by calling {@link ReliablePair#fail} or {@link
 * ReliablePair#losePeer} under its lock, and touches neither queues nor memory after that.
 */
interface SoftLink {
  /** How long each retry of a send waits for a receive. */
  long RNR_PAUSE_NANOS = 1_000_000;

  /** In verbs, this RNR (receiver not ready) retry count means that there is no limit. */
  int RNR_FOR_EVER = 7;

  /** Tells the link that the queue pair has new sends. It does not block. */
  void sendsPosted(ReliablePair pair);

  /** Tells the link that the queue pair has new receives. It does not block. */
  void receivesPosted(ReliablePair pair);

  /** Ends the link, if it has not ended. */
  void abort(ReliablePair pair);

  /** Unpins a region that is closing, if the link has kept it pinned between calls. */
  default void unpinForClose(SoftRegion region) {}
}
