package io.rdmaasync.internal.queue;

import io.rdmaasync.CompletionQueue;
import io.rdmaasync.RdmaException;
import io.rdmaasync.RdmaException.Kind;
import io.rdmaasync.internal.base.Handle;
import io.rdmaasync.internal.base.Resource;
import io.rdmaasync.internal.provider.Completions;
import io.rdmaasync.internal.provider.FaultListener;
import io.rdmaasync.internal.provider.ProviderCq;
import io.rdmaasync.internal.runtime.LibraryThreads;
import io.rdmaasync.internal.runtime.NonBlockingThread;
import io.rdmaasync.internal.runtime.SpinLock;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicBoolean;
import org.jspecify.annotations.Nullable;

/**
 * A completion queue (CQ), where the device reports finished requests. One that overflows breaks
 * all its queue pairs, so each of those reserves its full depth here first.
 */
public final class Cq extends Resource {

  public final Poller poller;
  public final QueueLane lane;
  public final ProviderCq provider;

  private final int capacity;
  private final QueueTable table;
  private final SpinLock accountLock = new SpinLock();

  /** How many queue pairs here use each shared queue, whose depth is reserved only once. */
  private final Map<Resource, Integer> sharers = new HashMap<>();

  private int reserved;
  private boolean unusable;

  /** The room that one side of a queue pair needs. */
  public record Need(int entries, @Nullable Resource shared) {}

  private final AtomicBoolean destroyed = new AtomicBoolean();

  private Cq(Poller poller, int capacity, FaultListener faults) {
    super("completion queue of " + capacity + " entries");
    this.poller = poller;
    this.lane = poller.nextLane();
    this.capacity = capacity;
    this.table = poller.table;
    this.provider = poller.channel.createCq(capacity, faults);
  }

  static Cq create(Poller poller, int capacity) {
    return poller.use(
        () -> {
          var firstFault = new CompletableFuture<RdmaException>();
          var queue = new Cq(poller, capacity, firstFault::complete);
          poller.add(queue);
          queue.attachTo(List.of(poller));
          LibraryThreads.whenDone(firstFault, (fault, _) -> queue.beginClose(fault));
          return queue;
        });
  }

  /** Reserves room and pins the queue, or returns false if it is full. */
  boolean tryReserve(Need need) {
    pin();
    try (var _ = accountLock.hold()) {
      Resource shared = need.shared();
      int entries = shared != null && sharers.containsKey(shared) ? 0 : need.entries();
      if (entries <= capacity - reserved) {
        reserved += entries;
        if (shared != null) {
          sharers.merge(shared, 1, Integer::sum);
        }
        return true;
      }
    }
    unpin();
    return false;
  }

  /** Does {@link #tryReserve} on a queue that the user chose. */
  public void reserve(Need need) {
    if (!tryReserve(need)) {
      throw new RdmaException(
          Kind.RESOURCES,
          "the %s has room for %d more, but the queue pair needs %d. Make it as large as the sum of the depths on it, or lower QueuePairOptions.withSendDepth and withReceiveDepth"
              .formatted(this, unreserved(), need.entries()));
    }
  }

  /** Gives back the room, and the pin. */
  public void unreserve(Need need) {
    try (var _ = accountLock.hold()) {
      Resource shared = need.shared();
      if (shared == null
          || sharers.computeIfPresent(shared, (_, users) -> users == 1 ? null : users - 1)
              == null) {
        reserved -= need.entries();
      }
    }
    unpin();
  }

  int unreserved() {
    try (var _ = accountLock.hold()) {
      return capacity - reserved;
    }
  }

  boolean isUnused() {
    try (var _ = accountLock.hold()) {
      return reserved == 0;
    }
  }

  /** Takes one array of completions, and returns how many there were. */
  int poll(Completions completions, CompletionBatch batch) {
    assert lane.isPolledByCurrentThread();
    if (unusable) {
      return 0;
    }
    int count;
    try {
      count = provider.poll(completions);
    } catch (RdmaException e) {
      giveUp(e);
      return 0;
    }
    for (int i = 0; i < count; ) {
      WorkQueue queue = table.find(completions.id[i]);
      if (queue == null) {
        i++; // stale: its queue is gone
        continue;
      }
      do {
        queue.take(completions, i++, batch);
      } while (i < count && QueueTable.owns(queue, completions.id[i]));
      queue.afterCompletions();
    }
    return count;
  }

  /** Polls until all that was in the queue at the start has been taken. */
  void drain(Completions completions, CompletionBatch batch) {
    int taken = 0;
    int count;
    do {
      count = poll(completions, batch);
      taken += count;
    } while (count > 0 && taken < capacity);
  }

  void arm() {
    assert lane.isPolledByCurrentThread() && NonBlockingThread.isCurrent();
    try {
      if (!unusable) {
        provider.arm();
      }
    } catch (RdmaException e) {
      giveUp(e);
    }
  }

  private void giveUp(RdmaException cause) {
    unusable = true;
    beginClose(cause);
  }

  @Override
  protected void release() {
    poller.call(
        _ -> {
          lane.remove(this);
          if (!destroyed.getAndSet(true)) {
            provider.close();
          }
        });
  }

  /** The handle of a queue that the user made. */
  public static final class CqHandle extends Handle<Cq> implements CompletionQueue {
    @SuppressWarnings("UnusedVariable") // a poller is not dropped while one of its queues is in use
    private final PollerHandle poller;

    CqHandle(Cq queue, PollerHandle poller) {
      super(queue);
      this.poller = poller;
    }

    @Override
    public int capacity() {
      return resource.capacity;
    }
  }
}
