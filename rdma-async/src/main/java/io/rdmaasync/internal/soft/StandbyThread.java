package io.rdmaasync.internal.soft;

import io.rdmaasync.internal.runtime.DaemonThreads;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.locks.LockSupport;

/**
 * Serves a {@link SocketDriver} while nobody polls, since a peer's reads and writes go on then, as
 * they do on a real card.
 *
 * <ol>
 *   <li>Each millisecond (a <em>tick</em>) it checks whether a thread that polls has visited.
 *   <li>If none has, it serves the sockets until the next visit.
 *   <li>While the poller sleeps in the selector, that serves whatever comes. This thread then stops
 *       ticking after a few ticks, so an idle device uses no CPU.
 * </ol>
 */
final class StandbyThread {
  static final long TICK_NANOS = 1_000_000;
  private static final int TICKS_BEFORE_DORMANT = 4;

  private final Thread thread = DaemonThreads.unstarted("rdma-soft-standby", this::run);
  private final Runnable serve;
  private final AtomicInteger visits = new AtomicInteger();
  private volatile boolean pollerAwaits;
  private volatile boolean dormant;
  private volatile boolean closed;

  /** The thread's own. */
  private int seenVisits;

  /** The task serves the sockets for as long as this thread {@link #isNeeded}. */
  StandbyThread(Runnable serve) {
    this.serve = serve;
  }

  void start() {
    thread.start();
  }

  /** Only the thread that is polling calls it. */
  void noteVisit() {
    visits.setRelease(visits.getPlain() + 1);
  }

  void notePollerAwaits() {
    pollerAwaits = true;
    visits.incrementAndGet();
  }

  void notePollerReturned() {
    pollerAwaits = false;
    if (dormant) {
      LockSupport.unpark(thread);
    }
  }

  boolean doesPollerAwait() {
    return pollerAwaits;
  }

  /** On this thread: returns whether nobody has visited since the last tick began. */
  boolean isNeeded() {
    return visits.get() == seenVisits && !closed;
  }

  private void run() {

    int quietTicks = 0;
    while (!closed) {
      seenVisits = visits.get();
      DaemonThreads.clearInterrupt();
      LockSupport.parkNanos(TICK_NANOS);
      if (!isNeeded()) {
        quietTicks = 0;
      } else if (!pollerAwaits) {
        serve.run();
      } else if (++quietTicks >= TICKS_BEFORE_DORMANT) {
        quietTicks = 0;
        dormant = true;
        if (pollerAwaits && !closed) {
          LockSupport.park(this);
        }
        dormant = false;
      }
    }
  }

  /** Ends the thread, which may be asleep in the selector, and waits for that. */
  void close(WakeUpPipe selector) {
    closed = true;
    selector.signal();
    LockSupport.unpark(thread);
    DaemonThreads.join(thread);
  }
}
