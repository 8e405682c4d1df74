package io.rdmaasync.internal.queue;

import io.rdmaasync.internal.polling.Lane;
import io.rdmaasync.internal.provider.Completions;
import io.rdmaasync.internal.runtime.NonBlockingThread;
import java.util.stream.Stream;

/** A lane of a {@link Poller}: its completion queues, and what a thread needs to poll them. */
public final class QueueLane extends Lane {
  public final Poller poller;
  final DeferredPosts deferredPosts;

  // The lane's lock guards the rest.
  private final Completions completions = new Completions();

  /** What waiters have found. The poller has a batch of its own. */
  private final CompletionBatch batch = new CompletionBatch();

  private Cq[] queues = {};

  QueueLane(Poller poller) {
    super(System.nanoTime());
    this.poller = poller;
    this.deferredPosts = new DeferredPosts(poller);
  }

  /** For assertions: returns false if this thread certainly lacks the lane's lock. */
  public boolean isPolledByCurrentThread() {
    return isPolledBy(NonBlockingThread.isCurrent());
  }

  void add(Cq queue) {
    queues = Stream.concat(Stream.of(queues), Stream.of(queue)).toArray(Cq[]::new);
  }

  void remove(Cq queue) {
    queues = Stream.of(queues).filter(other -> !other.equals(queue)).toArray(Cq[]::new);
  }

  void arm() {
    for (Cq queue : queues) {
      queue.arm();
    }
  }

  /** Takes all that the queue holds now. */
  void drain(Cq queue, CompletionBatch into) {
    queue.drain(completions, into);
  }

  /** Polls each queue once, and returns how many completions it took. */
  int poll(CompletionBatch into) {
    deferredPosts.post();
    int taken = 0;
    for (Cq queue : queues) {
      taken += queue.poll(completions, into);
    }
    into.endPolling();
    return taken;
  }

  @Override
  protected int pollAsWaiter() {
    int taken = poll(batch);
    return batch.finishWithoutStages() ? taken : NEEDS_POLLER;
  }

  @Override
  protected boolean takeUnparked() {
    return batch.takeUnparked();
  }

  /** Passes on what a waiter has left to the poller, before any later completion. */
  void handOver(CompletionBatch pollers) {
    batch.endPolling();
    if (!batch.isEmpty()) {
      batch.copyRestTo(pollers);
      batch.clear();
    }
  }
}
