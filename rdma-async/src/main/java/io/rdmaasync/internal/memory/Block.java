package io.rdmaasync.internal.memory;

import io.rdmaasync.MemorySlice;
import io.rdmaasync.internal.base.LeakWatch;
import org.jspecify.annotations.Nullable;

/** A piece of a {@link SlabPool}'s registered memory. */
public final class Block {
  final SlabPool.Slab slab;
  final int index;

  /** Whose bytes it has, or null if it is still all zeros. */
  @Nullable Object lastBorrower;

  Block(SlabPool.Slab slab, int index) {
    this.slab = slab;
    this.index = index;
  }

  /**
   * Returns its bytes. Operations on them take the given hold, and not the slab's, which other
   * connections share. So the borrower keeps its {@link #hold} until they have ended.
   */
  public MemorySlice slice(Hold operations) {
    Registration registration = slab.registration;
    int bytes = slab.shelf.blockBytes;
    long address = registration.segment.address() + (long) index * bytes;
    return new Slice(registration, operations, LeakWatch.NONE, address, bytes);
  }

  /** Keeps the bytes allocated until {@link #release}, or returns false if the domain is closed. */
  public boolean hold() {
    return slab.registration.holds.take();
  }

  public void release() {
    slab.registration.holds.release();
  }
}
