package io.rdmaasync.internal.runtime;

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
 * platform thread instead. It counts checks and not time, so that a long pause of the whole process
 * does not look like busy carriers.
 */
final class PromptExecutor implements Executor {
  private static final Duration CHECK_PAUSE = Duration.ofMillis(100);
  private static final int CHECKS = 3;

  /**
   * Each check starts one more fallback thread, up to this many, since a task may block its thread.
   */
  private static final int MAX_FALLBACK_THREADS = 16;

  private record Waiting(Task task, long sinceCheck) {}

  private final Queue<Waiting> waiting = new ConcurrentLinkedQueue<>();
  private final AtomicBoolean checkIsDue = new AtomicBoolean();
  private final AtomicInteger runningFallbacks = new AtomicInteger();
  private final Executor fallbackThreads =
      LibraryThreads.pool("rdma-fallback-", MAX_FALLBACK_THREADS);
  private final Consumer<Task> start = this::start;
  private final Runnable check = this::check;
  private final Runnable runOverdue = this::runOverdue;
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
    if (oldestIfOverdue() != null && runningFallbacks.get() < MAX_FALLBACK_THREADS) {
      runningFallbacks.incrementAndGet();
      fallbackThreads.execute(runOverdue);
    }
    checkIsDue.set(false);
    if (!waiting.isEmpty()) {
      checkSoon();
    }
  }

  private void runOverdue() {
    for (Task task; (task = oldestIfOverdue()) != null; ) {
      task.run();
      Thread.interrupted(); // an interrupt that one task left must not reach the next
    }
    runningFallbacks.decrementAndGet();
  }

  /** Returns the oldest task that has not started, if it has waited too long. */
  private synchronized @Nullable Task oldestIfOverdue() {
    for (Waiting oldest; (oldest = waiting.peek()) != null; waiting.remove()) {
      if (!oldest.task().hasStarted()) {
        return checks.get() - oldest.sinceCheck() >= CHECKS ? oldest.task() : null;
      }
    }
    return null;
  }
}
