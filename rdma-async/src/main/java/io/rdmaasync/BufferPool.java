package io.rdmaasync;

import io.rdmaasync.internal.memory.LeaseHandle;
import java.time.Duration;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeoutException;

/**
 * Lends out buffers that were registered once. All size classes draw on one budget. Peers have no
 * access to a pool's memory, and a lease starts as zeros unless {@link PoolOptions#withClearing}
 * says otherwise.
 */
public interface BufferPool extends AutoCloseable {
  /** A borrowed buffer of exactly the length that was asked for. */
  sealed interface Lease extends MemorySlice, AutoCloseable permits LeaseHandle {
    /**
     * Gives the buffer back once its last operation has completed, even one that was cancelled or
     * timed out. Later operations on the lease or its slices fail, and their {@code segment} and
     * {@code slice} throw {@link IllegalStateException}.
     *
     * <p>Do not use a {@code MemorySegment} that you took earlier. It stays accessible, and shows
     * the next user's bytes. The JDK can revoke a segment only by closing a shared arena, which is
     * too slow to do for each lease.
     */
    @Override
    void close();
  }

  /**
   * Borrows a buffer, waiting in order of arrival until the budget has room. Cancelling the future
   * or timing it out gives up the place in line and leaks nothing.
   *
   * <p>After a {@code get} that timed out or was interrupted, or once the future's only stage is
   * given up, the future takes no lease and holds up nobody until it is waited for again.
   *
   * @throws IllegalArgumentException if {@code bytes} is above the largest size class
   */
  CompletableFuture<Lease> acquire(long bytes);

  /**
   * Waits for a buffer, in order of arrival. A time-out or an interrupt leaks nothing: a lease that
   * comes just as the wait ends is returned, with the interrupt status kept. A time-out of zero
   * polls.
   *
   * @throws InterruptedException if the thread is interrupted before or during the wait
   * @throws TimeoutException if the budget had no room in time
   * @throws RdmaException as {@code CLOSED} once the pool is
   * @throws IllegalArgumentException if {@code bytes} is above the largest size class, or the
   *     time-out is negative
   */
  default Lease acquire(long bytes, Duration timeout)
      throws InterruptedException, TimeoutException {
    return Waits.take(() -> acquire(bytes), timeout);
  }

  /** Returns the bytes of the budget that are not lent out. */
  long availableBytes();

  /** Fails those who wait, refuses new operations on leases, and frees the memory once idle. */
  @Override
  void close();
}
