<<<<<<< Updated upstream
package io.rdmaasync.internal.engine;

import static java.util.Objects.requireNonNull;

import io.rdmaasync.DeviceInfo;
import io.rdmaasync.PollerOptions;
=======
package io.rdmaasync.internal.base;

import io.rdmaasync.DeviceInfo;
>>>>>>> Stashed changes
import io.rdmaasync.RdmaException;
import io.rdmaasync.RdmaException.Kind;
import io.rdmaasync.internal.provider.Allocator;
import io.rdmaasync.internal.provider.Provider;
<<<<<<< Updated upstream
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** An open device: the root of its resources, and the source of default completion queues. */
final class Port extends Resource {
  private static final int FIRST_CQ_CAPACITY = 4096;
  private static final int LAST_CQ_CAPACITY = 1 << 17;

  final Provider provider;
  final Allocator placedMemory;
  final ChannelFactory channels;
  final QueueTable queues = new QueueTable();

  /** As it was on opening: good for what does not change. */
  final DeviceInfo info;

  final DeviceInfo.Limits limits;

  private final List<Cq> defaultQueues = new ArrayList<>();
  private @Nullable Poller defaultPoller;

  Port(Provider provider, DeviceInfo info, Allocator placedMemory, ChannelFactory channels) {
=======
import java.util.List;
import org.jspecify.annotations.Nullable;

/** An open device: the root of its resources. */
public final class OpenDevice extends Resource {

  public final Provider provider;
  public final Allocator placedMemory;

  /** As it was on opening: good for what does not change. */
  public final DeviceInfo info;

  public final DeviceInfo.Limits limits;

  public OpenDevice(Provider provider, DeviceInfo info, Allocator placedMemory) {
>>>>>>> Stashed changes
    super("device " + info.name());
    this.provider = provider;
    this.info = info;
    this.limits = info.limits();
    this.placedMemory = placedMemory;
<<<<<<< Updated upstream
    this.channels = channels;
    attachTo(List.of());
  }

  void start(PollerOptions options) {
    provider.onFault(this::failQueuePairs);
    defaultPoller = Poller.start(this, options);
  }

  Poller defaultPoller() {
    return requireNonNull(defaultPoller);
  }

  /** Returns the error for a feature that the device lacks, or null if it has it. */
  @Nullable RdmaException lacks(DeviceInfo.Feature feature, String instead) {
=======

    attachTo(List.of());
  }

  /** Passes the port's faults on to the queue pairs from now on. */
  public void watchForFaults() {
    provider.onFault(this::failQueuePairs);
  }

  /** Returns the error for a feature that the device lacks, or null if it has it. */
  public @Nullable RdmaException lacks(DeviceInfo.Feature feature, String instead) {
>>>>>>> Stashed changes
    return info.supports(feature)
        ? null
        : new RdmaException(
            Kind.UNSUPPORTED, "the " + this + " does not support " + feature + "; " + instead);
  }

<<<<<<< Updated upstream
  void require(DeviceInfo.Feature feature, String instead) {
=======
  public void require(DeviceInfo.Feature feature, String instead) {
>>>>>>> Stashed changes
    RdmaException error = lacks(feature, instead);
    if (error != null) {
      throw error;
    }
  }

<<<<<<< Updated upstream
  /** Reserves room on a default completion queue, adding one if none has enough. */
  Cq reserveDefault(Cq.Need need) {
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
      Cq queue =
          Cq.create(
              defaultPoller(),
              (int) Math.min(limits.completionQueueCapacity(), Math.max(wanted, need.entries())));
      defaultQueues.add(queue);
      queue.reserve(need);
      return queue;
    }
  }

=======
>>>>>>> Stashed changes
  /**
   * Memory and shared queues stay, since users still hold them, and new queue pairs can follow if
   * the port returns.
   */
  private void failQueuePairs(RdmaException cause) {
    for (Resource domain : children()) {
<<<<<<< Updated upstream
      for (Resource child : domain.children()) {
        if (child instanceof QueuePairCore queuePair) {
          queuePair.fail(cause);
        }
      }
=======
      domain.children().forEach(child -> child.onPortFault(cause));
>>>>>>> Stashed changes
    }
  }

  @Override
<<<<<<< Updated upstream
  void release() {
=======
  protected void release() {
>>>>>>> Stashed changes
    provider.close();
  }
}
