package io.rdmaasync.internal.queue;

import io.rdmaasync.Counters;
import java.time.Duration;

/** The {@link Counters} of one work queue, or the sum of several. It sees no layer above it. */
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
  public long receivesInFlight() {
    return inFlight - sendsInFlight;
  }

  @Override
  public long waitingSends() {
    return 0;
  }

  @Override
  public long waitingBytes() {
    return 0;
  }

  @Override
  public long unreadMessages() {
    return 0;
  }

  @Override
  public long unreadBytes() {
    return 0;
  }

  @Override
  public Duration stalledFor() {
    return Duration.ZERO;
  }

  @Override
  public Duration idleFor() {
    return Duration.ZERO;
  }

  @Override
  public String toString() {
    return ("operations=" + operations + ", bytes=" + bytes + ", errors=" + errors)
        + (", sendsInFlight=" + sendsInFlight + ", receivesInFlight=" + receivesInFlight())
        + (", backlog=" + backlog);
  }
}
