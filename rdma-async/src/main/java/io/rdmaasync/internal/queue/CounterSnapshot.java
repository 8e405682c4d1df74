package io.rdmaasync.internal.queue;

import io.rdmaasync.Counters;

/** The {@link Counters} of one work queue, or the sum of several. */
public record CounterSnapshot(
    long operations, long bytes, long inFlight, long sendsInFlight, long backlog, long errors)
    implements Counters {
  public static final CounterSnapshot ZERO = new CounterSnapshot(0, 0, 0, 0, 0, 0);

  public CounterSnapshot plus(CounterSnapshot other) {
    return new CounterSnapshot(
        operations + other.operations,
        bytes + other.bytes,
        inFlight + other.inFlight,
        sendsInFlight + other.sendsInFlight,
        backlog + other.backlog,
        errors + other.errors);
  }

  @Override
  public String toString() {
    return ("operations=" + operations + ", bytes=" + bytes + ", errors=" + errors)
        + (", sendsInFlight=" + sendsInFlight + ", receivesInFlight=" + receivesInFlight())
        + (", backlog=" + backlog);
  }
}
