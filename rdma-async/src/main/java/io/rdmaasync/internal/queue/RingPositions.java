package io.rdmaasync.internal.queue;

import io.rdmaasync.internal.runtime.LeadingPadding;
import io.rdmaasync.internal.runtime.VarHandles;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.VarHandle;

/**
 * A {@link RingQueue}'s counts, in two groups on cache lines of their own: one that its poster
 * writes, and one that the polling thread writes.
 */
final class RingPositions {
  private RingPositions() {}

  /** What the poster writes. */
  static class Posting extends LeadingPadding {
    private static final VarHandle POSTED =
        VarHandles.find(MethodHandles.lookup(), "posted", long.class);

    /** How many requests have been posted. */
    volatile long posted;

    /** The poster's copy of {@link Polling#freed}, which saves reading the other cache line. */
    long freedAsLastSeen;

    static Posting create() {
      return new Posting() {
        @SuppressWarnings("unused")
        private long q0, q1, q2, q3, q4, q5, q6;
      };
    }

    final void setPostedRelease(long count) {
      POSTED.setRelease(this, count);
    }
  }

  /** What the polling thread writes. */
  static class Polling extends LeadingPadding {
    private static final VarHandle OPERATIONS =
        VarHandles.find(MethodHandles.lookup(), "operations", long.class);
    private static final VarHandle BYTES =
        VarHandles.find(MethodHandles.lookup(), "bytes", long.class);

    /** The number of the oldest request that has not completed. */
    long oldest;

    /** {@link #oldest} as the poster may see it: the slots before it can be used again. */
    volatile long freed;

    volatile long operations;
    volatile long bytes;

    static Polling create() {
      return new Polling() {
        @SuppressWarnings("unused")
        private long q0, q1, q2, q3, q4, q5, q6;
      };
    }

    /** Adds to the counters without a fence, as they have one writer at a time. */
    final void countRelease(int moreOperations, long moreBytes) {
      OPERATIONS.setRelease(this, operations + moreOperations);
      BYTES.setRelease(this, bytes + moreBytes);
    }
  }
}
