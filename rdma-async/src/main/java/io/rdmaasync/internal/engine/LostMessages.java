package io.rdmaasync.internal.engine;

import static java.util.Objects.requireNonNull;

import io.rdmaasync.RdmaException;
import io.rdmaasync.RdmaException.Kind;
import io.rdmaasync.internal.queue.QueueOwner;
import java.util.concurrent.atomic.AtomicReference;
import org.jspecify.annotations.Nullable;

/**
 * Numbers a queue pair's arrivals and remembers the first that found its receive given up. A
 * completion executor may finish receives in any order, so only the numbers say what came after it.
 */
final class LostMessages {
  private record Loss(long arrival, RdmaException error) {}

  private final QueueOwner owner;
  private long arrivals;
  private final AtomicReference<@Nullable Loss> first = new AtomicReference<>();

  LostMessages(QueueOwner owner) {
    this.owner = owner;
  }

  /** Returns the number of the next arrival. The caller holds the polling lock. */
  long next() {
    return arrivals++;
  }

  /** Returns the loss of a message that came before this one, if there was one. */
  @Nullable RdmaException before(long arrival) {
    Loss loss = first.get();
    return loss != null && loss.arrival() < arrival ? loss.error() : null;
  }

  /** Breaks the queue pair for a message that nobody will see. Repeating it does no harm. */
  void note(long arrival, long bytes) {
    note(
        arrival,
        new RdmaException(
            Kind.MESSAGE_LOST,
            "a message of "
                + bytes
                + " bytes landed in a receive that had been given up. A receive cannot be taken back: to wait with a limit, keep its future and call get(timeout) on it again"));
  }

  void note(long arrival, RdmaException error) {
    var loss = new Loss(arrival, error);
    Loss earliest =
        first.updateAndGet(known -> known != null && known.arrival() <= arrival ? known : loss);
    owner.fail(requireNonNull(earliest).error());
  }
}
