package io.rdmaasync.internal.base;

import io.rdmaasync.internal.provider.Recovery;
import io.rdmaasync.internal.provider.Shortage;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * A task of the library on its way to a thread. It starts once, however often it was handed over,
 * and only when there is heap. It does not end its thread by throwing.
 */
final class Task implements Runnable {
  private static final Logger LOG = LoggerFactory.getLogger(Task.class);
  private static final Recovery TASK_FAILED = new Recovery(LOG, "A background task failed");

  private @Nullable Runnable body;

  Task(Runnable body) {
    this.body = body;
  }

  /** Runs a body that is safe to repeat, and logs what it throws. */
  static void runGuarded(Runnable body) {
    try {
      Shortage.awaitHeap();
      Shortage.persist(body);
    } catch (RuntimeException | Error e) {
      TASK_FAILED.after(e);
    }
  }

  /** Hands the body to an executor, and waits if there is no heap or thread for that. */
  static void handOver(Runnable body, Consumer<Task> executor) {
    Task task = null;
    while (true) {
      try {
        task = task == null ? new Task(body) : task;
        executor.accept(task);
        return;
      } catch (Error e) {
        Shortage.recoverFrom(e);
      }
    }
  }

  synchronized boolean hasStarted() {
    return body == null;
  }

  @Override
  public void run() {
    Runnable claimed;
    synchronized (this) {
      claimed = body;
      body = null;
    }
    if (claimed != null) {
      runGuarded(claimed);
    }
  }
}
