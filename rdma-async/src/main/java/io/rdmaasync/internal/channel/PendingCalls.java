package io.rdmaasync.internal.channel;

import io.rdmaasync.RdmaException;
import io.rdmaasync.RdmaException.Kind;
import java.util.ArrayDeque;
import java.util.List;
import java.util.concurrent.Future;
import org.jspecify.annotations.Nullable;

/** A bounded line of calls, from which those that were cancelled or timed out drop away. */
final class PendingCalls<T extends Future<?>> {
  private static final int FIRST_SWEEP = 8;

  private final ArrayDeque<T> line = new ArrayDeque<>();
  private final long limit;
  private long sweepAt = FIRST_SWEEP;

  PendingCalls(long limit) {
    this.limit = limit;
  }

  /** Returns false if the line is full. */
  boolean offer(T call) {
    // Sweeps are spread out so that they cost each call a constant time, even in a full line.
    if (--sweepAt <= 0) {
      line.removeIf(Future::isDone);
      sweepAt = Math.max(FIRST_SWEEP, line.size());
    }
    if (line.size() >= limit && (first() == null || line.size() >= limit)) {
      return false;
    }
    line.add(call);
    return true;
  }

  /** Returns the first call that still waits. */
  @Nullable T first() {
    T call = line.peek();
    while (call != null && call.isDone()) {
      line.remove();
      call = line.peek();
    }
    return call;
  }

  void removeFirst() {
    line.remove();
  }

  List<T> all() {
    return List.copyOf(line);
  }

  List<T> removeAll() {
    var all = all();
    line.clear();
    return all;
  }

  RdmaException overloaded(String calls) {
    return new RdmaException(
        Kind.OVERLOADED,
        "%d %s already wait on this message channel; await some, or raise backlogLimit"
            .formatted(limit, calls));
  }
}
