package io.rdmaasync.internal.rpc;

import static java.util.Objects.requireNonNull;

import io.rdmaasync.Access;
import io.rdmaasync.MemorySlice;
import io.rdmaasync.ProtectionDomain;
import io.rdmaasync.RdmaException;
import io.rdmaasync.RdmaException.Kind;
import io.rdmaasync.internal.base.Domain;
import io.rdmaasync.internal.engine.DomainHandle;
import io.rdmaasync.internal.memory.PoolArenas;
import io.rdmaasync.internal.memory.Region;
import io.rdmaasync.internal.memory.Registration;
import io.rdmaasync.internal.memory.SlabBudget;
import io.rdmaasync.internal.runtime.Alarm;
import io.rdmaasync.internal.runtime.LibraryThreads;
import io.rdmaasync.internal.runtime.LimitedLog;
import io.rdmaasync.internal.runtime.Shortage;
import io.rdmaasync.internal.runtime.SpinLock;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.SequencedSet;
import java.util.Set;
import java.util.function.BiConsumer;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * Registered memory for bodies, which grows on demand and shrinks when it is idle. A server has one
 * without remote access. Each connection of a client has one that its server may write, and which
 * therefore never serves another connection.
 *
 * <p>A <em>slab</em> is one registration, cut into <em>blocks</em> of one size, a power of two.
 * Nobody waits for a block: a body that gets none is copied through messages. A block needs no
 * clearing, since its body fills all of it that anyone is shown.
 */
final class CallMemory {
  private static final int SMALLEST_BLOCK_BYTES = 2 * FrameFormat.MAX_INLINE_BYTES;
  private static final int SMALLEST_SLAB_BYTES = 128 << 10;

  /** A slab is freed once it has been idle from one sweep to the next. */
  private static final Duration SWEEP_PAUSE = Duration.ofSeconds(2);

  /**
   * How long to wait after a refused registration, since each attempt first allocates and zeroes a
   * slab.
   */
  private static final Duration RETRY_PAUSE = Duration.ofSeconds(10);

  @SuppressWarnings("UnnecessaryLambda") // a slab must be freed even if the heap is full
  private static final BiConsumer<Region, Boolean> FREE =
      (region, _) -> region.registration.beginClose();

  /** The longest body that can have a block, which may be 0. */
  final int largestBytes;

  final long budgetBytes;

  private final Domain domain;
  private final Access[] access;
  private final LimitedLog warnings;

  /** Under a limit on locked memory, calls draw on the same budget as streams and channels. */
  private final SlabBudget shared;

  private final SpinLock lock = new SpinLock();
  private final Set<Slab> slabs = new HashSet<>();

  /** The slabs that have a free block, by its size. The last is used first, so others fall idle. */
  private final Map<Integer, SequencedSet<Slab>> withRoom = new HashMap<>();

  /** Includes the slabs that are being registered. */
  private long slabBytes;

  private @Nullable Alarm sweeper;
  private long failedBytes = Long.MAX_VALUE;
  private long failedAt;
  private boolean closed;

  CallMemory(ProtectionDomain domain, long bytes, LimitedLog warnings, Access... access) {
    this.domain = DomainHandle.domainOf(domain);
    this.access = access;
    this.warnings = warnings;
    shared = new SlabBudget(this.domain.device);
    budgetBytes = Math.min(bytes, this.domain.device.lockLimit.orElse(Long.MAX_VALUE) / 4);
    largestBytes =
        budgetBytes < SMALLEST_BLOCK_BYTES
            ? 0
            : (int) Long.highestOneBit(Math.min(budgetBytes, FrameFormat.MAX_BODY_BYTES));
  }

  static int blockBytes(int length) {
    return Math.max(SMALLEST_BLOCK_BYTES, 2 * Integer.highestOneBit(length - 1));
  }

  /** Returns a block if one is free. Any thread may ask. */
  @Nullable Block takeIfFree(int length) {
    try (var _ = lock.hold()) {
      SequencedSet<Slab> candidates = withRoom.get(blockBytes(length));
      return candidates == null || candidates.isEmpty() ? null : candidates.getLast().lend(length);
    }
  }

  /** Returns a block unless there is no room for one. It may block, to register a slab. */
  @Nullable Block take(int length) {
    Block block = takeIfFree(length);
    if (block != null || length > largestBytes) {
      return block;
    }
    int size = blockBytes(length);
    // Small slabs let several sizes share a small budget.
    int bytes = Math.max(size, Math.min(SMALLEST_SLAB_BYTES, largestBytes / 8));
    var evicted = new ArrayList<Slab>();
    try (var _ = lock.hold()) {
      boolean failedLately =
          bytes >= failedBytes && System.nanoTime() - failedAt < RETRY_PAUSE.toNanos();
      if (closed || failedLately || !makeRoom(bytes, evicted)) {
        return null;
      }
      slabBytes += bytes;
      shared.noteLocked(bytes);
    }
    Slab slab = null;
    try {
      evicted.forEach(old -> old.region.registration.released().join());
      slab = register(bytes, size);
      return slab == null ? null : add(slab, length);
    } finally {
      if (slab == null) {
        try (var _ = lock.hold()) {
          slabBytes -= bytes;
          shared.noteLocked(-bytes);
        }
      }
    }
  }

