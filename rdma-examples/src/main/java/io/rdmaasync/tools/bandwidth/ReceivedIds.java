package io.rdmaasync.tools.bandwidth;

import io.rdmaasync.tools.cli.TextFormat;
import io.rdmaasync.tools.measure.Payload;
import java.util.TreeMap;

/**
 * Which messages have arrived on a queue pair. Any receiver may get any sender's message and be
 * slow to report it, so ids come in any order. They are kept as runs, of which there are few.
 */
final class ReceivedIds {
  private static final int NUMBER_BITS = 46;
  static final long MAX_PER_WORKER = (1L << NUMBER_BITS) - 1;

  /** Far more gaps than there can be receives that have not been reported. */
  private static final int MAX_RANGES = 1 << 20;

  /** From the first id of each run to the id after its last. */
  private final TreeMap<Long, Long> ranges = new TreeMap<>();

  static long id(int worker, long n) {
    return ((long) worker << NUMBER_BITS) | n;
  }

  static long worker(long id) {
    return id >>> NUMBER_BITS;
  }

  /** Records an arrival, and fails the run if it is the second. */
  synchronized void add(long id) {
    var before = ranges.floorEntry(id);
    if (before != null && id < before.getValue()) {
      throw Payload.failure(describe(id) + " arrived twice");
    }
    Long end = ranges.remove(id + 1);
    ranges.put(
        before != null && before.getValue() == id ? before.getKey() : id,
        end == null ? id + 1 : end);
    if (ranges.size() > MAX_RANGES) {
      throw Payload.failure("more than " + TextFormat.count(MAX_RANGES) + " messages are missing");
    }
  }

  /** Fails the run unless the worker's first {@code sent} messages have all arrived. */
  synchronized void requireAll(int worker, long sent) {
    long first = id(worker, 0);
    long missing = ranges.getOrDefault(first, first);
    if (missing < first + sent) {
      throw Payload.failure(describe(missing) + " never arrived");
    }
  }

  private static String describe(long id) {
    return "message " + TextFormat.count(id & MAX_PER_WORKER) + " of worker " + worker(id);
  }
}
