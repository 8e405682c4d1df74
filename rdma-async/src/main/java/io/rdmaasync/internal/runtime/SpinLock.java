package io.rdmaasync.internal.runtime;

import java.lang.invoke.MethodHandles;
import java.lang.invoke.VarHandle;
import java.util.concurrent.locks.LockSupport;

/**
 * A reentrant lock that has no queue, for all that a poller or a Netty loop shares with users'
 * threads.
 *
 * <pre>
 *   try (var _ = lock.hold()) { ... }
 * </pre>
 *
 * <p>A monitor or a {@code ReentrantLock} will not do there. When one is freed it wakes a single
 * thread of its queue, and if that is a virtual thread for which no carrier is free, all behind it
 * sleep on. Here nobody queues, and a virtual thread keeps its carrier both while it tries for the
 * lock and while it holds it. So the holder is always running, and lets go within microseconds.
 *
 * <p>That holds only if <b>the holder never blocks</b>: it enters no monitor, waits for no future,
 * calls no logger and runs no user's code. It may take another lock of this kind, hand work to
 * {@link LibraryThreads}, and make a system call that does not wait.
 */
public final class SpinLock implements AutoCloseable {
  private static final long NOBODY = 0;

  /** Most holders let go within this many spins. One that does not may have lost its core. */
  private static final int SPINS_BEFORE_OFFERING = 64;

  private static final long NANOS_BEFORE_NAPPING = 100_000;
  private static final long NAP_NANOS = 50_000;

  /**
   * A holder that takes this long has lost its carrier after all, as it can on a full heap. Virtual
   * threads then nap too, or they could spin on every carrier for ever.
   */
  private static final long NANOS_UNTIL_STUCK = 1_000_000_000;

  private static final VarHandle HOLDER =
      VarHandles.find(MethodHandles.lookup(), "holder", long.class);

  /** The holder's thread id. Storing a reference would cost the collector's barriers. */
  private volatile long holder;

  private volatile boolean stuck;
  private int reentries;

  /** Takes the lock, and returns what releases it. */
  public SpinLock hold() {
    if (!tryHold()) {
      contend();
    }
    return this;
  }

  /** Takes the lock unless another thread has it. If it did, the caller must {@link #close}. */
  public boolean tryHold() {
    long self = Thread.currentThread().threadId();
    long seen = holder;
    if (seen == self) {
      reentries++;
      return true;
    }
    return seen == NOBODY && HOLDER.compareAndSet(this, NOBODY, self);
  }

  private void contend() {
    for (int spins = 0; spins < SPINS_BEFORE_OFFERING; spins++) {
      Thread.onSpinWait();
      if (tryHold()) {
        return;
      }
    }
    boolean isVirtual = Thread.currentThread().isVirtual();
    long start = System.nanoTime();
    while (!tryHold()) {
      long waited = System.nanoTime() - start;
      if (waited > NANOS_UNTIL_STUCK) {
        stuck = true;
      }
      if (isVirtual ? stuck : waited > NANOS_BEFORE_NAPPING) {
        LockSupport.parkNanos(this, NAP_NANOS);
      } else {
        Cores.offer();
      }
    }
    stuck = false;
  }

  /** Releases one hold. */
  @Override
  public void close() {
    assert isHeldByCurrentThread();
    if (reentries > 0) {
      reentries--;
    } else {
      HOLDER.setRelease(this, NOBODY);
    }
  }

  public boolean isHeldByCurrentThread() {
    return holder == Thread.currentThread().threadId();
  }
}
