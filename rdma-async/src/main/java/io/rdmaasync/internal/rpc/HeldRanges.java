package io.rdmaasync.internal.rpc;

import io.rdmaasync.MemorySlice;
import io.rdmaasync.internal.memory.HeldMemory;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.LinkedList;
import java.util.List;
import java.util.NavigableMap;
import java.util.Queue;
import java.util.SequencedMap;
import java.util.TreeMap;
import org.jspecify.annotations.Nullable;

/**
 * Finds the calls that hold any of some bytes, in a time that the other calls hardly add to. Its
 * owner's lock guards it.
 *
 * <p>Calls on the very same range share an entry. Ranges are sorted by their <em>scale</em>, which
 * is their length rounded down to a power of two, and then by address. So those of one scale that
 * reach a byte all start less than twice that scale before it.
 */
final class HeldRanges {
  private record Range(long scale, long start, long end) implements Comparable<Range> {
    static Range of(MemorySlice memory) {
      long start = HeldMemory.addressOf(memory);
      return new Range(Long.highestOneBit(memory.length()), start, start + memory.length());
    }

    @Override
    public int compareTo(Range other) {
      if (scale != other.scale) {
        return Long.compare(scale, other.scale);
      }
      return start != other.start ? Long.compare(start, other.start) : Long.compare(end, other.end);
    }
  }

  /** Waits for the holders up to this number. */
  private record Waiter(long newest, Watch watch) {}

  private static final class Holders {
    /**
     * The calls that hold the range, oldest first, each with the number that it got as a holder.
     */
    final SequencedMap<OutgoingCall<?>, Long> calls = new LinkedHashMap<>(2);

    @SuppressWarnings("JdkObsolete") // an ArrayDeque that fails to grow loses its contents
    final Queue<Waiter> waiters = new LinkedList<>();

    long newest;
  }

  private final NavigableMap<Range, Holders> ranges = new TreeMap<>();
  private long numbers;

  boolean isEmpty() {
    return ranges.isEmpty();
  }

  void add(OutgoingCall<?> call) {
    numbers++;
    add(call, call.requestMemory);
    add(call, call.replyMemory);
  }

  private void add(OutgoingCall<?> call, @Nullable HeldMemory memory) {
    if (memory != null && memory.slice().length() > 0) {
      Holders holders = ranges.computeIfAbsent(Range.of(memory.slice()), _ -> new Holders());
      holders.calls.putIfAbsent(call, numbers);
      holders.newest = numbers;
    }
  }

  /** Removes the call if it is here, and counts down the watches that waited only for it. */
  void remove(OutgoingCall<?> call) {
    remove(call, call.requestMemory);
    remove(call, call.replyMemory);
  }

  private void remove(OutgoingCall<?> call, @Nullable HeldMemory memory) {
    if (memory == null) {
      return;
    }
    var range = Range.of(memory.slice());
    Holders holders = ranges.get(range);
    if (holders == null) {
      return;
    }
    holders.calls.remove(call);
    while (!holders.waiters.isEmpty()
        && (holders.calls.isEmpty()
            || holders.calls.firstEntry().getValue() > holders.waiters.element().newest)) {
      holders.waiters.remove().watch.countDown();
    }
    if (holders.calls.isEmpty()) {
      ranges.remove(range);
    }
  }

  /** Returns 0 if no call holds any of the bytes, or else a number that each new holder raises. */
  long newestHolderOf(MemorySlice memory) {
    long newest = 0;
    for (Holders holders : overlapping(memory)) {
      newest = Math.max(newest, holders.newest);
    }
    return newest;
  }

  /** Has the watch wait for the calls that now hold any of the bytes. */
  void watch(MemorySlice memory, Watch watch) {
    for (Holders holders : overlapping(memory)) {
      holders.waiters.add(new Waiter(holders.newest, watch));
      watch.countUp();
    }
  }

  private List<Holders> overlapping(MemorySlice memory) {
    var found = new ArrayList<Holders>();
    Range asked = Range.of(memory);
    Range first = asked.scale == 0 || ranges.isEmpty() ? null : ranges.firstKey();
    for (; first != null; first = ranges.ceilingKey(new Range(2 * first.scale, 0, 0))) {
      var from = new Range(first.scale, asked.start - 2 * first.scale, 0);
      for (var entry : ranges.subMap(from, new Range(first.scale, asked.end, 0)).entrySet()) {
        if (entry.getKey().end > asked.start && !entry.getValue().calls.isEmpty()) {
          found.add(entry.getValue());
        }
      }
    }
    return found;
  }
}
