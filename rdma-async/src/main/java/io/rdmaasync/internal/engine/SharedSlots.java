package io.rdmaasync.internal.engine;

import io.rdmaasync.QueuePair;
import io.rdmaasync.QueuePairOptions;
import io.rdmaasync.RdmaException;
import io.rdmaasync.RdmaException.Kind;
import io.rdmaasync.SharedReceiveQueue;
import io.rdmaasync.internal.memory.AbstractLocalMemory;
import io.rdmaasync.internal.provider.Completions;
import io.rdmaasync.internal.provider.ReceiveChain;
import io.rdmaasync.internal.provider.Status;
import io.rdmaasync.internal.queue.CompletionBatch;
import io.rdmaasync.internal.queue.Operation;
import io.rdmaasync.internal.queue.OperationException;
import io.rdmaasync.internal.queue.Origin;
import io.rdmaasync.internal.queue.QueueLane;
import io.rdmaasync.internal.queue.WorkQueue;
import io.rdmaasync.internal.runtime.Shortage;
import io.rdmaasync.internal.runtime.SpinLock;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * The work queue of a {@link SharedQueue}. Its receives complete in any order and on any poller, so
 * its slots are a locked free list, and the lower half of an id is a slot and its generation.
 */
final class SharedSlots extends WorkQueue {
  private static final int SLOT_BITS = 20;
  static final int MAX_DEPTH = 1 << SLOT_BITS;

  private final SpinLock lock = new SpinLock();

  /** The queue pairs that use the queue, by number. */
  final Map<Integer, QueuePairHandle> members = new ConcurrentHashMap<>();

  private final @Nullable Operation<?>[] slots;
  private final UsersReceive.Left leftReceives = new UsersReceive.Left();
  private final int[] ids;
  private final int[] free;
  private int freeCount;

  /** The lane of the latest completion. A stale value costs only time. */
  private QueueLane latestLane;

  SharedSlots(SharedQueue owner, QueueLane lane, ReceiveChain chain, int depth) {
    super(owner, lane, chain, new Limits(depth, QueuePairOptions.defaults().backlogLimit(), false));
    this.slots = new Operation<?>[depth];
    this.ids = IntStream.range(0, depth).toArray();
    this.free = ids.clone();
    this.freeCount = depth;
    this.latestLane = lane;
  }

  @Override
  public QueueLane laneToWaitOn() {
    return latestLane;
  }

  CompletableFuture<SharedReceiveQueue.Message> recv(AbstractLocalMemory buffer) {
    return submit(new UsersReceive<>(this, buffer, null, leftReceives));
  }

  @Override
  protected boolean hasRoom(int requests) {
    try (var _ = lock.hold()) {
      return freeCount >= requests;
    }
  }

  @Override
  protected long occupy(Operation<?> operation) {
    try (var _ = lock.hold()) {
      int slot = free[--freeCount];
      slots[slot] = operation;
      ids[slot] += MAX_DEPTH;
      return tag | Integer.toUnsignedLong(ids[slot]);
    }
  }

  @Override
  protected void complete(Completions completions, int index, CompletionBatch batch) {
    int id = (int) completions.id[index];
    Operation<?> operation = find(id);
    if (operation == null) {
      return;
    }

    QueuePairHandle member = members.get(completions.queuePairNumber[index]);
    if (member != null && !member.resource.receives.lane.equals(latestLane)) {
      latestLane = member.resource.receives.lane;
    }
    int status = completions.status[index];
    if (member != null && member.resource.account != null) {
      member.resource.account.noteTaken();
    }
    if (member == null) {
      var cause = new RdmaException(Kind.BROKEN, "the queue pair that took it has closed");
      operation.report(
          OperationException.because(operation.name(), cause, Origin.NONE, true, -1), batch);
    } else if (status == Status.SUCCESS) {
      deliver((Receive<?>) operation, member, completions, index, batch);
    } else {
      RdmaException error = member.resource.explain(operation, -1, completions, index);

      if (status == Status.FLUSHED) {
        member.resource.noteFlush();
      } else {
        member.resource.fail(error);
      }
      operation.report(error, batch);
      member.resource.receives.noteFailed(error);
    }
    vacate(id);
    batch.releaseSoon(operation.memory.hold);
  }

  /**
   * What this throws ends the message's own queue pair, and not the queue that all of them share.
   */
  private static void deliver(
      Receive<?> receive,
      QueuePairHandle member,
      Completions completions,
      int index,
      CompletionBatch batch) {
    QueuePairCore source = member.resource;
    try {
      receive.report(
          receive.noteArrival(new SharedArrival(completions, index, member), source), batch);
      source.receives.count(1, receive.bytes(completions, index));
    } catch (RuntimeException | Error e) {
      RdmaException cause = Shortage.explain(e);
      source.lostMessages.note(source.lostMessages.next(), cause);
      receive.report(cause, batch);
    }
  }

  private @Nullable Operation<?> find(int id) {
    try (var _ = lock.hold()) {
      int slot = id & (MAX_DEPTH - 1);
      return slot < depth && ids[slot] == id ? slots[slot] : null;
    }
  }

  private void vacate(int id) {
    try (var _ = lock.hold()) {
      int slot = id & (MAX_DEPTH - 1);
      slots[slot] = null;
      free[freeCount++] = slot;
    }
  }

  @Override
  protected void failPosted(RdmaException cause, CompletionBatch batch) {
    try (var _ = lock.hold()) {
      for (int id : ids) {
        Operation<?> operation = find(id);
        if (operation != null) {
          operation.report(
              OperationException.because(operation.name(), cause, Origin.NONE, true, -1), batch);
          vacate(id);
          endHold(operation);
        }
      }
    }
  }

  private static final class SharedArrival extends Arrival implements SharedReceiveQueue.Message {
    private final QueuePairHandle queuePair;

    SharedArrival(Completions completions, int index, QueuePairHandle queuePair) {
      super(completions, index, 0);
      this.queuePair = queuePair;
    }

    @Override
    public QueuePair queuePair() {
      return queuePair;
    }
  }
}
