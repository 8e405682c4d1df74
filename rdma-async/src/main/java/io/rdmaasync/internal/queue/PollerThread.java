package io.rdmaasync.internal.queue;

import io.rdmaasync.internal.base.NonBlockingThread;
import io.rdmaasync.internal.base.PaddedLong;
import java.util.concurrent.Executor;
import java.util.concurrent.locks.LockSupport;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Runs a {@link Poller}: polls, then finishes what it found, in turns.
 *
 * <p>While it is finishing it runs users' stages, and touches none of the poller's state. So if a
 * stage blocks, the watchdog can retire this thread and start another in its place.
 */
final class PollerThread extends Thread implements NonBlockingThread {
  private static final Logger LOG = LoggerFactory.getLogger(PollerThread.class);

  private static final long RETIRED = -2;

  private final Poller poller;
  final CompletionBatch batch;

  /** The turn is odd while the thread is finishing futures. */
  private final PaddedLong turn = PaddedLong.create();

  // The watchdog's own.
  private long watchedTurn;
  private int watchedPosition;
  private int checksStuck;

  PollerThread(Poller poller, String name, CompletionBatch inherited) {
    super(null, null, name, 0, false);
    this.poller = poller;
    this.batch = inherited;
    setDaemon(true);
  }

  @Override
  public void run() {
    var idle = new PollerIdle(poller.options.idle());
    Executor executor = poller.options.completionExecutor().orElse(null);
    while (finishTurn(executor)) {
      if (poller.isStopping()) {
        poller.noteStopped();
        return;
      }
      try {
        if (poller.standby.isDue(batch.history)) {
          poller.standby.run(batch.history);
          idle.noteSleep();
          continue;
        }
        idle.beforePolling(batch.history.unawaited());
        int work = poller.work();
        if (work > 0) {
          idle.noteWork(work);
        } else if (!idle.spin()) {
          poller.sleep();
          idle.noteSleep();
        }
      } catch (RuntimeException | Error e) {
        poller.noteFailure(e);
        LockSupport.parkNanos(1_000_000); // the error may well repeat
      }
    }
  }

  /** Returns false if the thread was retired meanwhile. */
  private boolean finishTurn(@Nullable Executor executor) {
    if (batch.isEmpty()) {
      return true;
    }

    long current = turn.get() + 1;
    turn.setRelease(current);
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
   * retires the thread and returns its successor, not yet started.
   */
  @Nullable PollerThread replaceIfStuck(int limit) {
    long current = turn.get();
    int position = batch.position();
    checksStuck =
        current % 2 == 1 && current == watchedTurn && position == watchedPosition
            ? checksStuck + 1
            : 0;
    watchedTurn = current;
    watchedPosition = position;
    if (checksStuck < limit || !turn.compareAndSet(current, RETIRED)) {
      return null;
    }
    var where = new Throwable("the blocked stage");
    where.setStackTrace(getStackTrace());
    LOG.warn(
        "A stage is blocking the CQ poller {}, so a new thread takes over. Move blocking work to an *Async stage, or set PollerOptions.withCompletionExecutor.",
        getName(),
        where);
    return new PollerThread(poller, getName(), batch.rest());
  }
}
