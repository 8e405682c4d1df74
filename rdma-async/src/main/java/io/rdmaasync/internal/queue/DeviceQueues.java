package io.rdmaasync.internal.queue;

import io.rdmaasync.PollerOptions;
import io.rdmaasync.RdmaException;
import io.rdmaasync.internal.base.OpenDevice;
import io.rdmaasync.internal.base.Resource;
import java.util.ArrayList;
import java.util.List;

/** A device's pollers and work queues, and the source of its default completion queues. */
public final class DeviceQueues {
  private static final int FIRST_COMMON_SLOTS = 4096;
  private static final int LAST_COMMON_SLOTS = 1 << 17;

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
      Cq queue =
          mayOwn
              ? Cq.create(defaultPoller, need.entries())
              : createCommon(defaultQueues.size() - ownQueues, need.entries());
      defaultQueues.add(queue);
      queue.reserve(need);
      return queue;
    }
  }

  /**
   * Each common queue is twice the last, since the poller visits them all on every round. It has
   * one entry less than a power of two: drivers add one, round up to the next, and lock it all.
   */
  private Cq createCommon(int earlier, int needed) {
    long slots =
        Math.min(LAST_COMMON_SLOTS, (long) FIRST_COMMON_SLOTS << Math.clamp(earlier, 0, 8));
    int capacity = Math.clamp(slots - 1, needed, device.limits.completionQueueCapacity());
    for (; ; capacity /= 2) {
      try {
        return Cq.create(defaultPoller, capacity);
      } catch (RdmaException e) {
        // Close to the limit on locked memory, a smaller one may still fit.
        if (e.kind() != RdmaException.Kind.RESOURCES || capacity / 2 < needed) {
          throw e;
        }
      }
    }
  }
}
