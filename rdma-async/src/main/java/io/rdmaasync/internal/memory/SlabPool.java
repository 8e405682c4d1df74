package io.rdmaasync.internal.memory;

import static java.util.Objects.requireNonNull;

import io.rdmaasync.RdmaException;
import io.rdmaasync.RdmaException.Kind;
import io.rdmaasync.internal.base.Domain;
import io.rdmaasync.internal.runtime.LibraryThreads;
import io.rdmaasync.internal.runtime.Shortage;
import io.rdmaasync.internal.runtime.SpinLock;
import java.time.Duration;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.List;
import java.util.concurrent.locks.LockSupport;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * The registered memory of a domain's byte streams and message channels. Peers have no access to
 * it.
 *
 * <p>A <em>slab</em> is one registration, cut into equal {@link Block}s. A <em>shelf</em> has the
 * slabs of one block size. A connection {@linkplain #take takes} one block for its whole life, and
 * {@linkplain #borrow borrows} others while it moves bulk data, within the {@link SlabBudget}.
 *
 * <p>Slabs outlive connections, so that opening and closing one registers nothing. Blocks come from
 * a shelf's first slab that has one free. So the later slabs fall idle, and are freed.
 *
 * <p>A block is cleared when it passes to another connection. A device reports how long a message
 * is, but on iWARP it is the peer that says where each part of it goes, and it could leave gaps.
 */
public final class SlabPool {
  private static final Logger LOG = LoggerFactory.getLogger(SlabPool.class);

  private static final int SLAB_BLOCKS = 16;
  private static final Duration SWEEP_PAUSE = Duration.ofMillis(200);

  /** How long an idle slab is kept while the pool is in use. */
  private static final long IDLE_NANOS = Duration.ofSeconds(5).toNanos();

  /** How long a shelf does not try to grow after the device has refused. */
  private static final long RETRY_NANOS = Duration.ofSeconds(1).toNanos();

  /**
   * A thread that grows a shelf may have lost its carrier, so others wait only this long for it.
   */
  private static final int MOST_NAPS = 200;

  private static final long NAP_NANOS = 1_000_000;

  static final class Shelf {
    final int blockBytes;
    private final boolean budgeted;

    /** A slab that has gone leaves a gap, so that the others keep their places. */
    private final List<@Nullable Slab> slabs = new ArrayList<>();

    private final BitSet withRoom = new BitSet();
    private boolean growing;
    private long mayGrowAt = System.nanoTime();

    private Shelf(int blockBytes, boolean budgeted) {
      this.blockBytes = blockBytes;
      this.budgeted = budgeted;
    }
  }

  static final class Slab {
    final Shelf shelf;
    final Registration registration;
    private final List<Block> blocks;

    /** A bit for each block that is lent. */
    private int lent;

    /** Its index on the shelf, or -1 while it is not there. */
    private int place = -1;

    private long idleSince = System.nanoTime();

    private Slab(Shelf shelf, Registration registration, int count) {
      this.shelf = shelf;
      this.registration = registration;
      blocks = IntStream.range(0, count).mapToObj(index -> new Block(this, index)).toList();
    }
  }

  private final Domain domain;
  private final SlabBudget budget;
  private final SpinLock lock = new SpinLock();
  private final List<Shelf> shelves = new ArrayList<>();
  private final Runnable sweep = this::sweep;

  /** How many blocks that {@link #take} gave are out, which is one for each connection. */
  private int connections;

  private long lastConnectionLeft;
  private boolean sweepIsDue;

  public SlabPool(Domain domain, SlabBudget budget) {
    this.domain = domain;
    this.budget = budget;
  }

  /**
   * Returns a block that is {@linkplain Block#hold held}, and registers a slab for it if it must.
   *
   * @throws RdmaException if the domain is closed, or the memory cannot be registered
   */
  public Block take(int bytes, Object borrower) {
    for (int naps = 0; ; ) {
      Shelf shelf;
      Block block;
      boolean grows;
      try (var _ = lock.hold()) {
        shelf = shelf(bytes, false);
        block = lend(shelf);
        // If each of a burst of connections added a slab, they would use up the locked memory.
        grows = block == null && (!shelf.growing || naps >= MOST_NAPS);
        shelf.growing |= grows;
      }
      if (block != null) {
        return clearedFor(borrower, block);
      }
      if (grows) {
        try {
          addLargestSlab(shelf);
        } finally {
          try (var _ = lock.hold()) {
            shelf.growing = false;
          }
        }
      } else {
        naps++;
        LockSupport.parkNanos(NAP_NANOS);
      }
    }
  }

  /** Close to the limit on locked memory, a smaller slab may still fit. */
  private void addLargestSlab(Shelf shelf) {
    for (int blocks = SLAB_BLOCKS; ; blocks /= 2) {
      try {
        addSlab(shelf, blocks);
        return;
      } catch (RdmaException e) {
        if (e.kind() != Kind.RESOURCES || blocks == 1) {
          throw e;
        }
        budget.noteRefusal();
      }
    }
  }

  /**
   * Returns a block that is {@linkplain Block#hold held}, or null if none is free. Then the pool
   * grows in the background, if it may. This never waits.
   */
  public @Nullable Block borrow(int bytes, Object borrower) {
    Block block;
    try (var _ = lock.hold()) {
      Shelf shelf = shelf(bytes, true);
      block = lend(shelf);
      if (block == null && !shelf.growing && System.nanoTime() - shelf.mayGrowAt >= 0) {
        beginToGrow(shelf);
      }
    }
    return block == null ? null : clearedFor(borrower, block);
  }

  /** Returns the most that one who has borrowed so many bytes may hold in all. */
  public long shareOf(long held) {
    return budget.shareOf(held);
  }

  /** Takes a block back that the device cannot reach any more. It leaves the hold to the caller. */
  public void giveBack(Block block) {
    Slab slab = block.slab;
    try (var _ = lock.hold()) {
      if (slab.place < 0) {
        return; // it has gone with the domain
      }
      if ((slab.lent & (1 << block.index)) == 0) {
        throw new IllegalStateException("a block was given back twice");
      }
      slab.lent &= ~(1 << block.index);
      slab.shelf.withRoom.set(slab.place);
      count(slab.shelf, -1);
      if (slab.lent == 0) {
        slab.idleSince = System.nanoTime();
        sweepSoon();
      }
    }
  }

  private Shelf shelf(int blockBytes, boolean budgeted) {
    for (int i = 0; i < shelves.size(); i++) {
      Shelf shelf = shelves.get(i);
      if (shelf.blockBytes == blockBytes && shelf.budgeted == budgeted) {
        return shelf;
      }
    }
    shelves.add(new Shelf(blockBytes, budgeted));
    return shelves.getLast();
  }

  private @Nullable Block lend(Shelf shelf) {
    int place = shelf.withRoom.nextSetBit(0);
    if (place < 0) {
      return null;
    }
    Slab slab = requireNonNull(shelf.slabs.get(place));
    Block block = slab.blocks.get(Integer.numberOfTrailingZeros(~slab.lent));
    if (!block.hold()) {
      return null;
    }
    slab.lent |= 1 << block.index;
    shelf.withRoom.set(place, Integer.bitCount(slab.lent) < slab.blocks.size());
    count(shelf, 1);
    return block;
  }

  private void count(Shelf shelf, int blocks) {
    if (shelf.budgeted) {
      budget.noteLent((long) blocks * shelf.blockBytes);
    } else if ((connections += blocks) == 0) {
      lastConnectionLeft = System.nanoTime();
    }
  }

  @SuppressWarnings("ReferenceEquality") // the very same borrower
  private Block clearedFor(Object borrower, Block block) {
    try {
      if (block.lastBorrower != null && block.lastBorrower != borrower) {
        block.slice(Hold.NOTHING).segment().fill((byte) 0);
      }
    } catch (RuntimeException | Error e) {
      giveBack(block);
      block.release();
      throw e;
    }
    block.lastBorrower = borrower;
    return block;
  }

  private void beginToGrow(Shelf shelf) {
    int blocks = budget.reserve(shelf.blockBytes, SLAB_BLOCKS);
    if (blocks == 0) {
      return;
    }
    try {
      LibraryThreads.slow().execute(() -> grow(shelf, blocks));
      shelf.growing = true;
    } finally {
      if (!shelf.growing) {
        budget.unreserve((long) blocks * shelf.blockBytes);
      }
    }
  }

  private void grow(Shelf shelf, int blocks) {
    long pause = 0;
    try {
      addSlab(shelf, blocks);
    } catch (RuntimeException | Error e) {
      pause = RETRY_NANOS;
      budget.unreserve((long) blocks * shelf.blockBytes);
      budget.noteRefusal();
      Shortage.awaitHeap();
      LOG.debug("Could not add a slab; connections go on with the buffers that they have", e);
    } finally {
      try (var _ = lock.hold()) {
        shelf.growing = false;
        shelf.mayGrowAt = System.nanoTime() + pause;
      }
    }
  }

  private void addSlab(Shelf shelf, int blocks) {
    Registration registration =
        Registration.allocatePages(domain, (long) blocks * shelf.blockBytes);
    try {
      var slab = new Slab(shelf, registration, blocks);
      shelve(slab);
      LibraryThreads.whenDone(registration.released(), (_, _) -> forget(slab));
    } catch (RuntimeException | Error e) {
      registration.beginClose();
      throw e;
    }
  }

  private void shelve(Slab slab) {
    Shelf shelf = slab.shelf;
    try (var _ = lock.hold()) {
      if (!shelf.slabs.contains(null)) {
        shelf.slabs.add(null);
      }
      int place = shelf.slabs.indexOf(null);
      shelf.withRoom.set(place);
      shelf.slabs.set(place, slab);
      slab.place = place;
      sweepSoon();
    }
  }

  private void unshelve(Slab slab) {
    if (slab.place >= 0) {
      slab.shelf.slabs.set(slab.place, null);
      slab.shelf.withRoom.clear(slab.place);
      slab.place = -1;
      count(slab.shelf, -Integer.bitCount(slab.lent));
    }
  }

  /** Takes the end of a slab, which was idle or whose domain has closed. */
  private void forget(Slab slab) {
    try (var _ = lock.hold()) {
      unshelve(slab);
    }
    if (slab.shelf.budgeted) {
      budget.unreserve(slab.registration.segment.byteSize());
    }
  }

  private void sweepSoon() {
    if (!sweepIsDue) {
      var _ = LibraryThreads.schedule(sweep, SWEEP_PAUSE);
      sweepIsDue = true;
    }
  }

  /** Frees the slabs that have been idle for long enough. */
  private void sweep() {
    try (var _ = lock.hold()) {
      sweepIsDue = false;
      long now = System.nanoTime();
      boolean unused = connections == 0 && now - lastConnectionLeft >= SWEEP_PAUSE.toNanos() / 2;
      long patience = unused || budget.isScarce() ? SWEEP_PAUSE.toNanos() / 2 : IDLE_NANOS;
      for (Shelf shelf : shelves) {
        for (Slab slab : shelf.slabs) {
          if (slab != null && slab.lent == 0) {
            freeIfIdleSince(slab, now - patience);
          }
        }
      }
    }
  }

  private void freeIfIdleSince(Slab slab, long time) {
    if (time - slab.idleSince < 0) {
      sweepSoon();
    } else {
      LibraryThreads.release().execute(slab.registration::beginClose);
      unshelve(slab);
    }
  }
}
