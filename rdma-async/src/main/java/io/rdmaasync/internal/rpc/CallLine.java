package io.rdmaasync.internal.rpc;

import java.util.Comparator;
import java.util.NavigableSet;
import java.util.TreeSet;
import org.jspecify.annotations.Nullable;

/**
 * Calls that wait to be sent or run. They go in order, except that none waits behind a large
 * request for which the {@link Window} has no room. Its owner's lock guards it.
 */
final class CallLine<C> {
  private static final Comparator<Place<?>> BY_AGE = (a, b) -> Long.compare(a.number, b.number);
  private static final Comparator<Place<?>> BY_SIZE =
      Comparator.<Place<?>>comparingInt(place -> place.windowBytes).thenComparing(BY_AGE);

  /** A call's place, which it keeps if it leaves the line and comes back. */
  static final class Place<C> {
    final C call;

    /** What it needs of the window. A request that is inline needs none. */
    final int windowBytes;

    /** Orders the calls by when they first joined the line. It is 0 until then. */
    long number;

    /**
     * Orders the calls by when they got room in the {@link Window}, which sets it. It is 0 while
     * the call has none.
     */
    long holdNumber;

    Place(C call, int requestBytes) {
      this.call = call;
      windowBytes = windowBytes(requestBytes);
    }
  }

  private final NavigableSet<Place<C>> small = new TreeSet<>(BY_AGE);
  private final NavigableSet<Place<C>> large = new TreeSet<>(BY_AGE);
  private final NavigableSet<Place<C>> largeBySize = new TreeSet<>(BY_SIZE);
  private long numbers;

  static int windowBytes(int requestBytes) {
    return requestBytes > FrameFormat.MAX_INLINE_BYTES ? requestBytes : 0;
  }

  void add(Place<C> place) {
    if (place.number == 0) {
      place.number = ++numbers;
    }
    if (place.windowBytes == 0) {
      small.add(place);
    } else {
      largeBySize.add(place);
      large.add(place);
    }
  }

  /** Returns whether it was in line. */
  boolean remove(Place<C> place) {
    if (place.windowBytes == 0) {
      return small.remove(place);
    }
    large.remove(place);
    return largeBySize.remove(place);
  }

  /** Returns the call that goes next, if any may. It stays in line. */
  @Nullable C next(Window window) {
    Place<C> next = nextLarge(window);
    if (!small.isEmpty() && (next == null || small.first().number < next.number)) {
      next = small.first();
    }
    return next == null ? null : next.call;
  }

  private @Nullable Place<C> nextLarge(Window window) {
    if (large.isEmpty()) {
      return null;
    }
    if (window.admitsOldest(large.first())) {
      return large.first();
    }
    return window.hasRoomFor(largeBySize.first()) ? largeBySize.first() : null;
  }

  /** Returns a call whose request is large and above this size, if one waits. */
  @Nullable C anyAbove(int bytes) {
    return largeBySize.isEmpty() || largeBySize.last().windowBytes <= bytes
        ? null
        : largeBySize.last().call;
  }
}
