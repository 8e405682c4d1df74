package io.rdmaasync.internal.queue;

import io.rdmaasync.PollerOptions;
import io.rdmaasync.internal.base.OpenDevice;
import io.rdmaasync.internal.base.Resource;
import java.util.ArrayList;
import java.util.List;

/** A device's pollers and work queues, and the source of its default completion queues. */
public final class DeviceQueues {
  private static final int FIRST_CQ_CAPACITY = 4096;
  private static final int LAST_CQ_CAPACITY = 1 << 17;

  public final QueueTable table = new QueueTable();
  public final Poller defaultPoller;

  private final OpenDevice device;
  private final List<Cq> defaultQueues = new ArrayList<>();

  /** Starts the default poller. */
  public DeviceQueues(OpenDevice device, PollerOptions options) {
    this.device = device;
    this.defaultPoller = Poller.start(device, table, options);
  }

  public Poller startPoller(PollerOptions options) {
    return Poller.start(device, table, options);
  }

  /** Reserves room on a default completion queue, adding one if none has enough. */
  public Cq reserveDefault(Cq.Need need) {
    synchronized (defaultQueues) {
      defaultQueues.removeIf(Resource::isClosing);
      for (Cq queue : defaultQueues) {
        if (queue.tryReserve(need)) {
          return queue;
        }
      }
      // Each is larger than the last, since the poller visits them all on every round.
      long wanted =
          Math.min(
              LAST_CQ_CAPACITY, (long) FIRST_CQ_CAPACITY << Math.min(16, 2 * defaultQueues.size()));
      int most = device.limits.completionQueueCapacity();
      Cq queue = Cq.create(defaultPoller, (int) Math.min(most, Math.max(wanted, need.entries())));
      defaultQueues.add(queue);
      queue.reserve(need);
      return queue;
    }
  }
}
