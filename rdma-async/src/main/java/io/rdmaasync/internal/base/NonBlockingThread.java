package io.rdmaasync.internal.base;

/** Marks a thread that others depend on for their results, so that it must not wait for one. */
public interface NonBlockingThread {
  static boolean isCurrent() {
    return Thread.currentThread() instanceof NonBlockingThread;
  }
}
