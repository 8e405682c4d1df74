package io.rdmaasync.internal.runtime;

import static java.util.concurrent.TimeUnit.NANOSECONDS;

import io.netty.channel.EventLoop;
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
public final class SharedTicker {
  private final EventLoop loop;
  private final Map<Duration, Group> groups = new HashMap<>();

  SharedTicker(EventLoop loop) {
    this.loop = loop;
  }

  /** Starts to repeat a task that does not throw. */
  public void add(Duration interval, Runnable task) {
    Group group = groups.computeIfAbsent(interval, Group::new);
    group.tasks.add(task);
    if (group.next == null) {
      group.schedule();
    }
  }

  public void remove(Duration interval, Runnable task) {
    Group group = groups.get(interval);
    if (group != null && group.tasks.remove(task) && group.tasks.isEmpty()) {
      groups.remove(interval);
      if (group.next != null) {
        group.next.cancel(false);
      }
    }
  }

  private final class Group implements Runnable {
    final Set<Runnable> tasks = new LinkedHashSet<>();
    @Nullable Future<?> next;
    private final long nanos;
    private final Runnable schedule = this::schedule;

    Group(Duration interval) {
      nanos = interval.toNanos();
    }

    /**
     * Schedules the next run for a multiple of the interval, so that groups with related intervals
     * wake the thread together.
     */
    void schedule() {
      long late = Math.floorMod(System.nanoTime() + nanos / 2, nanos) - nanos / 2;
      next = loop.schedule(this, nanos - late, NANOSECONDS);
    }

    @Override
    public void run() {
      Shortage.persist(schedule);
      // The set is copied, since a task may close its socket and so remove itself.
      for (Runnable task : tasks.toArray(Runnable[]::new)) {
        Shortage.awaitHeap();
        task.run();
      }
    }
  }
}
