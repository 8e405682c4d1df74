package io.rdmaasync.internal.memory;

import io.rdmaasync.BufferPool;
import io.rdmaasync.internal.base.LeakWatch;
import io.rdmaasync.internal.runtime.StackRoom;

/** What the user holds of a block that a {@link Pool} has lent. */
public final class LeaseHandle extends LeasedSlice implements BufferPool.Lease {
  private final Runnable loan;

  /** Takes the loan, which ends when it is run, and which a leak's warning prints. */
  LeaseHandle(Registration pool, HoldCount holds, Runnable loan, long offset, long bytes) {
    super(pool, holds, LeakWatch.of(loan, holds::isClosed), pool.segment.address() + offset, bytes);
    this.loan = loan;
  }

  @Override
  public void close() {
    StackRoom.forCall();
    watch.closing(loan);
  }
}
