package io.rdmaasync.tools.bandwidth;

import io.rdmaasync.tools.measure.LoopLimit;
import java.util.ArrayDeque;
import java.util.Queue;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicLong;

/**
 * What one virtual thread does. For {@code send_bw} at depth 1 it comes to:
 *
 * {@snippet :
 * for (long n = 0; n < count; n++) {
 *   queuePair.send(buffer).join();
 * }
 * }
 */
final class Worker {
  private final WorkerStep step;
  private final int depth;
  private final Queue<CompletableFuture<?>> inFlight = new ArrayDeque<>();
  private final AtomicLong finished = new AtomicLong();

  Worker(WorkerStep step, int depth) {
    this.step = step;
    this.depth = depth;
  }

  /**
   * Keeps {@code depth} operations in flight, until the limit or the end of the stream.
   *
   * @param paceNanos the least time that each operation takes on average, or 0
   */
  void run(LoopLimit limit, double paceNanos) {
    long start = System.nanoTime();
    boolean more = true;
    for (long n = 0; more && limit.allows(n); n++) {
      if (paceNanos > 0 && !limit.sleep(start, (long) ((double) (n + 1) * paceNanos))) {
        break;
      }
      inFlight.add(step.start(n));
      if (inFlight.size() == depth) {
        more = awaitOldest();
      }
    }
    while (!inFlight.isEmpty()) {
      awaitOldest();
    }
  }

  private boolean awaitOldest() {
    long n = finished.getPlain();
    boolean counts = step.finish(n, inFlight.remove().join());
    if (counts) {
      finished.setRelease(n + 1);
    }
    return counts;
  }

  /** Returns the number of finished operations. Any thread may call it. */
  long finished() {
    return finished.get();
  }
}
