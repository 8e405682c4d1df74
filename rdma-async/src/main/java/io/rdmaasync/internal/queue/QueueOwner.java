package io.rdmaasync.internal.queue;

import io.rdmaasync.RdmaException;

/** The queue pair or shared receive queue that a {@link WorkQueue} belongs to. */
public interface QueueOwner {
  /** Breaks the owner for a real error. It does not block. */
  void fail(RdmaException cause);

  /** Breaks the owner because the device would not take a request. */
  default void postRefused(RdmaException cause) {
    fail(cause);
  }

  /** Returns what its errors say of where they happened. */
  default Origin origin() {
    return Origin.NONE;
  }
}
