package io.rdmaasync.internal.memory;

import static java.util.Objects.requireNonNull;

import org.jspecify.annotations.Nullable;

/**
 * Divides a range into blocks whose sizes are powers of two, splitting and merging them on demand,
 * so that one size class can use what another gave back. Not thread-safe.
 *
 * <p>The blocks are the leaves of a binary tree. A full heap cannot lose one: a split makes its new
 * nodes before it changes the tree, and giving a block back allocates nothing.
 */
final class BuddyBlocks {
  private final int smallest;
  private final int largest;
  private final long rootSize;
  private final Node root;
  private long freeBytes;

  /** A block, or a range that is split in halves. */
  private static final class Node {
    @Nullable Node low;
    @Nullable Node high;

    /** The sizes of the free blocks in this range. Each is a power of two, and so has a bit. */
    long freeSizes;

    Node(long freeSizes) {
      this.freeSizes = freeSizes;
    }

    Node split(Node low, Node high) {
      this.low = low;
      this.high = high;
      freeSizes = low.freeSizes | high.freeSizes;
      return this;
    }
  }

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
    freeBytes = budget - budget % smallest;
    rootSize = Long.highestOneBit(freeBytes - 1) * 2;
    root = build(0, rootSize);
  }

  /** What lies beyond the budget counts as taken for good. */
  private Node build(long offset, long size) {
    if (offset >= freeBytes) {
      return new Node(0);
    }
    if (size <= largest && offset + size <= freeBytes) {
      return new Node(size);
    }
    long half = size / 2;
    return new Node(0).split(build(offset, half), build(offset + half, half));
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

  boolean hasRoomFor(int size) {
    return root.freeSizes >= size;
  }

  /** Returns the offset of a block of this size class, or -1 if there is none. */
  long take(int size) {
    long bestFit = Long.lowestOneBit(root.freeSizes & -(long) size);
    if (bestFit == 0) {
      return -1;
    }
    long offset = take(root, rootSize, bestFit, size);
    freeBytes -= size;
    return offset;
  }

  /** Takes from the node's first free block of size {@code fit}, and returns the offset in it. */
  private static long take(Node node, long nodeSize, long fit, int size) {
    if (nodeSize == fit) {
      takeStart(node, nodeSize, size);
      return 0;
    }
    Node low = requireNonNull(node.low);
    Node high = requireNonNull(node.high);
    long half = nodeSize / 2;
    long offset =
        (low.freeSizes & fit) != 0
            ? take(low, half, fit, size)
            : half + take(high, half, fit, size);
    node.freeSizes = low.freeSizes | high.freeSizes;
    return offset;
  }

  private static Node takeStart(Node block, long blockSize, int size) {
    if (blockSize == size) {
      block.freeSizes = 0;
      return block;
    }
    long half = blockSize / 2;
    return block.split(takeStart(new Node(half), half, size), new Node(half));
  }

  void giveBack(long offset, int size) {
    giveBack(root, rootSize, offset, size);
    freeBytes += size;
  }

  private void giveBack(Node node, long nodeSize, long offset, int size) {
    if (nodeSize > size) {
      Node low = requireNonNull(node.low);
      Node high = requireNonNull(node.high);
      long half = nodeSize / 2;
      giveBack((offset & half) == 0 ? low : high, half, offset, size);
      if (nodeSize > largest || low.freeSizes != half || high.freeSizes != half) {
        node.freeSizes = low.freeSizes | high.freeSizes;
        return;
      }
    }
    node.low = null;
    node.high = null;
    node.freeSizes = nodeSize;
  }
}
