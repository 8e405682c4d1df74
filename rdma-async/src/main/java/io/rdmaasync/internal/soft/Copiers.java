package io.rdmaasync.internal.soft;

import io.rdmaasync.internal.runtime.DaemonThreads;
import io.rdmaasync.internal.runtime.Shortage;
import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.Executor;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.ThreadPoolExecutor;
import java.util.concurrent.TimeUnit;
import java.util.function.BiConsumer;

/** The threads that make in-process copies which would hold up the posting thread for too long. */
final class Copiers {
  private static final int THREADS =
      Math.clamp(Runtime.getRuntime().availableProcessors() / 2, 1, 4);

  /** This is a constant because making a lambda would fail when the heap is full. */
  private static final BiConsumer<Executor, Runnable> EXECUTE = Executor::execute;

  private final Queue<Thread> threads = new ConcurrentLinkedQueue<>();
  private final ThreadPoolExecutor pool =
      new ThreadPoolExecutor(
          THREADS,
          THREADS,
          0,
          TimeUnit.SECONDS,
          new LinkedBlockingQueue<>(),
          body -> {
            Thread thread = DaemonThreads.unstarted("rdma-soft-copier", body);
            threads.add(thread);
            return thread;
          },
          new ThreadPoolExecutor.DiscardPolicy());

  /**
   * Runs a task, which must be safe to repeat. After {@link #close} tasks are dropped, since all
   * links have ended by then.
   */
  void execute(Runnable task) {
    Shortage.persist(EXECUTE, pool, task);
  }

  void close() {
    pool.shutdown();
    threads.forEach(DaemonThreads::join);
  }
}
