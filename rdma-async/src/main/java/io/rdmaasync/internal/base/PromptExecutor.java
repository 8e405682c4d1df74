package io.rdmaasync.internal.base;

import java.time.Duration;
import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.Executor;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * Runs each task on a new virtual thread, unless no carrier is free for it.
 *
 * <p>The JDK never preempts a virtual thread, so an application's CPU-bound ones can hold every
 * carrier for as long as they like. A task that has not started after a few checks is run by a
 * platform thread instead. Checks are counted, not time, so a pause of the process is one check.
 */
final class PromptExecutor implements Executor {
  private static final Duration CHECK_PAUSE = Duration.ofMillis(100);
  private static final int CHECKS = 3;

  /** One more starts at each check, since a task may block the one that runs it. */
  private static final int MAX_STAND_INS = 16;

  private record Waiting(Task task, long sinceCheck) {}

  private final Queue<Waiting> waiting = new ConcurrentLinkedQueue<>();
  private final AtomicBoolean checkIsDue = new AtomicBoolean();
  private final AtomicInteger standIns = new AtomicInteger();
  private final Executor standInThreads = LibraryThreads.pool("rdma-stand-in-", MAX_STAND_INS);
  private final Consumer<Task> start = this::start;
  private final Runnable check = this::check;
  private final Runnable standIn = this::standIn;
  private final AtomicLong checks = new AtomicLong();

  @Override
  public void execute(Runnable body) {
    Task.handOver(body, start);
  }

  private void start(Task task) {
    waiting.add(new Waiting(task, checks.get()));
    LibraryThreads.virtual().execute(task);
    checkSoon();
  }

  private void checkSoon() {
    if (!checkIsDue.get() && !checkIsDue.getAndSet(true)) {
      var _ = LibraryThreads.schedule(check, CHECK_PAUSE);
    }
  }

  private void check() {
    checks.incrementAndGet();
    if (oldestIfOverdue() != null && standIns.get() < MAX_STAND_INS) {
      standIns.incrementAndGet();
      standInThreads.execute(standIn);
    }
    checkIsDue.set(false);
    if (!waiting.isEmpty()) {
      checkSoon();
    }
  }

  private void standIn() {
    for (Task task; (task = oldestIfOverdue()) != null; ) {
      task.run();
      Thread.interrupted(); // one stage's interrupt is not the next one's
    }
    standIns.decrementAndGet();
  }

  /** Forgets the tasks at the head of the line that have started. */
  private synchronized @Nullable Task oldestIfOverdue() {
    for (Waiting oldest; (oldest = waiting.peek()) != null; waiting.remove()) {
      if (!oldest.task().hasStarted()) {
        return checks.get() - oldest.sinceCheck() >= CHECKS ? oldest.task() : null;
      }
    }
    return null;
  }
}
