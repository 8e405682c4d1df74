package io.rdmaasync.internal.soft;

import io.rdmaasync.internal.provider.ProviderSharedQueue;
import io.rdmaasync.internal.provider.ReceiveChain;
import io.rdmaasync.internal.runtime.SpinLock;
import java.util.LinkedHashSet;

/**
 * A shared receive queue. A queue pair reserves a number of receives before its peer sends, and
 * takes the oldest as each message arrives.
 */
final class SoftSharedQueue implements ProviderSharedQueue {
  private final SoftWorkQueue queue = new SoftWorkQueue(this::offer);
  private final LinkedHashSet<Runnable> waiters = new LinkedHashSet<>();
  private final SpinLock lock = new SpinLock();
  private int reserved;

  @Override
  public ReceiveChain receives() {
    return queue;
  }

  private int free() {
    return queue.posted() - queue.retired() - reserved;
  }

  /**
   * Reserves up to {@code wanted} more receives, and returns how many. The caller gets at most half
   * of those that no other queue pair holds. If it then holds none, the waiter is run once when a
   * receive may be free.
   */
  int reserve(int wanted, int held, Runnable waiter) {
    try (var _ = lock.hold()) {
      int count = Math.clamp((free() - held + 1) / 2, 0, wanted);
      reserved += count;
      if (count + held == 0) {
        waiters.add(waiter);
      }
      return count;
    }
  }

  /** Uses up one reservation. */
  void take(WorkRequest into) {
    try (var _ = lock.hold()) {
      takeOldest(into);
      reserved--;
    }
  }

  /** Takes a receive that nobody has reserved, if there is one. */
  boolean takeFree(WorkRequest into) {
    try (var _ = lock.hold()) {
      if (free() == 0) {
        return false;
      }
      takeOldest(into);
      return true;
    }
  }

  private void takeOldest(WorkRequest into) {
    into.copyReceive(queue.oldest());
    queue.retire();
  }

  /** Gives up reservations and a place among the waiters. Call {@link #offer} next. */
  void release(int count, Runnable waiter) {
    try (var _ = lock.hold()) {
      reserved -= count;
      waiters.remove(waiter);
    }
  }

  /** Runs the waiters, oldest first, for as long as there are free receives. */
  void offer() {
    while (true) {
      Runnable waiter;
      try (var _ = lock.hold()) {
        if (waiters.isEmpty() || free() == 0) {
          return;
        }
        waiter = waiters.removeFirst();
      }
      waiter.run();
    }
  }

  @Override
  public void close() {
    // Its queue pairs have closed, and it holds nothing else.
  }
}
