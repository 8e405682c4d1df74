package io.rdmaasync.internal.soft;

import io.rdmaasync.RdmaException;
import io.rdmaasync.RdmaException.Kind;
import io.rdmaasync.internal.provider.ProviderQueuePair;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicInteger;
import org.jspecify.annotations.Nullable;

/**
 * Gives each software queue pair of this process a number, and finds it by that number on any
 * device.
 */
final class QueuePairDirectory {
  static final int MAX_QUEUE_PAIRS = 1 << 20;

  private static final int NUMBER_MASK = 0xffffff;
  private static final Map<Integer, ProviderQueuePair> PAIRS = new ConcurrentHashMap<>();
  private static final AtomicInteger NEXT = new AtomicInteger(SoftProvider.RANDOM.nextInt());

  private QueuePairDirectory() {}

  /** Returns an unused number. 0, 1 and the highest have special meanings in verbs. */
  static int nextNumber() {
    if (PAIRS.size() >= MAX_QUEUE_PAIRS) {
      throw new RdmaException(
          Kind.RESOURCES,
          "this process has " + MAX_QUEUE_PAIRS + " software queue pairs; close some first");
    }
    while (true) {
      int number = NEXT.getAndIncrement() & NUMBER_MASK;
      if (number > 1 && number != NUMBER_MASK && !PAIRS.containsKey(number)) {
        return number;
      }
    }
  }

  static void add(ProviderQueuePair pair) {
    PAIRS.put(pair.number(), pair);
  }

  static @Nullable ProviderQueuePair find(int number) {
    return PAIRS.get(number);
  }

  static void remove(ProviderQueuePair pair) {
    PAIRS.remove(pair.number());
  }
}
