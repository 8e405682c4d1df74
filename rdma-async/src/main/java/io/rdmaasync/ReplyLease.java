package io.rdmaasync;

import java.lang.foreign.MemorySegment;

/**
 * A reply in memory that {@link CallClient#callForLease} has lent. Close it once it is read. It
 * outlasts its connection and its client, but not their domain.
 *
 * <p>No call waits for a lease to be closed. While open leases take all of {@link
 * CallOptions#memoryBytes()}, further replies are copied to the heap.
 */
public interface ReplyLease extends AutoCloseable {
  /**
   * Returns the reply's bytes, which the caller may change. They are on the heap if they were
   * copied, so read them with unaligned layouts. Do not use the segment after {@link #close}.
   *
   * @throws IllegalStateException if the lease is closed
   */
  MemorySegment segment();

  /** Returns the reply's length in bytes. */
  int length();

  /** Gives the memory back for a later reply. It is safe to repeat, and does not wait. */
  @Override
  void close();
}
