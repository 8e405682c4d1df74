package io.rdmaasync.tools.bandwidth;

import io.rdmaasync.tools.cli.TextFormat;
import io.rdmaasync.tools.measure.Payload;
import java.util.TreeMap;

/**
 * The ids of the messages that have arrived on a queue pair, for finding lost and doubled ones. An
 * id is a worker's index and its message's number. Several receivers report them, so they come
 * slightly out of order. Consecutive ids are merged into ranges, which keeps the memory small.
 */
final class ReceivedIds {
  private static final int NUMBER_BITS = 46;
  static final long MAX_PER_WORKER = (1L << NUMBER_BITS) - 1;

  /**
   * A gap is normally a message that its receiver has yet to report. There are never so many of
   * those.
   */
  private static final int MAX_RANGES = 1 << 20;

  /** Maps the first id of each range to the id after its last. */
  private final TreeMap<Long, Long> ranges = new TreeMap<>();

  static long id(int worker, long n) {
    return ((long) worker << NUMBER_BITS) | n;
  }

  static long worker(long id) {
    return id >>> NUMBER_BITS;
  }

  /** Records an id, and fails the run if it has arrived before. */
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
