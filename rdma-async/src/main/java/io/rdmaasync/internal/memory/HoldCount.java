package io.rdmaasync.internal.memory;

import io.rdmaasync.RdmaException;
import io.rdmaasync.internal.runtime.Milestone;
import io.rdmaasync.internal.runtime.PaddedLong;
import io.rdmaasync.internal.runtime.SpinLock;
import java.lang.foreign.MemorySegment;
import org.jspecify.annotations.Nullable;

/**
 * Counts the operations that hold one region, lease or address handle. Takes and releases are
 * counted apart, so that posters and the poller never write the same cache line.
 */
public final class HoldCount implements Hold {
  private final SpinLock lock = new SpinLock();
  private final PaddedLong taken = PaddedLong.create();
  private final PaddedLong released = PaddedLong.create();
  private final MemorySegment.@Nullable Scope callersScope;
  private volatile boolean closed;
  private volatile @Nullable RdmaException abandoned;
  private volatile @Nullable Milestone<@Nullable Void> nextIdle;

  public HoldCount() {
    this(null);
  }

  /** Creates a count that also refuses holds once the caller has closed the memory's arena. */
  HoldCount(MemorySegment.@Nullable Scope callersScope) {
    this.callersScope = callersScope;
  }

  @Override
  public boolean take() {
    // Count the hold, then check for a close. A closing thread sets its flag, then reads the count.
    // So at least one of the two sees the other.
    taken.addAndGet(1);
    if (isClosed()) {
      release();
      return false;
    }
    return true;
  }

  @Override
  public void release(int operations) {
    released.addAndGet(operations);
    if (nextIdle != null) {
      notifyIfIdle();
    }
  }

  @Override
  public void abandon(RdmaException why) {
    abandoned = why;
    release();
  }

  @Override
  public boolean isClosed() {
    return closed || (callersScope != null && !callersScope.isAlive());
  }

  /** Refuses new holds. {@link #idle} then finishes when the last one is gone for good. */
  public void close() {
    closed = true;
  }

  /**
   * Finishes, on whichever thread sees it first, when nothing is held. It fails then if a hold was
   * {@linkplain #abandon abandoned}: the memory must not be used again until it is deregistered.
   */
  public Milestone<@Nullable Void> idle() {
    Milestone<@Nullable Void> future;
    try (var _ = lock.hold()) {
      future = nextIdle;
      if (future == null) {
        future = new Milestone<>(() -> "idle");
        nextIdle = future;
      }
    }
    notifyIfIdle();
    return future;
  }

  private void notifyIfIdle() {
    Milestone<@Nullable Void> future;
    try (var _ = lock.hold()) {
      future = nextIdle;
      // Read the releases before the takes. Both only grow, so equal values mean that there was a
      // moment with no hold.
      if (future == null || released.get() != taken.get()) {
        return;
      }
      nextIdle = null;
    }
    RdmaException why = abandoned;
    if (why == null) {
      future.complete(null);
    } else {
      future.completeExceptionally(why);
    }
  }
}
