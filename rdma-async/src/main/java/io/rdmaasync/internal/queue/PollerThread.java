package io.rdmaasync.internal.queue;

import io.rdmaasync.internal.polling.PollerIdle;
import io.rdmaasync.internal.runtime.LimitedLog;
import io.rdmaasync.internal.runtime.NonBlockingThread;
import io.rdmaasync.internal.runtime.PaddedLong;
import io.rdmaasync.internal.runtime.Shortage;
import java.util.concurrent.Executor;
import java.util.concurrent.locks.LockSupport;
import org.jspecify.annotations.Nullable;
import org.slf4j.LoggerFactory;
import org.slf4j.event.Level;

/**
 * Runs a {@link Poller}: polls, then finishes what it found, in turns.
 *
 * <p>While it is finishing it runs users' stages, and touches none of the poller's state. So if a
 * stage blocks, the watchdog can retire this thread and start another in its place.
 */
final class PollerThread extends Thread implements NonBlockingThread {
  private static final LimitedLog LOG =
      new LimitedLog(LoggerFactory.getLogger(PollerThread.class), Level.WARN, 100);

  private static final long RETIRED = -2;

  private final Poller poller;
  private final PollerIdle idle;
  private final @Nullable Executor executor;
  final CompletionBatch batch;

  /** The turn is odd while the thread is finishing futures. */
  private final PaddedLong turn = PaddedLong.create();

  // Only the watchdog uses these.
  private long watchedTurn;
  private int watchedPosition;
  private int checksStuck;

  PollerThread(Poller poller, String name, CompletionBatch inherited) {
    super(null, null, name, 0, false);
    this.poller = poller;
    this.batch = inherited;
    this.idle = new PollerIdle(poller.options.idle(), System::nanoTime);
    this.executor = poller.options.completionExecutor().orElse(null);
    setDaemon(true);
  }

  @Override
  public void run() {
    while (true) {
      try {
        if (!round()) {
          return;
        }
      } catch (RuntimeException | Error e) {
        recoverFrom(e);
      }
    }
  }

  /** Returns false if the thread is to end. */
  private boolean round() {
    if (!finishTurn()) {
      return false;
    }
    if (poller.isStopping()) {
      poller.noteStopped();
      return false;
    }
    // The work below takes any task or deferred post, before the next standby can begin.
    poller.standByIfDue();
    Shortage.awaitHeap();
    if (poller.work() > 0 || !batch.isEmpty()) {
      idle.noteWork();
    } else if (idle.keepSpinning()) {
      idle.pause();
    } else {
      poller.sleep();
    }
    return true;
  }

  private void recoverFrom(Throwable error) {
    LockSupport.parkNanos(1_000_000); // the error may well repeat
    Shortage.awaitHeap();
    try {
      poller.noteFailure(error);
    } catch (OutOfMemoryError e) {
      Shortage.awaitHeap();
    }
  }

  /** Returns false if the thread was retired meanwhile. */
  private boolean finishTurn() {
    if (batch.isEmpty()) {
      return true;
    }

    long current = turn.get();
    if (current == RETIRED) {
      return false;
    }
    // It is odd already if an error ended the last turn.
    if (current % 2 == 0) {
      turn.setRelease(++current);
    }
    batch.run(executor);
    if (!turn.compareAndSet(current, current + 1)) {
      return false;
    }
    batch.clear();
    Thread.interrupted(); // a stage's interrupt must not reach the provider's sockets
    return true;
  }

  /**
   * The watchdog's check. If one stage has held the thread for {@code limit} checks in a row,
   * retires the thread. Returns whether it is retired.
   */
  boolean retireIfStuck(int limit) {
    long current = turn.get();
    if (current == RETIRED) {
      return true;
    }
    int position = batch.position();
    checksStuck =
        current % 2 == 1 && current == watchedTurn && position == watchedPosition
            ? checksStuck + 1
            : 0;
    watchedTurn = current;
    watchedPosition = position;
    return checksStuck >= limit && turn.compareAndSet(current, RETIRED);
  }

  void logBlockedStage() {
    var where = new Throwable("the blocked stage");
    where.setStackTrace(getStackTrace());
    LOG.write(
        "A stage is blocking the CQ poller "
            + getName()
            + ", so a new thread takes over. Move blocking work to an *Async stage, or set PollerOptions.withCompletionExecutor.",
        where);
  }
}
