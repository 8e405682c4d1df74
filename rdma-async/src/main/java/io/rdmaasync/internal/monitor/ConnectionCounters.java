package io.rdmaasync.internal.monitor;

import io.rdmaasync.Counters;
import io.rdmaasync.internal.queue.CounterSnapshot;
import java.time.Duration;
import org.jspecify.annotations.Nullable;

/** The {@link Counters} of one queue pair with its layer, or the sum of several. */
record ConnectionCounters(
    CounterSnapshot queues, LayerGauge.Reading layer, Duration stalledFor, Duration idleFor)
    implements Counters {
  /** Returns counters in which nothing waits. */
  static ConnectionCounters of(CounterSnapshot queues) {
    return new ConnectionCounters(queues, LayerGauge.Reading.ZERO, Duration.ZERO, Duration.ZERO);
  }

  /** Adds the counts, and takes the longer of each time. */
  ConnectionCounters plus(ConnectionCounters other) {
    return new ConnectionCounters(
        queues.plus(other.queues),
        new LayerGauge.Reading(
            waitingSends() + other.waitingSends(),
            waitingBytes() + other.waitingBytes(),
            0,
            0,
            unreadMessages() + other.unreadMessages(),
            unreadBytes() + other.unreadBytes()),
        longer(stalledFor, other.stalledFor),
        longer(idleFor, other.idleFor));
  }

  private static Duration longer(Duration one, Duration other) {
    return one.compareTo(other) < 0 ? other : one;
  }

  @Override
  public long operations() {
    return queues.operations();
  }

  @Override
  public long bytes() {
    return queues.bytes();
  }

  @Override
  public long receivesInFlight() {
    return queues.receivesInFlight();
  }

  @Override
  public long sendsInFlight() {
    return queues.sendsInFlight();
  }

  @Override
  public long backlog() {
    return queues.backlog();
  }

  @Override
  public long errors() {
    return queues.errors();
  }

  @Override
  public long waitingSends() {
    return layer.waitingSends();
  }

  @Override
  public long waitingBytes() {
    return layer.waitingBytes();
  }

  @Override
  public long unreadMessages() {
    return layer.unreadMessages();
  }

  @Override
  public long unreadBytes() {
    return layer.unreadBytes();
  }

  /** The times are left out, so that two snapshots are equal if nothing happened between them. */
  @Override
  public boolean equals(@Nullable Object other) {
    return other instanceof ConnectionCounters that
        && queues.equals(that.queues)
        && layer.equals(that.layer);
  }

  @Override
  public int hashCode() {
    return queues.hashCode();
  }

  @Override
  public String toString() {
    return queues
        + (", waitingSends=" + waitingSends() + ", waitingBytes=" + waitingBytes())
        + (", unreadMessages=" + unreadMessages() + ", unreadBytes=" + unreadBytes())
        + (", stalledFor=" + stalledFor.toMillis() + " ms, idleFor=" + idleFor.toMillis() + " ms");
  }
}
