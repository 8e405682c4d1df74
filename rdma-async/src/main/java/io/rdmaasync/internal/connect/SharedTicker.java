package io.rdmaasync.internal.connect;

import static java.util.concurrent.TimeUnit.NANOSECONDS;

import io.netty.channel.EventLoop;
import io.rdmaasync.internal.provider.Shortage;
import java.time.Duration;
import java.util.HashMap;
import java.util.LinkedHashSet;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.Future;
import org.jspecify.annotations.Nullable;

/**
 * Repeats tasks on an event loop, with one timer for all that share an interval, so that an idle
 * process wakes once for them all. Runs that a pause skips are not made up. Only the loop calls it.
 */
final class SharedTicker {
  private final EventLoop loop;
  private final Map<Duration, Beat> beats = new HashMap<>();

  SharedTicker(EventLoop loop) {
    this.loop = loop;
  }

  /** Starts to repeat a task that throws only for lack of heap. */
  void add(Duration interval, Runnable task) {
    Beat beat = beats.computeIfAbsent(interval, Beat::new);
    beat.tasks.add(task);
    if (beat.next == null) {
      beat.schedule();
    }
  }

  void remove(Duration interval, Runnable task) {
    Beat beat = beats.get(interval);
    if (beat != null && beat.tasks.remove(task) && beat.tasks.isEmpty()) {
      beats.remove(interval);
      if (beat.next != null) {
        beat.next.cancel(false);
      }
    }
  }

  private final class Beat implements Runnable {
    final Set<Runnable> tasks = new LinkedHashSet<>();
    @Nullable Future<?> next;
    private final long nanos;
    private final Runnable schedule = this::schedule;

    Beat(Duration interval) {
      nanos = interval.toNanos();
    }

    /**
     * Aims at the nearest multiple of the interval after this one, where the beats of other
     * intervals fall too.
     */
    void schedule() {
      long late = Math.floorMod(System.nanoTime() + nanos / 2, nanos) - nanos / 2;
      next = loop.schedule(this, nanos - late, NANOSECONDS);
    }

    @Override
    public void run() {
      Shortage.persist(schedule);
      // A copy, since a task may close its socket.
      for (Runnable task : tasks.toArray(Runnable[]::new)) {
        Shortage.persist(task);
      }
    }
  }
}
