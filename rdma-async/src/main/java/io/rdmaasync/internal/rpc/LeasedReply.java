package io.rdmaasync.internal.rpc;

import io.rdmaasync.ReplyLease;
import io.rdmaasync.internal.base.LeakWatch;
import java.lang.foreign.MemorySegment;
import java.lang.ref.Reference;
import java.util.concurrent.atomic.AtomicBoolean;
import org.jspecify.annotations.Nullable;

/** What the caller holds of a reply: a block that the server wrote, or an array. */
final class LeasedReply implements ReplyLease {
  private final MemorySegment bytes;
  private final Loan loan;
  private final LeakWatch watch;

  LeasedReply(MemorySegment copied) {
    bytes = copied;
    loan = new Loan(null);
    watch = LeakWatch.NONE;
  }

  LeasedReply(CallMemory.Block block, int length) {
    bytes = block.slice.segment().asSlice(0, length);
    loan = new Loan(block);
    watch = LeakWatch.of(loan, loan::endIfUnseen);
  }

  @Override
  public MemorySegment segment() {
    if (loan.ended.get()) {
      throw new IllegalStateException(
          "the lease is closed, and its memory may hold another reply; close a lease only after its last use");
    }
    try {
      loan.seen = true;
      return bytes;
    } finally {
      Reference.reachabilityFence(watch);
    }
  }

  @Override
  public int length() {
    return (int) bytes.byteSize();
  }

  @Override
  public void close() {
    watch.closing(loan);
  }

  @Override
  public String toString() {
    return "reply of " + length() + " bytes";
  }

  /** Running it ends the loan. */
  private static final class Loan implements Runnable {
    final AtomicBoolean ended = new AtomicBoolean();
    volatile boolean seen;
    private final CallMemory.@Nullable Block block;

    Loan(CallMemory.@Nullable Block block) {
      this.block = block;
    }

    @Override
    public void run() {
      if (ended.compareAndSet(false, true) && block != null) {
        block.close();
      }
    }

    /**
     * Takes back a dropped lease whose bytes nobody has seen, such as the reply to a caller whose
     * {@code get} timed out. Returns whether the loan has ended.
     */
    boolean endIfUnseen() {
      if (!seen) {
        run();
      }
      return ended.get();
    }

    @Override
    public String toString() {
      return "lease of a call's reply";
    }
  }
}
