package io.rdmaasync.internal.rpc;

import io.rdmaasync.MemorySlice;
import io.rdmaasync.internal.runtime.LibraryThreads;
import io.rdmaasync.internal.runtime.SpinLock;

/**
 * The calls that were cancelled or timed out, while a transfer may still reach their memory. All
 * clients share them, since a caller may take its buffer from one server to another.
 */
final class AbandonedCalls {
  /** Guards the calls and their watches. It is taken after a client's lock. */
  private static final SpinLock LOCK = new SpinLock();

  private static final HeldRanges CALLS = new HeldRanges();

  /** Spares calls the lock while none is abandoned, which is nearly always. */
  private static volatile boolean any;

  private AbandonedCalls() {}

  static void add(OutgoingCall<?> call) {
    try (var _ = LOCK.hold()) {
      any = true;
      CALLS.add(call);
    }
  }

  /** Forgets a call whose memory is free, if it is here. */
  static void remove(OutgoingCall<?> call) {
    if (any) {
      try (var _ = LOCK.hold()) {
        CALLS.remove(call);
        any = !CALLS.isEmpty();
      }
    }
  }

  /** Returns whether a late transfer could still reach this call's memory. */
  static boolean areInTheWayOf(OutgoingCall<?> call) {
    if (any && call.hasMemory()) {
      try (var _ = LOCK.hold()) {
        for (MemorySlice memory : call.memory()) {
          if (CALLS.newestHolderOf(memory) != 0) {
            return true;
          }
        }
      }
    }
    return false;
  }

  /**
   * Runs the action in the background once the calls that now have any of this call's memory, which
   * may include itself, have released it.
   */
  static void whenClearOf(OutgoingCall<?> call, Runnable action) {
    if (areInTheWayOf(call)) {
      watch(call, action).countDown();
    } else {
      LibraryThreads.prompt().execute(action);
    }
  }

  /** Behaves like {@link #whenClearOf}, but also waits for the caller to count down. */
  static Watch watch(OutgoingCall<?> call, Runnable action) {
    var watch = new Watch(() -> LibraryThreads.prompt().execute(action));
    try (var _ = LOCK.hold()) {
      call.memory().forEach(memory -> CALLS.watch(memory, watch));
    }
    return watch;
  }
}
