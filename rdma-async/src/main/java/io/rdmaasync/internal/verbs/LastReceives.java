package io.rdmaasync.internal.verbs;

import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.TimeUnit;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Waits for {@code IBV_EVENT_QP_LAST_WQE_REACHED}. Until then a failed queue pair may still hold a
 * receive of its shared queue, and destroying it would discard that receive's completion.
 */
final class LastReceives {
  private static final Logger LOG = LoggerFactory.getLogger(LastReceives.class);
  private static final long WAIT_MILLIS = 1000;

  /** The key is the address of a queue pair. */
  private final Map<Long, CountDownLatch> expected = new ConcurrentHashMap<>();

  private volatile boolean seenOne;
  private volatile boolean missedOne;

  /**
   * Call it when the queue pair is made, since one that fails by itself raises the event before
   * anyone waits.
   */
  void expect(long queuePair) {
    expected.put(queuePair, new CountDownLatch(1));
  }

  void noteReached(long queuePair) {
    seenOne = true;
    CountDownLatch reached = expected.get(queuePair);
    if (reached != null) {
      reached.countDown();
    }
  }

  /** Ends every wait, since the device is gone. */
  void giveUp() {
    expected.values().forEach(CountDownLatch::countDown);
  }

  void forget(long queuePair) {
    expected.remove(queuePair);
  }

  /** Waits briefly. A driver that never raises the event is waited for only once. */
  void await(long queuePair) {
    CountDownLatch reached = expected.get(queuePair);
    try {
      if (reached != null
          && (seenOne || !missedOne)
          && !reached.await(WAIT_MILLIS, TimeUnit.MILLISECONDS)) {
        missedOne = true;
        LOG.debug("No IBV_EVENT_QP_LAST_WQE_REACHED came in {} ms", WAIT_MILLIS);
      }
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
    }
  }
}
