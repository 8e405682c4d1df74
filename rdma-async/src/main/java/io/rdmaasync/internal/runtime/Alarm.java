package io.rdmaasync.internal.runtime;

import java.time.Duration;
import java.util.Map;
import java.util.concurrent.ConcurrentSkipListMap;
import java.util.concurrent.ThreadFactory;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.atomic.AtomicReference;
import java.util.concurrent.locks.LockSupport;
import org.jspecify.annotations.Nullable;

/**
 * A task that the timer's thread runs when its time has come. Setting and cancelling one take no
 * lock. The JDK's scheduled executor has one, on which a poller or the timer itself could queue
 * behind a virtual thread that has no carrier.
 */
public final class Alarm {
  private static final long NO_REPEAT = -1;
  private static final long ORIGIN = System.nanoTime();

  /** Longer delays are cut to this century, so that adding the clock to one cannot overflow. */
  private static final long MAX_DELAY_NANOS = Long.MAX_VALUE / 3;

  private static final long IDLE_NANOS = TimeUnit.SECONDS.toNanos(DaemonThreads.IDLE_SECONDS);
  private static final ThreadFactory THREADS = DaemonThreads.numbered("rdma-timer-");
  private static final AtomicReference<@Nullable Thread> TIMER = new AtomicReference<>();
  private static final AtomicLong NUMBERS = new AtomicLong();
  private static final ConcurrentSkipListMap<Due, Alarm> PENDING = new ConcurrentSkipListMap<>();

  /** Alarms of the same time ring in the order in which they were set. */
  private record Due(long nanos, long number) implements Comparable<Due> {
    @Override
    public int compareTo(Due other) {
      return nanos != other.nanos
          ? Long.compare(nanos, other.nanos)
          : Long.compare(number, other.number);
    }
  }

  private final long pauseNanos;
  private volatile Due due;

  /** Null once it is cancelled, or has rung for the last time. */
  private volatile @Nullable Runnable task;

  private Alarm(Runnable task, long delayNanos, long pauseNanos) {
    this.task = task;
    this.pauseNanos = pauseNanos;
    this.due = dueIn(delayNanos);
  }

  /** Sets an alarm, and waits if there is no heap or thread for that. */
  static Alarm set(Runnable task, Duration delay, boolean repeats) {
    long nanos = Math.clamp(TimeUnit.NANOSECONDS.convert(delay), 0, MAX_DELAY_NANOS);
    Alarm alarm = null;
    while (true) {
      try {
        alarm = alarm == null ? new Alarm(task, nanos, repeats ? nanos : NO_REPEAT) : alarm;
        PENDING.put(alarm.due, alarm);
        wakeTimerFor(alarm.due);
        return alarm;
      } catch (Error e) {
        Shortage.recoverFrom(e);
      }
    }
  }

  /** Keeps the task from starting again. */
  public void cancel() {
    task = null;
    PENDING.remove(due);
  }

  /** Returns whether it rings within this time. */
  public boolean ringsWithin(Duration time) {
    return due.nanos - now() <= TimeUnit.NANOSECONDS.convert(time);
  }

  private static long now() {
    return System.nanoTime() - ORIGIN;
  }

  private static Due dueIn(long nanos) {
    return new Due(now() + nanos, NUMBERS.incrementAndGet());
  }

  private static void wakeTimerFor(Due due) {
    Thread timer = TIMER.get();
    if (timer == null) {
      timer = THREADS.newThread(Alarm::runTimer);
      if (TIMER.compareAndSet(null, timer)) {
        try {
          timer.start();
        } catch (OutOfMemoryError e) {
          TIMER.set(null);
          throw e;
        }
        return;
      }
    }
    // An earlier alarm has woken the timer already, or will before this one is due.
    if (PENDING.lowerKey(due) == null) {
      LockSupport.unpark(TIMER.get());
    }
  }

  private static void runTimer() {
    while (true) {
      try {
        Shortage.awaitHeap();
        if (!ringOrSleep()) {
          return;
        }
      } catch (RuntimeException | Error e) {
        Task.FAILED.after(e);
      }
    }
  }

  /** Returns false if the thread is to end. */
  private static boolean ringOrSleep() {
    Thread.interrupted(); // an interrupt would end the sleep at once
    Map.Entry<Due, Alarm> first = PENDING.firstEntry();
    if (first == null) {
      long start = now();
      LockSupport.parkNanos(IDLE_NANOS);
      if (now() - start < IDLE_NANOS) {
        return true;
      }
      // Whoever sets an alarm reads the thread afterwards, so one of the two sees the other.
      TIMER.set(null);
      return !PENDING.isEmpty() && TIMER.compareAndSet(null, Thread.currentThread());
    }
    long wait = first.getKey().nanos - now();
    if (wait > 0) {
      // A cancelled alarm wakes nobody, and must not keep this thread for long.
      first = null;
      LockSupport.parkNanos(Math.min(wait, IDLE_NANOS));
    } else {
      first.getValue().ring(first.getKey());
    }
    return true;
  }

  private void ring(Due rung) {
    Runnable current = task;
    if (current != null && rung.equals(due)) {
      Task.runGuarded(current);
      if (pauseNanos == NO_REPEAT) {
        task = null;
      } else {
        // The next time is entered before this one is removed, so a full heap cannot lose it.
        Due next = dueIn(pauseNanos);
        PENDING.put(next, this);
        due = next;
      }
    }
    PENDING.remove(rung);
  }
}
