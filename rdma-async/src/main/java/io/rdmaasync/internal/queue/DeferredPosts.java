package io.rdmaasync.internal.queue;

import java.util.concurrent.atomic.AtomicReference;
import org.jspecify.annotations.Nullable;

/**
 * Lets many workers share a doorbell, which is the costly write that tells a card of new requests.
 * While many workers wait for a carrier, each leaves its operation in its send queue's inbox, and
 * the next thread to poll posts them all in one chain.
 *
 * <p>That happens only while the poller stands by. It then looks after every tick, so an operation
 * is posted even if no worker polls again.
 */
final class DeferredPosts {

  private final Poller poller;
  private final AtomicReference<@Nullable Entry> queues = new AtomicReference<>();

  private record Entry(WorkQueue queue, @Nullable Entry older) {}

  DeferredPosts(Poller poller) {
    this.poller = poller;
  }

  /** Has the queue's inbox posted soon, or returns false if the caller must see to that. */
  boolean add(WorkQueue queue) {
    try {
      queues.updateAndGet(older -> new Entry(queue, older));
    } catch (OutOfMemoryError e) {
      return false;
    }
    // The poller ends its standby and then reads the list, so one of the two sees the other.
    return poller.whoPolls.isStandingBy();
  }

  void post() {
    if (queues.get() != null) {
      for (Entry entry = queues.getAndSet(null); entry != null; entry = entry.older()) {
        entry.queue().signal();
      }
    }
  }
}
