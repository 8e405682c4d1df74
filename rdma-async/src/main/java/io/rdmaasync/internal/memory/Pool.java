package io.rdmaasync.internal.memory;

import io.rdmaasync.BufferPool;
import io.rdmaasync.PoolOptions;
import io.rdmaasync.RdmaException;
import io.rdmaasync.internal.base.Domain;
import io.rdmaasync.internal.base.Handle;
import io.rdmaasync.internal.base.LeakWatch;
import io.rdmaasync.internal.base.Resource;
import io.rdmaasync.internal.runtime.Handover;
import io.rdmaasync.internal.runtime.LibraryThreads;
import io.rdmaasync.internal.runtime.RdmaFuture;
import io.rdmaasync.internal.runtime.Shortage;
import io.rdmaasync.internal.runtime.SpinLock;
import io.rdmaasync.internal.runtime.StackRoom;
import java.util.HashSet;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.SequencedSet;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;

/**
 * The state of a {@link BufferPool}: one registration, its free blocks, and the calls that wait for
 * one. Pollers take its lock, so a block is cleared and a future finished outside it.
 */
public final class Pool extends Resource {
  private final Registration memory;
  private final BuddyBlocks blocks;
  private final boolean clears;
  private final SpinLock lock = new SpinLock();
  private final SequencedSet<Waiter> waiters = new LinkedHashSet<>();
  private final Set<Loan> loans = new HashSet<>();
  private @Nullable RdmaException refusal;

  private Pool(Registration memory, BuddyBlocks blocks, boolean clears) {
    super("buffer pool of " + memory.segment.byteSize() + " bytes");
    this.memory = memory;
    this.blocks = blocks;
    this.clears = clears;
  }

  public static BufferPool create(Domain domain, PoolOptions options) {
    var blocks =
        new BuddyBlocks(options.budgetBytes(), options.smallestBytes(), options.largestBytes());
    Registration memory = Registration.allocate(domain, blocks.freeBytes(), options.memory());
    var pool = new Pool(memory, blocks, options.clearing());
    return memory.use(
        () -> {
          PoolArenas.add(memory.segment);
          pool.attachTo(List.of(memory));
          return new PoolHandle(pool);
        });
  }

  private CompletableFuture<BufferPool.Lease> acquire(long bytes) {
    var waiter = new Waiter(bytes, new Loan(blocks.sizeClass(bytes)));
    try (var _ = lock.hold()) {
      if (refusal != null) {
        return RdmaFuture.failed(refusal);
      }
      if (!waiters.isEmpty() || !lend(waiter.loan)) {
        LibraryThreads.whenDone(waiter.future, (_, _) -> removeWaiter(waiter));
        waiters.add(waiter);
        return waiter.future;
      }
    } catch (RuntimeException | Error e) {
      waiter.fail(e);
      return waiter.future;
    }
    waiter.run();
    return waiter.future;
  }

  /** Gives the loan a block, if there is one. If this throws, ending the loan undoes it. */
  private boolean lend(Loan loan) {
    // A loan holds the registration, so that operations need to hold only the loan.
    if (!blocks.hasRoomFor(loan.blockBytes) || !memory.holds.take()) {
      return false;
    }
    loan.holdsMemory = true;
    loans.add(loan);
    loan.offset = blocks.take(loan.blockBytes);
    return true;
  }

  private void removeWaiter(Waiter waiter) {
    try (var _ = lock.hold()) {
      waiters.remove(waiter);
      serveWaiters();
    }
  }

  private void serveWaiters() {
    while (!waiters.isEmpty()) {
      Waiter waiter = waiters.getFirst();
      try {
        if (!lend(waiter.loan)) {
          return;
        }
      } catch (RuntimeException | Error e) {
        waiter.failure = e;
      }
      waiters.remove(waiter);
      LibraryThreads.prompt().execute(waiter);
    }
  }

