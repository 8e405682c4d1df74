package io.rdmaasync.internal.runtime;

/** Marks a poller's thread. It finishes the futures, so it would deadlock if it waited for one. */
public interface NonBlockingThread {
  static boolean isCurrent() {
    return Thread.currentThread() instanceof NonBlockingThread;
  }
}
