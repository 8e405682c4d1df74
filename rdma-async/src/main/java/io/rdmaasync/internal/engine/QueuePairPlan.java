package io.rdmaasync.internal.engine;

import io.rdmaasync.CompletionQueue;
import io.rdmaasync.DeviceInfo;
import io.rdmaasync.QueuePairOptions;
import io.rdmaasync.internal.base.Domain;
import io.rdmaasync.internal.base.Handle;
import io.rdmaasync.internal.base.Resource;
import io.rdmaasync.internal.provider.QueuePairSpec;
import io.rdmaasync.internal.queue.Cq;
import io.rdmaasync.internal.queue.DeviceQueues;
import io.rdmaasync.internal.queue.WorkQueue;
import io.rdmaasync.internal.runtime.Shortage;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.List;
import java.util.Optional;
import java.util.OptionalInt;
import org.jspecify.annotations.Nullable;

/**
 * A queue pair's options, checked against its device, with room reserved on its completion queues
 * and all its parents pinned until {@link #cancel}.
 */
final class QueuePairPlan {
  private final Domain domain;
  private final DeviceQueues queues;
  private final QueuePairOptions options;
  private final OptionalInt qkey;
  private final @Nullable SharedQueue shared;
  private final Deque<Runnable> undo = new ArrayDeque<>();
  private final Cq sendCq;
  private final Cq receiveCq;

  private QueuePairPlan(
      Domain domain, DeviceQueues queues, QueuePairOptions options, OptionalInt qkey) {
    this.domain = domain;
    this.queues = queues;
    this.options = options;
    this.qkey = qkey;
    this.shared =
        options.sharedReceiveQueue().map(queue -> SharedQueue.of(queue, domain)).orElse(null);
    try {
      pin(domain);
      if (shared != null) {
        pin(shared);
      }
      int both = options.sendDepth() + options.receiveDepth();
      if (shared == null
          && options.sendCompletionQueue().isEmpty()
          && options.receiveCompletionQueue().isEmpty()
          && both <= domain.device.limits.completionQueueCapacity()) {
        // A thread that waits for either side then polls for both.
        this.sendCq = reserve(Optional.empty(), new Cq.Need(both, null));
        this.receiveCq = sendCq;
      } else {
        this.sendCq =
            reserve(options.sendCompletionQueue(), new Cq.Need(options.sendDepth(), null));
        this.receiveCq =
            reserve(
                options.receiveCompletionQueue(),
                new Cq.Need(shared == null ? options.receiveDepth() : shared.depth(), shared));
      }
    } catch (RuntimeException | Error e) {
      cancel();
      throw e;
    }
  }

  static QueuePairPlan reserve(
      Domain domain, DeviceQueues queues, QueuePairOptions asked, OptionalInt qkey) {
    QueuePairOptions options =
        hasLayer(asked)
            ? asked.withReceiveDepth(
                Math.clamp(
                    asked.receiveDepth(),
                    ChannelFactory.MIN_RECEIVE_DEPTH,
                    ChannelFactory.MAX_RECEIVE_DEPTH))
            : asked;
    DeviceInfo.Limits limits = domain.device.limits;
    int deepest = Math.min(limits.queueDepth(), limits.completionQueueCapacity());
    if (Math.max(options.sendDepth(), options.receiveDepth()) > deepest) {
      throw new IllegalArgumentException(
          "the send depth is %d and the receive depth %d, but the %s takes at most %d. Lower them: further operations wait in the backlog"
              .formatted(options.sendDepth(), options.receiveDepth(), domain.device, deepest));
    }
    if (hasLayer(options) && options.sharedReceiveQueue().isPresent()) {
      throw new IllegalArgumentException(
          (options.byteStream().isPresent() ? "a byte stream" : "a message channel")
              + " posts its own receives, so it cannot use a shared receive queue");
    }
    return new QueuePairPlan(domain, queues, options, qkey);
  }

  /** Returns whether a message channel or byte stream owns the sends and receives. */
  static boolean hasLayer(QueuePairOptions options) {
    return options.messageChannel().isPresent() || options.byteStream().isPresent();
  }

  private void pin(Resource parent) {
    parent.pin();
    undo.push(parent::unpin);
  }

  private Cq reserve(Optional<CompletionQueue> chosen, Cq.Need need) {
    Cq queue;
    if (chosen.isPresent()) {
      queue = Handle.unwrap(chosen.get(), Cq.CqHandle.class).resource;
      if (!queue.poller.device.equals(domain.device)) {
        throw new IllegalArgumentException("the completion queue belongs to another device");
      }
      queue.reserve(need);
    } else {
      queue = queues.reserveDefault(need);
    }
    undo.push(() -> queue.unreserve(need));
    return queue;
  }

  void cancel() {
    while (!undo.isEmpty()) {
      Shortage.persist(undo.pop());
    }
  }

  /** Returns the options in effect. */
  QueuePairOptions options() {
    return options;
  }

  /** A channel or stream bounds its own frames, and cannot lose one from among them. */
  WorkQueue.Limits sendLimits(int devicesDepth) {
    return new WorkQueue.Limits(
        Math.min(options.sendDepth(), devicesDepth), options.backlogLimit(), hasLayer(options));
  }

  WorkQueue.Limits receiveLimits() {
    return shared == null
        ? new WorkQueue.Limits(options.receiveDepth(), options.backlogLimit(), false)
        : new WorkQueue.Limits(0, 0, false);
  }

  Cq sendCq() {
    return sendCq;
  }

  Cq receiveCq() {
    return receiveCq;
  }

  @Nullable SharedQueue shared() {
    return shared;
  }

  int sendSlices() {
    return Math.min(options.maxSlices(), domain.device.limits.slices());
  }

  /** Returns the slices that a user's receive may have. */
  int receiveSlices() {
    return hasLayer(options) ? 1 : Math.min(options.maxSlices(), domain.device.limits.slices());
  }

  List<Resource> parents() {
    return shared == null
        ? List.of(domain, sendCq, receiveCq)
        : List.of(domain, sendCq, receiveCq, shared);
  }

  QueuePairSpec spec() {
    return new QueuePairSpec(
        qkey,
        sendCq.provider,
        receiveCq.provider,
        shared == null ? null : shared.provider,
        options.sendDepth(),
        shared == null ? options.receiveDepth() : 0,
        sendSlices(),
        qkey.isPresent() ? DatagramReceive.SLICES : receiveSlices(),
        options);
  }
}
