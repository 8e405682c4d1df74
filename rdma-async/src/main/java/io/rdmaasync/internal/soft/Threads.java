package io.rdmaasync.internal.soft;

import java.io.Closeable;
import java.io.IOException;

/** Starts and ends the device's threads. */
final class Threads {
  private Threads() {}

  static Thread unstarted(String job, Runnable body) {
    return Thread.ofPlatform()
        .name("rdma-soft-" + job)
        .daemon()
        .inheritInheritableThreadLocals(false)
        .unstarted(body);
  }

  /**
   * Clears the interrupt status, with which a thread of ours would never sleep again. The JVM sets
   * it when a user closes a shared arena while the thread is copying there.
   */
  static void dropInterrupt() {
    Thread.interrupted();
  }

  /** Waits for a thread that has been told to end, and keeps the caller's interrupt status. */
  static void join(Thread thread) {
    boolean interrupted = false;
    while (thread.isAlive()) {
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

  /** Starts a thread, or closes what it was to serve if the process may have no more of them. */
  static void start(Thread thread, Closeable served) throws IOException {
    try {
      thread.start();
    } catch (OutOfMemoryError e) {
      served.close();
      throw new IOException("cannot start a thread: " + e.getMessage(), e);
    }
  }
}
