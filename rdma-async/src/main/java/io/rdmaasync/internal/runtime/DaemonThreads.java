package io.rdmaasync.internal.runtime;

import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.ThreadFactory;
import java.util.concurrent.ThreadPoolExecutor;
import java.util.concurrent.TimeUnit;

/**
 * The library's thread factory.
 *
 * <p>Every thread is a daemon, so that an open device does not keep the JVM alive. None inherits
 * the thread-locals or the context class loader of the thread that starts it. That is often a
 * stranger which happened to poll, and they could not be collected meanwhile.
 */
public final class DaemonThreads {
  /** How long a pool keeps a thread that has no work. */
  public static final int IDLE_SECONDS = 2;

  private DaemonThreads() {}

  /** Returns a platform thread that has not been started. */
  public static Thread unstarted(String name, Runnable body) {
    return platform().name(name).unstarted(body);
  }

  /** Returns a factory of platform threads that are named {@code prefix} and a number from 1. */
  public static ThreadFactory numbered(String prefix) {
    return platform().name(prefix, 1).factory();
  }

  /** Returns a pool of {@link #numbered} threads, which has none while it is idle. */
  public static ThreadPoolExecutor pool(String prefix, int threads) {
    var pool =
        new ThreadPoolExecutor(
            threads,
            threads,
            IDLE_SECONDS,
            TimeUnit.SECONDS,
            new LinkedBlockingQueue<>(),
            numbered(prefix));
    pool.allowCoreThreadTimeOut(true);
    return pool;
  }

  /** Returns a factory of virtual threads. */
  public static ThreadFactory virtual(String name) {
    return Thread.ofVirtual().name(name).inheritInheritableThreadLocals(false).factory();
  }

  private static Thread.Builder platform() {
    return Thread.ofPlatform().daemon().inheritInheritableThreadLocals(false);
  }

  /**
   * Clears the current thread's interrupt status, which would keep it from ever sleeping again. The
   * JVM sets that status when a user closes a shared arena while the thread is copying there.
   */
  public static void clearInterrupt() {
    Thread.interrupted();
  }

  /**
   * Waits for a thread that has been told to end, and keeps the caller's interrupt status. It
   * returns at once if the caller is that thread.
   */
  public static void join(Thread thread) {
    boolean interrupted = false;
    while (thread.isAlive() && !thread.equals(Thread.currentThread())) {
      try {
        thread.join();
      } catch (InterruptedException e) {
        interrupted = true;
      }
    }
    if (interrupted) {
      Thread.currentThread().interrupt();
    }
  }
}
