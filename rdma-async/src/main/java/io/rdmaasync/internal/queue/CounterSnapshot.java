package io.rdmaasync.internal.queue;

import io.rdmaasync.Counters;

/** The engine's {@link Counters}. */
public record CounterSnapshot(long operations, long bytes, long inFlight, long backlog, long errors)
    implements Counters {
  static final CounterSnapshot ZERO = new CounterSnapshot(0, 0, 0, 0, 0);

  public CounterSnapshot plus(CounterSnapshot other) {
    return new CounterSnapshot(
        operations + other.operations,
        bytes + other.bytes,
        inFlight + other.inFlight,
        backlog + other.backlog,
        errors + other.errors);
  }
}
