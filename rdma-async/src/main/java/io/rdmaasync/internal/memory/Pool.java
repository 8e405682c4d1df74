package io.rdmaasync.internal.memory;

import static java.util.Objects.requireNonNull;

import io.rdmaasync.BufferPool;
import io.rdmaasync.PoolOptions;
import io.rdmaasync.RdmaException;
import io.rdmaasync.internal.base.Domain;
import io.rdmaasync.internal.base.Handle;
import io.rdmaasync.internal.base.Resource;
import io.rdmaasync.internal.runtime.ClaimFuture;
import io.rdmaasync.internal.runtime.Cores;
import io.rdmaasync.internal.runtime.LibraryThreads;
import io.rdmaasync.internal.runtime.Shortage;
import io.rdmaasync.internal.runtime.SpinLock;
import io.rdmaasync.internal.runtime.StackRoom;
import java.util.Comparator;
import java.util.HashSet;
import java.util.List;
import java.util.NavigableSet;
import java.util.Set;
import java.util.TreeSet;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.BiConsumer;
import org.jspecify.annotations.Nullable;

/**
 * The state of a {@link BufferPool}: one registration, its free blocks, and the calls that wait for
 * one. Pollers take its lock, so a block is cleared and a future finished outside it.
 */
public final class Pool extends Resource {
  /** Made now, since it is needed when the heap is full. */
  @SuppressWarnings("UnnecessaryLambda")
  private static final BiConsumer<Waiter, Boolean> UNDO = (waiter, _) -> waiter.undo();

  private final Registration memory;
  private final BuddyBlocks blocks;
  private final boolean clears;
  private final SpinLock lock = new SpinLock();

  /**
   * The callers that want a lease now. One that stops waiting and then waits again has its old
   * place.
   */
  private final NavigableSet<Waiter> waiters =
      new TreeSet<>(Comparator.comparingLong(waiter -> waiter.ticket));

  private final Set<Loan> loans = new HashSet<>();
  private long nextTicket;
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
      waiter.ticket = nextTicket++;
      if (refusal != null || !waiters.isEmpty() || !match(waiter)) {
        queue(waiter);
      }
    }
    waiter.finishIfMatched();
    return waiter;
  }

  private void queue(Waiter waiter) {
    if (refusal != null) {
      waiter.matchWith(refusal);
      return;
    }
    try {
      waiters.add(waiter);
    } catch (RuntimeException | Error e) {
      waiter.matchWith(e);
    }
  }

  /** Gives the waiter a block or a failure, unless it has to wait. */
  private boolean match(Waiter waiter) {
    try {
      if (!lend(waiter.loan)) {
        return false;
      }
      waiter.matchWith(null);
    } catch (RuntimeException | Error e) {
      waiter.matchWith(e);
    }
    return true;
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

  /** It avoids {@code removeFirst}, which needs heap, and would strand a waiter that is matched. */
  private void serveWaiters() {
    while (!waiters.isEmpty() && match(waiters.first())) {
      Waiter served = waiters.first();
      waiters.remove(served);
      LibraryThreads.prompt().execute(served);
    }
  }

  @Override
  protected void onClose(RdmaException cause) {
    List<Loan> open;
    try (var _ = lock.hold()) {
      refusal = cause;
      while (!waiters.isEmpty()) {
        Waiter waiter = waiters.removeFirst();
        waiter.matchWith(cause);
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

  /**
   * One call of acquire. It is in line only while somebody wants its lease. Once it is matched,
   * with a block or a failure, it can no longer be given up, and running it finishes it.
   */
  private final class Waiter extends ClaimFuture<BufferPool.Lease> implements Runnable {
    final long bytes;
    final Loan loan;
    long ticket;

    private final AtomicBoolean finishing = new AtomicBoolean();
    private @Nullable Throwable failure;
    private volatile boolean matched;
    private boolean withdrawn;

    Waiter(long bytes, Loan loan) {
      this.bytes = bytes;
      this.loan = loan;
    }

    void matchWith(@Nullable Throwable failure) {
      this.failure = failure;
      matched = true;
    }

    @Override
    protected void reconsider() {
      try (var _ = lock.hold()) {
        if (!matched) {
          if (withdrawn || hasResult() || !isWanted()) {
            waiters.remove(this);
          } else {
            queue(this);
          }
          serveWaiters();
        }
      }
      finishIfMatched();
    }

    @Override
    public boolean cancel(boolean mayInterruptIfRunning) {
      withdraw();
      return super.cancel(mayInterruptIfRunning);
    }

    @Override
    public boolean complete(BufferPool.Lease value) {
      withdraw();
      return super.complete(value);
    }

    @Override
    public boolean completeExceptionally(Throwable error) {
      requireNonNull(error);
      withdraw();
      return super.completeExceptionally(error);
    }

    /** Leaves the line for good. If it is too late for that, the future finishes instead. */
    private void withdraw() {
      StackRoom.forCall();
      try (var _ = lock.hold()) {
        withdrawn = true;
      }
      reconsider();
    }

    /** On return a matched future has its result. Another thread may be clearing the block. */
    void finishIfMatched() {
      if (matched) {
        run();
        while (!hasResult()) {
          Cores.offer();
        }
      }
    }

    @Override
    @SuppressWarnings("ReferenceEquality") // the very same lease
    public void run() {
      if (!finishing.compareAndSet(false, true)) {
        return;
      }
      BufferPool.Lease lease = null;
      try {
        if (failure == null) {
          lease = newLease();
          super.complete(lease);
        }
      } catch (RuntimeException | Error e) {
        failure = e;
      }
      // A stage can run out of heap when the future already has the lease.
      if (state() != State.SUCCESS || resultNow() != lease) {
        Shortage.persist(UNDO, this, true);
      }
    }

    private BufferPool.Lease newLease() {
      var lease = new LeaseHandle(memory, loan.holds, loan, loan.offset, bytes);
      // The hold keeps the memory allocated if the pool closes meanwhile.
      if (clears && loan.holds.take()) {
        try {
          lease.bytes().fill((byte) 0);
        } finally {
          loan.holds.release();
        }
      }
      return lease;
    }

    /** Ends a loan that reached nobody, and fails the future if that is still pending. */
    private void undo() {
      loan.run();
      if (failure != null) {
        super.completeExceptionally(Shortage.explain(failure));
      }
    }

    @Override
    protected String describe() {
      return "acquire of " + bytes + " bytes from a " + Pool.this;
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

    /**
     * A block that the device may still reach is never lent again. This is repeated if it runs out
     * of heap, so the hold is released before anything that needs some.
     */
    private void giveBack(boolean reusable) {
      boolean heldMemory;
      try (var _ = lock.hold()) {
        loans.remove(this);
        heldMemory = holdsMemory;
        holdsMemory = false;
        if (heldMemory && reusable && offset != NO_BLOCK) {
          blocks.giveBack(offset, blockBytes);
        }
      }
      if (heldMemory) {
        memory.holds.release();
      }
      Shortage.awaitHeap(); // a waiter that is matched on a full heap would fail
      try (var _ = lock.hold()) {
        serveWaiters();
      }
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
