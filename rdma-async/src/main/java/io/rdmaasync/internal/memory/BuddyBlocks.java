package io.rdmaasync.internal.memory;

import io.rdmaasync.internal.runtime.Shortage;
import java.util.List;
import java.util.NavigableSet;
import java.util.TreeSet;
import java.util.stream.Stream;

/**
 * Divides a range into blocks whose sizes are powers of two, splitting and merging them on demand,
 * so that one size class can use what another gave back. Not thread-safe.
 */
final class BuddyBlocks {
  private final int smallest;
  private final int largest;

  /** The offsets of the free blocks, by the base-2 logarithm of their size. */
  private final List<TreeSet<Long>> free =
      Stream.generate(TreeSet<Long>::new).limit(Integer.SIZE).toList();

  private long freeBytes;

  BuddyBlocks(long budget, int smallest, int largest) {
    if (budget < smallest) {
      throw new IllegalArgumentException(
          "a budget of "
              + budget
              + " bytes is below the smallest size class, "
              + smallest
              + "; raise one or lower the other");
    }
    this.smallest = smallest;
    this.largest = (int) Math.min(largest, Long.highestOneBit(budget));
    for (int size = this.largest; size >= smallest; size /= 2) {
      for (; budget - freeBytes >= size; freeBytes += size) {
        freeOf(size).add(freeBytes);
      }
    }
  }

  long freeBytes() {
    return freeBytes;
  }

  /** Returns the size of the block that holds so many bytes. */
  int sizeClass(long bytes) {
    if (bytes < 0 || bytes > largest) {
      throw new IllegalArgumentException(
          "a lease has from 0 to "
              + largest
              + " bytes, not "
              + bytes
              + "; raise PoolOptions.withSizeClasses and withBudgetBytes, or allocate a region");
    }
    return bytes <= smallest ? smallest : (int) Long.highestOneBit(bytes - 1) * 2;
  }

  /** Returns the offset of a block of this size class, or -1 if there is none. */
  long take(int size) {
    int found = size;
    while (freeOf(found).isEmpty()) {
      if (found == largest) {
        return -1;
      }
      found *= 2;
    }
    long offset = freeOf(found).first();
    mark(found, offset, false);
    while (found > size) {
      found /= 2;
      mark(found, offset + found, true);
    }
    freeBytes -= size;
    return offset;
  }

  void giveBack(long offset, int size) {
    freeBytes += size;
    while (size < largest && mark(size, offset ^ size, false)) {
      offset &= ~(long) size;
      size *= 2;
    }
    mark(size, offset, true);
  }

  /**
   * Marks a block free or taken, and returns whether that changed it. It waits for heap, since a
   * split that stopped half way would lose blocks.
   */
  private boolean mark(int size, long offset, boolean isFree) {
    while (true) {
      try {
        return isFree ? freeOf(size).add(offset) : freeOf(size).remove(offset);
      } catch (Error e) {
        Shortage.recoverFrom(e);
      }
    }
  }

  private NavigableSet<Long> freeOf(int size) {
    return free.get(Integer.numberOfTrailingZeros(size));
  }
}
