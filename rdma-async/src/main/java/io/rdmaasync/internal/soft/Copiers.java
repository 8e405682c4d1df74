package io.rdmaasync.internal.soft;

import io.rdmaasync.internal.runtime.DaemonThreads;
import io.rdmaasync.internal.runtime.Shortage;
import java.util.List;
import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.locks.LockSupport;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * The threads that make in-process copies which would hold up the posting thread for too long.
 * Posters must not block, so this has no lock, unlike the JDK's pools.
 */
final class Copiers {
  private static final int THREADS =
      Math.clamp(Runtime.getRuntime().availableProcessors() / 2, 1, 4);

  private final Queue<Runnable> tasks = new ConcurrentLinkedQueue<>();
  private final List<Copier> copiers = Stream.generate(Copier::new).limit(THREADS).toList();
  private volatile boolean closed;

  /** Runs a task that does not throw. It is not called after {@link #close}. */
  void execute(Runnable task) {
    tasks.add(task);
    for (Copier copier : copiers) {
      if (copier.idle.get() && copier.idle.compareAndSet(true, false)) {
        copier.wake();
        return;
      }
    }
  }

  /** Lets a running task go on after those that wait, without waking another thread for it. */
  void resumeLater(Runnable task) {
    tasks.add(task);
  }

  void close() {
    closed = true;
    for (Copier copier : copiers) {
      Thread thread = copier.thread;
      if (thread != null) {
        LockSupport.unpark(thread);
        DaemonThreads.join(thread);
      }
    }
  }

  private final class Copier implements Runnable {
    /** Whoever clears this sees to it that the copier looks at the tasks. */
    final AtomicBoolean idle = new AtomicBoolean(true);

    volatile @Nullable Thread thread;

    void wake() {
      if (thread != null) {
        LockSupport.unpark(thread);
        return;
      }
      try {
        Thread first = DaemonThreads.unstarted("rdma-soft-copier", this);
        thread = first;
        first.start();
      } catch (OutOfMemoryError e) {
        thread = null;
        idle.set(true);
        throw e;
      }
    }

    @Override
    public void run() {
      while (!closed) {
        Runnable task = tasks.poll();
        if (task != null) {
          Shortage.awaitHeap();
          task.run();
          continue;
        }
        idle.set(true);
        while (idle.get() && tasks.isEmpty() && !closed) {
          DaemonThreads.clearInterrupt();
          LockSupport.park(this);
        }
        idle.set(false);
      }
    }
  }
}
