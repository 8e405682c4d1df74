package io.rdmaasync.internal.queue;

import io.rdmaasync.RdmaException;
import io.rdmaasync.internal.provider.Completions;

/** The queue pair that a {@link RingQueue} belongs to. */
public interface RingOwner extends QueueOwner {
  /** Returns whether the queue is its send side, and not its receive side. */
  boolean isSendSide(RingQueue queue);

  /** Notes that the device flushed a request, which it does once the queue pair has failed. */
  void noteFlush();

  /** Explains why an operation failed or, with an index from 0, why one request of a batch did. */
  RdmaException explain(Operation<?> operation, int batchIndex, Completions completions, int index);
}
