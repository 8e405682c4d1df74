package io.rdmaasync.internal.engine;

import io.rdmaasync.RdmaException;
import io.rdmaasync.RdmaException.Kind;
import io.rdmaasync.internal.queue.QueueOwner;
import org.jspecify.annotations.Nullable;

/**
 * Numbers a queue pair's arrivals and remembers the first that found its receive given up. A
 * completion executor may finish receives in any order, so only the numbers say what came after it.
 */
final class LostMessages {
  private record Loss(long arrival, RdmaException error) {}

  private final QueueOwner owner;
  private long arrivals;
  private volatile @Nullable Loss first;

  LostMessages(QueueOwner owner) {
    this.owner = owner;
  }

  /** Returns the number of the next arrival. The caller holds the polling lock. */
  long next() {
    return arrivals++;
  }

  /** Returns the loss of a message that came before this one, if there was one. */
  @Nullable RdmaException before(long arrival) {
    Loss loss = first;
    return loss != null && loss.arrival() < arrival ? loss.error() : null;
  }

  /** Breaks the queue pair. Repeating it does no harm. */
  void note(long arrival, long bytes) {
    Loss loss;
    synchronized (this) {
      loss = first;
      if (loss == null || arrival < loss.arrival()) {
        var error =
            new RdmaException(
                Kind.MESSAGE_LOST,
                "a message of "
                    + bytes
                    + " bytes landed in a receive that had been cancelled or had timed out. To wait with a limit and keep the receive, use get(timeout)");
        loss = new Loss(arrival, error);
        first = loss;
      }
    }
    owner.fail(loss.error());
  }
}
