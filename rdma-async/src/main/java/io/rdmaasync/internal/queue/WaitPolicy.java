package io.rdmaasync.internal.queue;

import io.rdmaasync.internal.provider.Backoff;
import java.util.concurrent.ThreadLocalRandom;

/**
 * What {@code join()} and {@code get()} do on one queue's futures before they park.
 *
 * <p>While the poller stands by, they poll in its place: see {@link WaiterPolling}. Otherwise they
 * spin briefly, which saves a park and a wake-up, and poll meanwhile if the poller is asleep.
 *
 * <p>A spinning virtual thread keeps its carrier from others, and the result may depend on one of
 * those. So one spin in vain stops spinning for a number of waits, which doubles each time and
 * shrinks only with long runs of success. Races on these fields only blur the estimate.
 */
public final class WaitPolicy extends Backoff {
  private static final long ALONE_NANOS = 10_000;

  /** Where threads take turns on the queue, parking lets another work, and is soon the better. */
  private static final long SHARED_NANOS = 1_000;

  private static final int WAITS_UNTIL_ALONE = 64;
  private static final int LONGEST_PAUSE = 1024;
  private static final int SUCCESSES_TO_HALVE_PAUSE = 64;

  /** Reading the clock takes as long as a spin, so a short wait never does. */
  private static final int SPINS_PER_CLOCK_READ = 16;

  /** Virtual threads are not time-sliced, so one that never has to park must make way by itself. */
  private static final int WAITS_PER_YIELD = 1024;

  private static final boolean HAS_SECOND_CORE = Runtime.getRuntime().availableProcessors() > 1;

  private Poller poller;
  private long lastThread;
  private int sharedWaits;
  private int successes;

  public WaitPolicy(Poller poller) {
    super(1, LONGEST_PAUSE, 2);
    this.poller = poller;
  }

  /**
   * Has waiters turn to the poller that took the queue's latest completion, as a shared receive
   * queue's come on any. Polling the wrong one costs only time.
   */
  @SuppressWarnings("ReferenceEquality") // the very same poller
  public void follow(Poller latest) {
    if (poller != latest) {
      poller = latest;
    }
  }

  Poller poller() {
    return poller;
  }

  /** Waits without parking, for some microseconds at most. */
  void waitBriefly(QueueFuture<?> future, long limitNanos) {
    WaiterPolling waiters = poller.waiters;
    WaiterPolling.Mode mode = waiters.mode();
    if (mode == WaiterPolling.Mode.POLL) {
      waiters.pollUntilReady(future, limitNanos);
    } else if (mode == WaiterPolling.Mode.SPIN) {
      spinIfItPays(future, waiters);
    }
  }

  /** Makes sure that some thread will poll while this one is parked. */
  void beforeParking() {
    poller.waiters.beforeParking();
  }

  @SuppressWarnings("ThreadPriorityCheck") // nothing but fairness depends on the yield
  private void spinIfItPays(QueueFuture<?> future, WaiterPolling waiters) {
    if (!HAS_SECOND_CORE) {
      return;
    }
    if (skipsThisTry()) {
      return;
    }
    Thread thread = Thread.currentThread();
    if (thread.isVirtual() && ThreadLocalRandom.current().nextInt(WAITS_PER_YIELD) == 0) {
      Thread.yield();
    }
    if (!spin(future, waiters, allowance(thread))) {
      backOff();
      successes = 0;
    } else if (pause() > 1 && ++successes >= SUCCESSES_TO_HALVE_PAUSE) {
      shortenPause(pause() / 2);
      successes = 0;
    }
  }

  private long allowance(Thread thread) {
    if (thread.threadId() != lastThread) {
      lastThread = thread.threadId();
      sharedWaits = WAITS_UNTIL_ALONE;
    } else if (sharedWaits > 0) {
      sharedWaits--;
    }
    return sharedWaits > 0 ? SHARED_NANOS : ALONE_NANOS;
  }

  private static boolean spin(QueueFuture<?> future, WaiterPolling waiters, long nanos) {
    long deadline = 0;
    for (int spins = 1; !future.isReady(); spins++) {
      if (spins == SPINS_PER_CLOCK_READ) {
        deadline = System.nanoTime() + nanos;
      } else if (spins % SPINS_PER_CLOCK_READ == 0 && System.nanoTime() - deadline > 0) {
        return false;
      }
      if (waiters.canPoll() && waiters.tryPoll(future, System.nanoTime() + nanos)) {
        return future.isReady();
      }
      Thread.onSpinWait();
    }
    return true;
  }
}
