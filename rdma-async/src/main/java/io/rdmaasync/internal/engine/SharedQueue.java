package io.rdmaasync.internal.engine;

import static java.util.Objects.requireNonNull;

import io.rdmaasync.DeviceInfo;
import io.rdmaasync.LocalMemory;
import io.rdmaasync.MemorySlice;
import io.rdmaasync.RdmaException;
import io.rdmaasync.SharedReceiveQueue;
import io.rdmaasync.internal.base.Domain;
import io.rdmaasync.internal.base.Handle;
import io.rdmaasync.internal.base.OpenDevice;
import io.rdmaasync.internal.base.Resource;
import io.rdmaasync.internal.memory.MemoryRules;
import io.rdmaasync.internal.provider.ProviderSharedQueue;
import io.rdmaasync.internal.queue.DeviceQueues;
import io.rdmaasync.internal.queue.Poller;
import io.rdmaasync.internal.queue.QueueOwner;
import io.rdmaasync.internal.queue.QueueTable;
import io.rdmaasync.internal.runtime.LibraryThreads;
import io.rdmaasync.internal.runtime.StackRoom;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** A shared receive queue. */
final class SharedQueue extends Resource implements QueueOwner {
  final ProviderSharedQueue provider;

  /** The receives that are promised to peers. It is null except on iWARP. */
  final @Nullable ReceiveCredits credits;

  private final Domain domain;
  private final QueueTable table;
  private final SharedSlots slots;
  private final ProvidedBuffers provided;
  private final MemoryRules rules;
  private volatile @Nullable RdmaException cause;
  private boolean destroyed;

  private SharedQueue(
      Domain domain, DeviceQueues queues, int depth, int maxSlices, ProviderSharedQueue provider) {
    super("shared receive queue of depth " + depth);
    this.domain = domain;
    this.table = queues.table;
    this.provider = provider;
    this.credits =
        domain.device.info.isIwarp()
            ? new ReceiveCredits(provider.receives(), depth, /* isShared= */ true)
            : null;
    this.slots =
        new SharedSlots(
            this,
            queues.defaultPoller.firstLane,
            credits == null ? provider.receives() : credits,
            depth);
    this.provided = new ProvidedBuffers(slots);
    this.rules = new MemoryRules(domain, maxSlices);
  }

  static SharedReceiveQueue create(Domain domain, DeviceQueues queues, int depth, int maxSlices) {
    OpenDevice device = domain.device;
    device.require(DeviceInfo.Feature.SHARED_RECEIVE_QUEUES, "post receives on each queue pair");
    int deepest =
        Math.min(
            SharedSlots.MAX_DEPTH,
            Math.min(device.limits.sharedQueueDepth(), device.limits.completionQueueCapacity()));
    if (depth < 1 || depth > deepest || maxSlices < 1 || maxSlices > device.limits.slices()) {
      throw new IllegalArgumentException(
          "a shared receive queue on the %s has a depth from 1 to %d and from 1 to %d slices, not %d and %d"
              .formatted(device, deepest, device.limits.slices(), depth, maxSlices));
    }
    Poller poller = queues.defaultPoller;
    Supplier<SharedReceiveQueue> create =
        () -> {
          var firstFault = new CompletableFuture<RdmaException>();
          var queue =
              new SharedQueue(
                  domain,
                  queues,
                  depth,
                  maxSlices,
                  domain.provider.createSharedQueue(depth, maxSlices, firstFault::complete));
          queues.table.add(queue.slots);
          queue.attachTo(List.of(domain, poller));
          LibraryThreads.whenDone(firstFault, (fault, _) -> queue.fail(fault));
          return new SharedHandle(queue);
        };
    return domain.use(() -> poller.use(create));
  }

  /** Returns the queue behind a handle, for a queue pair of this domain. */
  static SharedQueue of(SharedReceiveQueue handle, Domain domain) {
    SharedQueue queue = Handle.unwrap(handle, SharedHandle.class).resource;
    if (!queue.domain.equals(domain)) {
      throw new IllegalArgumentException(
          "the shared receive queue belongs to another protection domain");
    }
    return queue;
  }

  int depth() {
    return slots.depth;
  }

  /** Lets messages name this queue pair, until it has ended. */
  void admit(QueuePairHandle queuePair) {
    int number = queuePair.resource.number;
    slots.members.put(number, queuePair);
    LibraryThreads.whenDone(
        queuePair.resource.ended(), (_, _) -> slots.members.remove(number, queuePair));
  }

  @Override
  public void fail(RdmaException error) {
    beginClose(error);
  }

  @Override
  protected boolean closesFirst() {
    return true;
  }

  @Override
  protected void onClose(RdmaException reason) {
    cause = reason;
    slots.stop();
    provided.stop();
  }

  @Override
  protected void release() {
    inSteps(
        slots::awaitPoster,
        this::destroy,
        () -> slots.close(requireNonNull(cause)),
        () -> slots.poller.call(batch -> provided.close(requireNonNull(cause), batch)),
        () -> table.remove(slots));
  }

  private void destroy() {
    if (destroyed) {
      return;
    }
    destroyed = true;
    try {
      provider.close();
    } catch (RuntimeException | Error e) {
      slots.noteUnstoppable(UnstoppableQueue.report(this, e));
    }
  }

  private static final class SharedHandle extends Handle<SharedQueue>
      implements SharedReceiveQueue {
    SharedHandle(SharedQueue queue) {
      super(queue);
    }

    @Override
    public CompletableFuture<Message> recv(LocalMemory buffer) {
      StackRoom.forCall();
      return resource.slots.recv(resource.rules.check(buffer, true));
    }

    @Override
    public void provide(MemorySlice buffer) {
      StackRoom.forCall();
      resource.provided.provide(buffer, resource.rules.check(buffer, true));
    }

    @Override
    public CompletableFuture<Delivery> take() {
      StackRoom.forNestedCalls();
      return resource.provided.take();
    }
  }
}
