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
import java.util.HashSet;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.SequencedSet;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.function.BiConsumer;
import org.jspecify.annotations.Nullable;

/**
 * The state of a {@link BufferPool}: one registration, its free blocks, and the calls that wait for
 * one.
 */
public final class Pool extends Resource {
  // Made now, since they are needed when the heap is full.
  private static final BiConsumer<Set<Waiter>, Waiter> ADD_WAITER = Set::add;
  private static final BiConsumer<Set<Loan>, Loan> ADD_LOAN = Set::add;

  private final Registration memory;
  private final BuddyBlocks blocks;
  private final Object lock = new Object();
  private final SequencedSet<Waiter> waiters = new LinkedHashSet<>();
  private final Set<Loan> loans = new HashSet<>();
  private @Nullable RdmaException refusal;

  private Pool(Registration memory, BuddyBlocks blocks) {
    super("buffer pool of " + memory.segment.byteSize() + " bytes");
    this.memory = memory;
    this.blocks = blocks;
  }

  public static BufferPool create(Domain domain, PoolOptions options) {
    var blocks =
        new BuddyBlocks(options.budgetBytes(), options.smallestBytes(), options.largestBytes());
    Registration memory = Registration.allocate(domain, blocks.freeBytes(), options.memory());
    var pool = new Pool(memory, blocks);
    return memory.use(
        () -> {
          pool.attachTo(List.of(memory));
          return new PoolHandle(pool);
        });
  }

  private CompletableFuture<BufferPool.Lease> acquire(long bytes) {
    var waiter = new Waiter(bytes, new Loan(blocks.sizeClass(bytes)));
    synchronized (lock) {
      if (refusal != null) {
        return RdmaFuture.failed(refusal);
      }
      if (!waiters.isEmpty() || !lend(waiter.loan)) {
        LibraryThreads.whenDone(waiter.future, (_, _) -> removeWaiter(waiter));
        Shortage.persist(ADD_WAITER, waiters, waiter);
        return waiter.future;
      }
    }
    Shortage.persist(waiter);
    return waiter.future;
  }

  /** Gives the loan a block, if there is one. */
  private boolean lend(Loan loan) {
    // A loan holds the registration, so that operations need to hold only the loan.
    if (!memory.holds.take()) {
      return false;
    }
    loan.offset = blocks.take(loan.blockBytes);
    if (loan.offset < 0) {
      memory.holds.release();
      return false;
    }
    Shortage.persist(ADD_LOAN, loans, loan);
    return true;
  }

  private void removeWaiter(Waiter waiter) {
    synchronized (lock) {
      waiters.remove(waiter);
      serveWaiters();
    }
  }

  private void serveWaiters() {
    while (!waiters.isEmpty()) {
      Waiter waiter = waiters.getFirst();
      if (!lend(waiter.loan)) {
        return;
      }
      waiters.remove(waiter);
      LibraryThreads.prompt().execute(waiter);
    }
  }

  @Override
  protected void onClose(RdmaException cause) {
    List<Loan> open;
    synchronized (lock) {
      refusal = cause;
      waiters.forEach(
          waiter ->
              LibraryThreads.prompt().execute(() -> waiter.future.completeExceptionally(cause)));
      waiters.clear();
      open = List.copyOf(loans);
    }
    open.forEach(loan -> loan.end.run());
  }

  @Override
  protected void release() {}

  /** One call of acquire. Once its loan has a block, running it hands the lease over. */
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

    Waiter(long bytes, Loan loan) {
      this.bytes = bytes;
      this.loan = loan;
    }

    @Override
    public void run() {
      var lease = new LeaseHandle(loan, bytes);
      if (!Handover.give(future, lease)) {
        lease.close();
      }
    }
  }

  private final class Loan {
    final HoldCount holds = new HoldCount();
    final int blockBytes;

    /** Made beforehand, so that a full heap cannot keep a lease from closing. */
    final Runnable end = this::end;

    long offset;
    private volatile boolean ending;

    Loan(int blockBytes) {
      this.blockBytes = blockBytes;
    }

    private void end() {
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
      synchronized (lock) {
        if (loans.remove(this)) {
          if (reusable) {
            blocks.giveBack(offset, blockBytes);
          }
          memory.holds.release();
        }
        serveWaiters();
      }
    }
  }

  private final class LeaseHandle extends Slice implements BufferPool.Lease {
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
      watch.closing(loan.end);
    }
  }

  private static final class PoolHandle extends Handle<Pool> implements BufferPool {
    PoolHandle(Pool pool) {
      super(pool);
    }

    @Override
    public CompletableFuture<Lease> acquire(long bytes) {
      return resource.acquire(bytes);
    }

    @Override
    public long availableBytes() {
      synchronized (resource.lock) {
        return resource.blocks.freeBytes();
      }
    }

    @Override
    public void close() {
      watch.closing(resource::beginClose);
      resource.memory.closeUnlessBusy();
    }
  }
}
