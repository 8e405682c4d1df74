package io.rdmaasync.tools.rperf;

import io.rdmaasync.LocalMemory;
import io.rdmaasync.QueuePair;
import java.util.concurrent.CompletableFuture;

/**
 * Times sends from post to completion. The end time is read in a callback, normally on the poller,
 * so that the time to wake the measuring thread is in no sample.
 */
final class SendTimer {
  private final LocalMemory message;
  private final long[] starts;
  private final long[] ends;
  private final Runnable[] stamps;
  private final CompletableFuture<?>[] sends;

  SendTimer(LocalMemory message, int maxInFlight) {
    this.message = message;
    starts = new long[maxInFlight];
    ends = new long[maxInFlight];
    stamps = new Runnable[maxInFlight];
    sends = new CompletableFuture<?>[maxInFlight];
    for (int i = 0; i < maxInFlight; i++) {
      int slot = i;
      stamps[i] = () -> ends[slot] = System.nanoTime();
    }
  }

  /**
   * Posts so many sends and waits for them all. If one fails, this throws, so it is never a sample.
   */
  void time(QueuePair queuePair, int count) {
    for (int i = 0; i < count; i++) {
      starts[i] = System.nanoTime();
      sends[i] = queuePair.send(message).thenRun(stamps[i]);
    }
    for (int i = 0; i < count; i++) {
      sends[i].join();
    }
  }

  /** Returns the time of one of the latest sends, or 0 if there was none. */
  long nanos(int index) {
    return ends[index] - starts[index];
  }
}
