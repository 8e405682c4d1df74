package io.rdmaasync.internal.memory;

import io.rdmaasync.BufferPool;
import io.rdmaasync.PoolOptions;
import io.rdmaasync.RdmaException;
import io.rdmaasync.internal.base.Domain;
import io.rdmaasync.internal.base.Handle;
import io.rdmaasync.internal.base.LeakWatch;
import io.rdmaasync.internal.base.LibraryThreads;
import io.rdmaasync.internal.base.RdmaFuture;
import io.rdmaasync.internal.base.Resource;
import java.util.HashSet;
import java.util.Iterator;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;

/** The state of a {@link BufferPool}: one registration, its free blocks, and who waits. */
public final class Pool extends Resource {
  private final Registration memory;
  private final BuddyBlocks blocks;
  private final Object lock = new Object();
  private final Set<Waiter> waiters = new LinkedHashSet<>();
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
    int blockBytes = blocks.sizeClass(bytes);
    var waiter = new Waiter(bytes, blockBytes);
    Loan loan;
    synchronized (lock) {
      if (refusal != null) {
        return RdmaFuture.failed(refusal);
      }
      loan = waiters.isEmpty() ? lend(blockBytes) : null;
      if (loan == null) {
        waiters.add(waiter);
      }
    }
    if (loan != null) {
      return RdmaFuture.of(new LeaseHandle(loan, bytes));
    }
    LibraryThreads.whenDone(waiter.future, (_, _) -> leaveLine(waiter));
    return waiter.future;
  }

  private @Nullable Loan lend(int blockBytes) {
    // A loan holds the registration, so that operations need to hold only the loan.
    if (!memory.holds.take()) {
      return null;
    }
    long offset = blocks.take(blockBytes);
    if (offset < 0) {
      memory.holds.release();
      return null;
    }
    var loan = new Loan(offset, blockBytes);
    loans.add(loan);
    return loan;
  }

  private void leaveLine(Waiter waiter) {
    synchronized (lock) {
      if (waiters.remove(waiter)) {
        serveWaiters();
      }
    }
  }

  private void serveWaiters() {
    for (Iterator<Waiter> line = waiters.iterator(); line.hasNext(); ) {
      Waiter waiter = line.next();
      Loan loan = lend(waiter.blockBytes);
      if (loan == null) {
        return;
      }
      line.remove();
      LibraryThreads.virtual()
          .execute(
              () -> {
                var lease = new LeaseHandle(loan, waiter.bytes);
                if (!waiter.future.complete(lease)) {
                  lease.close();
                }
              });
    }
  }

  @Override
  protected void onClose(RdmaException cause) {
    List<Loan> open;
    synchronized (lock) {
      refusal = cause;
      waiters.forEach(
          waiter ->
              LibraryThreads.virtual().execute(() -> waiter.future.completeExceptionally(cause)));
      waiters.clear();
      open = List.copyOf(loans);
    }
    open.forEach(Loan::end);
  }

  @Override
  protected void release() {}

  private static final class Waiter {
    final RdmaFuture<BufferPool.Lease> future = new RdmaFuture<>();
    final long bytes;
    final int blockBytes;

    Waiter(long bytes, int blockBytes) {
      this.bytes = bytes;
      this.blockBytes = blockBytes;
    }
  }

  private final class Loan {
    final HoldCount holds = new HoldCount();
    final long offset;
    final int blockBytes;

    Loan(long offset, int blockBytes) {
      this.offset = offset;
      this.blockBytes = blockBytes;
    }

    void end() {
      holds.close();
      LibraryThreads.whenDone(holds.idle(), (_, abandoned) -> giveBack(abandoned == null));
    }

    /** A block that the device may still reach is never lent again. */
    private void giveBack(boolean reusable) {
      synchronized (lock) {
        if (!loans.remove(this)) {
          return;
        }
        if (reusable) {
          blocks.giveBack(offset, blockBytes);
          serveWaiters();
        }
      }
      memory.holds.release();
    }
  }

  private final class LeaseHandle extends Slice implements BufferPool.Lease {
    private final Loan loan;

    LeaseHandle(Loan loan, long bytes) {
      super(
          memory,
          loan.holds,
          LeakWatch.of("pool lease", loan.holds::isClosed),
          memory.segment.address() + loan.offset,
          bytes);
      this.loan = loan;
    }

    @Override
    public void close() {
      watch.closing(loan::end);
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
