package io.rdmaasync.internal.queue;

import io.rdmaasync.PollerOptions;
import io.rdmaasync.internal.base.OpenDevice;
import io.rdmaasync.internal.base.Resource;
import java.util.ArrayList;
import java.util.List;

/** A device's pollers and work queues, and the source of its default completion queues. */
public final class DeviceQueues {
  private static final int FIRST_COMMON_CAPACITY = 4096;
  private static final int LAST_COMMON_CAPACITY = 1 << 17;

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

  /**
   * Reserves room on a default completion queue, adding one if need be. The first queue pairs each
   * get one of their own, and so a lane of their own. It is only as large as they need, and locks
   * no more memory than their share of a common one would.
   *
   * @param need that of both sides of a queue pair, where one queue can hold them
   */
  public Cq reserveDefault(Cq.Need need) {
    synchronized (defaultQueues) {
      defaultQueues.removeIf(Resource::isClosing);
      int ownQueues = defaultPoller.maxLanes - 1;
      // A shared receive queue's depth is reserved once on each queue, so its users keep together.
      boolean mayOwn = defaultQueues.size() < ownQueues && need.shared() == null;
      for (Cq queue : defaultQueues) {
        if ((!mayOwn || queue.isUnused()) && queue.tryReserve(need)) {
          return queue;
        }
      }
      // Each common one is larger than the last, since the poller visits them all on every round.
      int steps = Math.clamp(2L * (defaultQueues.size() - ownQueues), 0, 16);
      long common = Math.min(LAST_COMMON_CAPACITY, (long) FIRST_COMMON_CAPACITY << steps);
      int most = device.limits.completionQueueCapacity();
      Cq queue =
          Cq.create(
              defaultPoller, mayOwn ? need.entries() : Math.clamp(common, need.entries(), most));
      defaultQueues.add(queue);
      queue.reserve(need);
      return queue;
    }
  }
}
