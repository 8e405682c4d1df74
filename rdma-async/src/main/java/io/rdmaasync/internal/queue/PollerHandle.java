package io.rdmaasync.internal.queue;

import io.rdmaasync.CompletionQueue;
import io.rdmaasync.Counters;
import io.rdmaasync.CqPoller;
import io.rdmaasync.internal.base.Handle;
import io.rdmaasync.internal.base.LeakWatch;

/** The handle of a {@link Poller}. */
public final class PollerHandle extends Handle<Poller> implements CqPoller {
  public PollerHandle(Poller poller, LeakWatch watch) {
    super(poller, watch);
  }

  @Override
  public CompletionQueue createCompletionQueue(int capacity) {
    int most = resource.device.limits.completionQueueCapacity();
    if (capacity < 1 || capacity > most) {
      throw new IllegalArgumentException(
          "a completion queue on this device holds from 1 to "
              + most
              + " completions, not "
              + capacity);
    }
    return new Cq.CqHandle(Cq.create(resource, capacity), this);
  }

  @Override
  public Counters counters() {
    return resource.counters();
  }
}
