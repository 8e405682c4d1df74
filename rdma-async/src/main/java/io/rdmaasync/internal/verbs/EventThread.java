package io.rdmaasync.internal.verbs;

import io.rdmaasync.glue.ErrnoException;
import io.rdmaasync.internal.runtime.DaemonThreads;
import io.rdmaasync.internal.runtime.Recovery;
import io.rdmaasync.internal.runtime.Shortage;
import io.rdmaasync.internal.runtime.Steps;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** A platform thread that reads the events of one descriptor. */
final class EventThread {
  private static final Logger LOG = LoggerFactory.getLogger(EventThread.class);

  private static final int QUIET_MILLIS = 1000;

  private final Steps closing = new Steps();
  private final EventWait wait;
  private final Thread thread;
  private final Recovery recovery;
  private volatile boolean closed;

  /**
   * Prepares the thread.
   *
   * @param readOne takes one event, without blocking if there is none
   * @param hungUp runs once if the descriptor's device goes away
   * @param quiet runs at least once in each second without an event
   */
  EventThread(String name, int descriptor, Runnable readOne, Runnable hungUp, Runnable quiet)
      throws ErrnoException {
    recovery = new Recovery(LOG, name + " could not handle an event");
    wait = new EventWait(descriptor);
    thread = DaemonThreads.unstarted(name, () -> run(readOne, hungUp, quiet));
  }

  void start() {
    thread.start();
  }

  private void run(Runnable readOne, Runnable hungUp, Runnable quiet) {
    while (!closed) {
      try {
        EventWait.Outcome outcome = wait.await(QUIET_MILLIS);
        // Wait before reading. An unread event stays in the kernel, but one that is half handled
        // would be lost.
        Shortage.awaitHeap();
        switch (outcome) {
          case READABLE -> readOne.run();
          case HUNG_UP -> hungUp.run();
          case WOKEN -> quiet.run();
        }
      } catch (RuntimeException | Error e) {
        recovery.after(e);
      }
    }
  }

  /** Ends the thread. On return it makes no further native call. */
  void close() {
    closing.run(this::stop, wait::close);
  }

  private void stop() {
    closed = true;
    wait.wake();
    DaemonThreads.join(thread);
  }
}
