package io.rdmaasync.internal.rpc;

import io.rdmaasync.internal.runtime.Alarm;
import io.rdmaasync.internal.runtime.LibraryThreads;
import io.rdmaasync.internal.runtime.SpinLock;
import java.time.Duration;
import java.util.TreeSet;
import org.jspecify.annotations.Nullable;

/**
 * Many deadlines on one timer task. A task for each call would wake the timer's thread for each,
 * which takes longer than a call. The owner's lock guards this class, and is held while an action
 * runs.
 */
final class Deadlines {
  /** A time-out of this or more is none. It is about 146 years, and leaves room for adding. */
  static final long NEVER = Long.MAX_VALUE / 2;

  /** Something that is due at a time, counted from the creation of its {@link Deadlines}. */
  record Deadline(long nanos, long number, Runnable action) implements Comparable<Deadline> {
    @Override
    public int compareTo(Deadline other) {
      int byTime = Long.compare(nanos, other.nanos);
      return byTime != 0 ? byTime : Long.compare(number, other.number);
    }
  }

  private final SpinLock lock;
  private final long origin = System.nanoTime();
  private final TreeSet<Deadline> pending = new TreeSet<>();
  private long added;
  private @Nullable Alarm timer;
  private long timerNanos = Long.MAX_VALUE;
  private boolean closed;

  Deadlines(SpinLock lock) {
    this.lock = lock;
  }

  /** Has an action that does not block run after a delay. */
  Deadline add(long delayNanos, Runnable action) {
    var deadline = new Deadline(now() + Math.min(delayNanos, NEVER), added++, action);
    if (!closed) {
      pending.add(deadline);
      wakeAt(deadline.nanos);
    }
    return deadline;
  }

  /** The timer stays as it is, since the next deadline is most often a later one. */
  void remove(@Nullable Deadline deadline) {
    if (deadline != null) {
      pending.remove(deadline);
    }
  }

  /** Needs no lock. */
  long nanosUntil(Deadline deadline) {
    return deadline.nanos - now();
  }

  void close() {
    closed = true;
    pending.clear();
    cancelTimer();
  }

  private void wakeAt(long nanos) {
    if (nanos < timerNanos) {
      cancelTimer();
      timer = LibraryThreads.schedule(this::runDue, Duration.ofNanos(nanos - now()));
      timerNanos = nanos;
    }
  }

  private void cancelTimer() {
    if (timer != null) {
      timer.cancel();
    }
    timerNanos = Long.MAX_VALUE;
  }

  private void runDue() {
    try (var _ = lock.hold()) {
      cancelTimer();
      while (!pending.isEmpty() && pending.first().nanos <= now()) {
        Deadline due = pending.first();
        // An action ends something, so like all teardown it is run again if the heap was full.
        due.action.run();
        pending.remove(due);
      }
      if (!pending.isEmpty()) {
        wakeAt(pending.first().nanos);
      }
    }
  }

  private long now() {
    return System.nanoTime() - origin;
  }
}
