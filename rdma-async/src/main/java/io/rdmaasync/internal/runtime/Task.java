package io.rdmaasync.internal.runtime;

import java.time.Duration;
import java.util.concurrent.atomic.AtomicReference;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;
import org.slf4j.LoggerFactory;

/**
 * A task of the library on its way to a thread. It starts once, however often it was handed over,
 * and only when there is heap. It does not end its thread by throwing.
 */
final class Task implements Runnable {
  static final Recovery FAILED =
      new Recovery(LoggerFactory.getLogger(Task.class), "A background task failed");

  private final AtomicReference<@Nullable Runnable> body;

  private Task(Runnable body) {
    this.body = new AtomicReference<>(body);
  }

  /** Runs a body, again if it runs out of heap, and logs what it throws. */
  static void runGuarded(Runnable body) {
    try {
      Shortage.awaitHeap();
      Shortage.persist(body);
    } catch (RuntimeException | Error e) {
      FAILED.after(e);
    }
  }

  /**
   * Has the timer's thread hand the body to an executor. The JDK's executors take locks, and this
   * way no virtual thread ever queues for one of those.
   */
  static void handOver(Runnable body, Consumer<Task> executor) {
    Runnable handOver;
    while (true) {
      try {
        var task = new Task(body);
        handOver = () -> task.giveTo(executor);
        break;
      } catch (Error e) {
        Shortage.recoverFrom(e);
      }
    }
    var _ = Alarm.set(handOver, Duration.ZERO, false);
  }

  private void giveTo(Consumer<Task> executor) {
    while (true) {
      try {
        executor.accept(this);
        return;
      } catch (Error e) {
        Shortage.recoverFrom(e);
      }
    }
  }

  boolean hasStarted() {
    return body.get() == null;
  }

  @Override
  public void run() {
    Runnable claimed = body.getAndSet(null);
    if (claimed != null) {
      runGuarded(claimed);
    }
  }
}
