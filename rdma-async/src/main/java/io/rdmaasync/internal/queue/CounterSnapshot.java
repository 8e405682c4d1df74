<<<<<<< Updated upstream
package io.rdmaasync.internal.engine;
=======
package io.rdmaasync.internal.queue;
>>>>>>> Stashed changes

import io.rdmaasync.Counters;

/** The engine's {@link Counters}. */
<<<<<<< Updated upstream
record Tally(long operations, long bytes, long inFlight, long backlog, long errors)
    implements Counters {
  static final Tally ZERO = new Tally(0, 0, 0, 0, 0);

  Tally plus(Tally other) {
    return new Tally(
=======
public record CounterSnapshot(long operations, long bytes, long inFlight, long backlog, long errors)
    implements Counters {
  static final CounterSnapshot ZERO = new CounterSnapshot(0, 0, 0, 0, 0);

  public CounterSnapshot plus(CounterSnapshot other) {
    return new CounterSnapshot(
>>>>>>> Stashed changes
        operations + other.operations,
        bytes + other.bytes,
        inFlight + other.inFlight,
        backlog + other.backlog,
        errors + other.errors);
  }
}
