package io.rdmaasync.bench;

import java.time.Duration;
import java.util.concurrent.atomic.AtomicLongArray;
import java.util.stream.IntStream;

/**
 * Virtual threads that do nothing but yield. Prints how many switches they make in a second.
 *
 * <p>Arguments: threads, seconds.
 */
public final class YieldLoop {
  private static final Duration WARM_UP = Duration.ofSeconds(1);

  /** Each thread's count has two cache lines to itself. */
  private static final int STRIDE = 16;

  private YieldLoop() {}

  public static void main(String[] args) throws InterruptedException {
    int threads = Integer.parseInt(args[0]);
    var counts = new AtomicLongArray(threads * STRIDE);
    for (int i = 0; i < threads; i++) {
      int slot = i * STRIDE;
      Thread.startVirtualThread(() -> yieldForEver(counts, slot));
    }
    Thread.sleep(WARM_UP);
    long before = sum(counts);
    long start = System.nanoTime();
    Thread.sleep((long) (Double.parseDouble(args[1]) * 1000));
    System.out.println((sum(counts) - before) * 1e9 / (System.nanoTime() - start));
  }

  @SuppressWarnings("ThreadPriorityCheck") // the yield is what is measured
  private static void yieldForEver(AtomicLongArray counts, int slot) {
    for (long count = 0; ; count++) {
      counts.setOpaque(slot, count);
      Thread.yield();
    }
  }

  private static long sum(AtomicLongArray counts) {
    return IntStream.range(0, counts.length()).mapToLong(counts::get).sum();
  }
}