  /** Frees idle slabs, which are of other sizes, if that makes enough room. */
  private boolean makeRoom(int bytes, List<Slab> evicted) {
    long missing = bytes + Math.max(slabBytes - budgetBytes, -shared.lockableBytes());
    for (var each = slabs.iterator(); missing > 0 && each.hasNext(); ) {
      Slab slab = each.next();
      if (slab.isIdle()) {
        evicted.add(slab);
        missing -= slab.region.length();
      }
    }
    if (missing <= 0) {
      evicted.forEach(Slab::retire);
    }
    return missing <= 0;
  }

  private @Nullable Slab register(int bytes, int blockBytes) {
    Region region;
    try {
      region =
          new Region(
              DomainHandle.sized(bytes, () -> Registration.allocatePages(domain, bytes, access)));
    } catch (RdmaException e) {
      try (var _ = lock.hold()) {
        failedBytes = bytes;
        failedAt = System.nanoTime();
      }
      if (e.kind() != Kind.CLOSED) {
        warnings.write(
            "Calls cannot register more memory, so they copy large bodies: " + e.getMessage(),
            null);
      }
      return null;
    }
    try {
      return new Slab(region, blockBytes);
    } catch (RuntimeException | Error e) {
      PoolArenas.remove(region.segment());
      region.close();
      throw e;
    }
  }

  private @Nullable Block add(Slab slab, int length) {
    try (var _ = lock.hold()) {
      try {
        if (!closed) {
          if (sweeper == null) {
            sweeper = LibraryThreads.repeat(this::sweep, SWEEP_PAUSE);
          }
          slabs.add(slab);
          withRoom.computeIfAbsent(slab.blockBytes, _ -> new LinkedHashSet<>()).add(slab);
          return slab.lend(length);
        }
        return null;
      } finally {
        if (slab.isIdle()) {
          slab.retire();
        }
      }
    }
  }

  private void sweep() {
    try (var _ = lock.hold()) {
      for (Slab slab : List.copyOf(slabs)) {
        if (slab.isIdle() && !slab.usedLately) {
          slab.retire();
        }
        slab.usedLately = false;
      }
      if (slabs.isEmpty() && sweeper != null) {
        sweeper.cancel();
        sweeper = null;
      }
    }
  }

  /** Lends no more, and frees each slab once its blocks are back. It does not wait. */
  void close() {
    try (var _ = lock.hold()) {
      closed = true;
      List.copyOf(slabs).forEach(Slab::retire);
      sweep();
    }
  }

  /** The lock guards it. */
  private final class Slab {
    final Region region;
    final int blockBytes;
    boolean usedLately;

    /** A stack of the free blocks' offsets, whose top is at {@link #lent}. */
    private final int[] free;

    private int lent;
    private boolean retired;
    private boolean freed;

    Slab(Region region, int blockBytes) {
      this.region = region;
      this.blockBytes = blockBytes;
      free =
          IntStream.range(0, (int) region.length() / blockBytes).map(i -> i * blockBytes).toArray();
      PoolArenas.add(region.segment());
      LibraryThreads.whenDone(
          region.registration.released(),
          (_, _) -> {
            PoolArenas.remove(region.segment());
            shared.noteLocked(-region.length());
          });
    }

    boolean isIdle() {
      return lent == 0;
    }

    Block lend(int length) {
      var block = new Block(this, free[lent], length);
      if (++lent == free.length) {
        stopLending();
      }
      return block;
    }

    private void stopLending() {
      SequencedSet<Slab> candidates = withRoom.get(blockBytes);
      if (candidates != null) {
        candidates.remove(this);
      }
    }

    void takeBack(int offset) {
      if (!retired) {
        requireNonNull(withRoom.get(blockBytes)).add(this);
      }
      free[--lent] = offset;
      usedLately = true;
      freeIfDue();
    }

    void retire() {
      retired = true;
      stopLending();
      slabs.remove(this);
      freeIfDue();
    }

    private void freeIfDue() {
      if (retired && lent == 0 && !freed) {
        freed = true;
        slabBytes -= region.length();
        Shortage.persist(FREE, region, true);
      }
    }
  }

  /**
   * The memory of one body. Call {@link #close} once for taking it, and once for each {@link
   * #retain}.
   */
  final class Block implements AutoCloseable {
    final MemorySlice slice;

    private final Slab slab;
    private final int offset;
    private final Runnable takeBack = this::takeBack;
    private int users = 1;

    private Block(Slab slab, int offset, int length) {
      this.slab = slab;
      this.offset = offset;
      slice = slab.region.slice(offset, length);
    }

    /** Keeps the block from being lent again, unless it is back already. */
    boolean retain() {
      try (var _ = lock.hold()) {
        users += users > 0 ? 1 : 0;
        return users > 0;
      }
    }

    /**
     * Keeps the block from ever being lent again. A device that failed a transfer may not have let
     * go of it.
     */
    void spoil() {
      try (var _ = lock.hold()) {
        slab.retire();
      }
    }

    @Override
    public void close() {
      Shortage.persist(takeBack);
    }

    private void takeBack() {
      try (var _ = lock.hold()) {
        if (users == 1) {
          slab.takeBack(offset);
        }
        users--;
      }
    }
  }
}
