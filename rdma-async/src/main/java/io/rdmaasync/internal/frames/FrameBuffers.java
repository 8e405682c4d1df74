package io.rdmaasync.internal.frames;

import static io.rdmaasync.internal.frames.FrameSize.OWN;
import static java.util.Objects.requireNonNull;

import io.rdmaasync.MemorySlice;
import io.rdmaasync.internal.memory.Block;
import io.rdmaasync.internal.memory.HoldCount;
import io.rdmaasync.internal.memory.SlabPool;
import io.rdmaasync.internal.runtime.LibraryThreads;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * A link's registered memory. The link's lock guards it.
 *
 * <p>The link <em>owns</em> a small buffer for each receive and a few for sending, with which it
 * can always go on. It <em>borrows</em> larger ones from the pool while its frames are large. One
 * that it has finished with stays as a <em>spare</em> until the next {@link #tidy}, so that a busy
 * link seldom takes the pool's lock.
 */
final class FrameBuffers {
  private static final int OWN_SENDS = 8;
  private static final int CACHE_LINE = 64;
  private static final Duration TIDY_PAUSE = Duration.ofMillis(250);

  private final FrameLink link;
  private final SlabPool pool;

  /** Stands for the link in the pool, which must not keep the link itself reachable. */
  private final Object borrower = new Object();

  /** Counts the device's operations on any of these buffers. */
  private final HoldCount operations = new HoldCount();

  private final List<FrameBuffer> borrowed = new ArrayList<>();

  /** For each size, the top of a stack of free buffers. */
  private final @Nullable FrameBuffer[] free = new FrameBuffer[FrameSize.LARGEST + 1];

  private final Runnable tidy = this::tidy;

  private @Nullable Block own;
  private long borrowedBytes;
  private boolean tidyIsDue;
  private boolean closed;

  /** Whether the holds on the blocks have been released. */
  private boolean ended;

  // What the user allows: the bytes of all posted receives, of those to send, and of all together.
  private int receiveBound;
  private int sendBound;
  private long totalBound;

  FrameBuffers(FrameLink link, SlabPool pool) {
    this.link = link;
    this.pool = pool;
  }

  void setBounds(int receives, int sends, long total) {
    receiveBound = receives;
    sendBound = sends;
    totalBound = total;
  }

  /**
   * Takes the link's own buffers, and returns those for its receives. It may have to register
   * memory, so the caller does not hold the lock.
   */
  List<FrameBuffer> open() {
    int bytes = FrameSize.bytes(OWN);
    Block block = pool.take((Greeting.MAX_RECEIVES + OWN_SENDS) * bytes, borrower);
    try {
      MemorySlice all = block.slice(operations);
      List<FrameBuffer> buffers =
          IntStream.range(0, OWN_SENDS + link.own.receives())
              .mapToObj(index -> new FrameBuffer(OWN, all.slice((long) index * bytes, bytes)))
              .toList();
      buffers.subList(0, OWN_SENDS).forEach(this::push);
      own = block;
      return buffers.subList(OWN_SENDS, buffers.size());
    } catch (RuntimeException | Error e) {
      giveBack(block);
      throw e;
    }
  }

  /** Returns the most that the link may borrow in all, as the pool stands now. */
  long share() {
    return Math.min(totalBound, pool.shareOf(borrowedBytes));
  }

  /** Returns the largest size that all the receives may have. A third of the share stays free. */
  int largestReceive() {
    return FrameSize.within(Math.min(receiveBound, share() * 2 / 3) / link.own.receives());
  }

  /**
   * Returns how much of the pool may wait to be sent. A writer fills whatever it is given, so under
   * a tight budget it would leave too little for large receives, and every frame would be small.
   */
  long shareForSending() {
    return pool.shareOf(borrowedBytes) / 3;
  }

  /** Returns the largest size of which a few can be on their way at once. */
  int largestSend() {
    return FrameSize.within(sendBound / 4);
  }

  /** Returns a buffer of this size, or else one of the link's own, or null if none is free. */
  @Nullable FrameBuffer takeForSending(int size) {
    FrameBuffer buffer = borrow(size);
    return buffer != null ? buffer : pop(OWN);
  }

  /** Returns a buffer of this size from the pool, or null if there is none for this link. */
  @Nullable FrameBuffer borrow(int size) {
    if (size == OWN || closed) {
      return null;
    }
    FrameBuffer spare = pop(size);
    if (spare != null || borrowedBytes + FrameSize.dataBytes(size) > share()) {
      return spare;
    }
    Block block = pool.borrow(CACHE_LINE + FrameSize.bytes(size), borrower);
    if (block == null) {
      return null;
    }
    try {
      // The data starts on a cache line, behind the header, which makes copying it faster.
      int start = CACHE_LINE - ChannelFrame.HEADER_BYTES;
      var buffer =
          new FrameBuffer(size, block.slice(operations).slice(start, FrameSize.bytes(size)));
      buffer.block = block;
      buffer.place = borrowed.size();
      borrowed.add(buffer);
      borrowedBytes += FrameSize.dataBytes(size);
      return buffer;
    } catch (RuntimeException | Error e) {
      giveBack(block);
      throw e;
    }
  }

  /** Takes back a buffer that was borrowed, or taken for sending. */
  void recycle(FrameBuffer buffer) {
    assert link.lock.isHeldByCurrentThread();
    if (!buffer.isBorrowed()) {
      push(buffer);
    } else if (ended || borrowedBytes > share()) {
      giveBack(buffer);
    } else {
      push(buffer);
      tidySoon();
    }
  }

  private void push(FrameBuffer buffer) {
    buffer.next = free[buffer.size];
    free[buffer.size] = buffer;
  }

  private @Nullable FrameBuffer pop(int size) {
    FrameBuffer buffer = free[size];
    if (buffer != null) {
      free[size] = buffer.next;
      buffer.next = null;
    }
    return buffer;
  }

  private void giveBack(FrameBuffer buffer) {
    Block block = buffer.block;
    if (block == null) {
      return;
    }
    buffer.block = null;
    if (ended) {
      pool.giveBack(block);
      return;
    }
    FrameBuffer last = borrowed.removeLast();
    if (buffer.place < borrowed.size()) {
      last.place = buffer.place;
      borrowed.set(last.place, last);
    }
    borrowedBytes -= FrameSize.dataBytes(buffer.size);
    giveBack(block);
  }

  private void giveBack(Block block) {
    pool.giveBack(block);
    block.release();
  }

  /** Has {@link #tidy} run after a while. */
  void tidySoon() {
    if (!tidyIsDue) {
      var _ = LibraryThreads.schedule(tidy, TIDY_PAUSE);
      tidyIsDue = true;
    }
  }

  /** Gives the spares back, and lets the link ask for smaller receives if it has sent little. */
  private void tidy() {
    boolean asksForLess;
    try (var _ = link.lock.hold()) {
      tidyIsDue = false;
      for (int size = OWN + 1; size <= FrameSize.LARGEST; size++) {
        for (FrameBuffer spare; (spare = pop(size)) != null; ) {
          giveBack(spare);
        }
      }
      asksForLess = !closed && link.credits != null && link.credits.forgetOldDemand();
    }
    if (asksForLess) {
      link.advanceInBackground();
    }
  }

  /** Gives all back but for what a {@link ByteQueue} has, for a queue pair that has ended. */
  void close() {
    closed = true;
    operations.close();
    LibraryThreads.whenDone(operations.idle(), (_, abandoned) -> giveAllBack(abandoned == null));
  }

  /**
   * If the device could not be stopped, it may still write to the blocks, so none is lent again.
   */
  private void giveAllBack(boolean deviceHasStopped) {
    try (var _ = link.lock.hold()) {
      ended = true;
      while (!borrowed.isEmpty()) {
        FrameBuffer buffer = borrowed.removeLast();
        Block block = requireNonNull(buffer.block);
        if (!buffer.queued) {
          buffer.block = null;
          if (deviceHasStopped) {
            pool.giveBack(block);
          }
        }
        // Unread bytes must not keep the domain from closing.
        block.release();
      }
      Block block = own;
      own = null;
      if (block != null) {
        if (deviceHasStopped) {
          pool.giveBack(block);
        }
        block.release();
      }
    }
  }
}