  @Override
  protected void onClose(RdmaException cause) {
    List<Loan> open;
    try (var _ = lock.hold()) {
      refusal = cause;
      while (!waiters.isEmpty()) {
        Waiter waiter = waiters.removeFirst();
        waiter.failure = cause;
        LibraryThreads.prompt().execute(waiter);
      }
      open = List.copyOf(loans);
    }
    open.forEach(Loan::run);
  }

  @Override
  protected void release() {
    PoolArenas.remove(memory.segment);
  }

  /** One call of acquire. Running it hands over its lease, or its failure. */
  private final class Waiter implements Runnable {
    final RdmaFuture<BufferPool.Lease> future =
        new RdmaFuture<>() {
          @Override
          protected String describe() {
            return "acquire of " + bytes + " bytes from a " + Pool.this;
          }
        };
    final long bytes;
    final Loan loan;
    @Nullable Throwable failure;

    Waiter(long bytes, Loan loan) {
      this.bytes = bytes;
      this.loan = loan;
    }

    @Override
    public void run() {
      if (failure != null) {
        fail(failure);
        return;
      }
      try {
        var lease = new LeaseHandle(loan, bytes);
        // The hold keeps the memory allocated if the pool closes meanwhile.
        if (clears && loan.holds.take()) {
          try {
            lease.bytes().fill((byte) 0);
          } finally {
            loan.holds.release();
          }
        }
        if (!Handover.give(future, lease)) {
          lease.close();
        }
      } catch (RuntimeException | Error e) {
        fail(e);
      }
    }

    void fail(Throwable error) {
      Shortage.persist(loan);
      future.completeExceptionally(Shortage.explain(error));
    }
  }

  /** A block while it is lent. Running it ends the loan, once no operation holds the block. */
  private final class Loan implements Runnable {
    private static final long NO_BLOCK = -1;

    final HoldCount holds = new HoldCount();
    final int blockBytes;
    long offset = NO_BLOCK;
    boolean holdsMemory;
    private volatile boolean ending;

    Loan(int blockBytes) {
      this.blockBytes = blockBytes;
    }

    @Override
    public void run() {
      if (!ending) {
        holds.close();
        LibraryThreads.whenDone(holds.idle(), (_, abandoned) -> giveBack(abandoned == null));
        ending = true;
      }
    }

    @Override
    public String toString() {
      return "lease of " + blockBytes + " bytes from a " + Pool.this;
    }

    /** A block that the device may still reach is never lent again. */
    private void giveBack(boolean reusable) {
      boolean heldMemory;
      try (var _ = lock.hold()) {
        loans.remove(this);
        heldMemory = holdsMemory;
        holdsMemory = false;
        if (heldMemory && reusable && offset != NO_BLOCK) {
          blocks.giveBack(offset, blockBytes);
        }
        serveWaiters();
      }
      if (heldMemory) {
        memory.holds.release();
      }
    }
  }

  private final class LeaseHandle extends LeasedSlice implements BufferPool.Lease {
    private final Loan loan;

    LeaseHandle(Loan loan, long bytes) {
      super(
          memory,
          loan.holds,
          LeakWatch.of(loan, loan.holds::isClosed),
          memory.segment.address() + loan.offset,
          bytes);
      this.loan = loan;
    }

    @Override
    public void close() {
      StackRoom.forCall();
      watch.closing(loan);
    }
  }

  private static final class PoolHandle extends Handle<Pool> implements BufferPool {
    PoolHandle(Pool pool) {
      super(pool);
    }

    @Override
    public CompletableFuture<Lease> acquire(long bytes) {
      StackRoom.forCall();
      return resource.acquire(bytes);
    }

    @Override
    public long availableBytes() {
      StackRoom.forCall();
      try (var _ = resource.lock.hold()) {
        return resource.blocks.freeBytes();
      }
    }

    @Override
    public void close() {
      StackRoom.forCall();
      watch.closing(resource::beginClose);
      resource.memory.closeUnlessBusy();
    }
  }
}
