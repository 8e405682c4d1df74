package io.rdmaasync.internal.memory;

import io.rdmaasync.internal.base.OpenDevice;
import java.util.OptionalLong;
import java.util.concurrent.atomic.AtomicLong;

/**
 * How much a device's connections may borrow for bulk data. A limit on locked memory is the whole
 * process's, so the devices that have one share their counts.
 */
public final class SlabBudget {
  private static final long MOST_BYTES = 256 << 20;

  /** For this long after a slab was refused, idle ones are freed without delay. */
  private static final long SCARCE_NANOS = 1_000_000_000;

  private static final Counts OF_PROCESS = new Counts();

  private static final class Counts {
    final AtomicLong inSlabs = new AtomicLong();
    final AtomicLong lent = new AtomicLong();
    volatile long lastRefusal = System.nanoTime() - SCARCE_NANOS;
  }

  private final OptionalLong lockLimit;
  private final Counts counts;

  public SlabBudget(OpenDevice device) {
    lockLimit = device.lockLimit;
    counts = lockLimit.isPresent() ? OF_PROCESS : new Counts();
  }

  /**
   * Under a limit, this is half of it at most, and less as other memory is registered. That leaves
   * a quarter for the driver's queues, whose size no call reports.
   */
  long bytes() {
    if (lockLimit.isEmpty()) {
      return MOST_BYTES;
    }
    long limit = lockLimit.getAsLong();
    long others = DeviceRegion.LIMITED_BYTES.get() - counts.inSlabs.get();
    return Math.clamp(limit / 4 * 3 - others, 0, Math.min(MOST_BYTES, limit / 2));
  }

  /**
   * Returns the most that a borrower may hold in all: two thirds of what the others have left. So
   * some is always left for the next, and those that stay busy end up with equal shares.
   */
  long shareOf(long held) {
    return (bytes() - counts.lent.get() + held) / 3 * 2;
  }

  /** Counts a slab of up to so many blocks, and returns how many it may have. */
  int reserve(int blockBytes, int mostBlocks) {
    long budget = bytes();
    // One block in use keeps its whole slab, so a small budget is spent in small slabs.
    long most = Math.clamp(budget / 8 / blockBytes, 1, mostBlocks);
    long before = counts.inSlabs.get();
    int blocks = Math.clamp((budget - before) / blockBytes, 0, (int) most);
    if (blocks == 0) {
      noteRefusal();
      return 0;
    }
    return counts.inSlabs.compareAndSet(before, before + (long) blocks * blockBytes) ? blocks : 0;
  }

  /** Returns how much more may be locked. Without a limit on locked memory, that is any amount. */
  public long lockableBytes() {
    return lockLimit.isEmpty() ? Long.MAX_VALUE : bytes() - counts.inSlabs.get();
  }

  /** Counts a change in the slabs of calls, which have a budget of their own but for the limit. */
  public void noteLocked(long change) {
    if (lockLimit.isPresent()) {
      counts.inSlabs.addAndGet(change);
      noteLent(change);
    }
  }

  void unreserve(long bytes) {
    counts.inSlabs.addAndGet(-bytes);
  }

  void noteLent(long change) {
    counts.lent.addAndGet(change);
  }

  void noteRefusal() {
    counts.lastRefusal = System.nanoTime();
  }

  boolean isScarce() {
    return System.nanoTime() - counts.lastRefusal < SCARCE_NANOS || counts.inSlabs.get() > bytes();
  }
}
