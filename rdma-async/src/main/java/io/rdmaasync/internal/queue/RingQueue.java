package io.rdmaasync.internal.queue;

import static java.util.Objects.requireNonNull;

import io.rdmaasync.RdmaException;
import io.rdmaasync.internal.provider.Completions;
import io.rdmaasync.internal.provider.Status;
import io.rdmaasync.internal.provider.WorkChain;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.VarHandle;
import java.util.HashMap;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * One side of a queue pair. Requests are numbered in sequence; the number is the lower half of the
 * id, and finds the operation in a ring of slots. An operation lies in the slot of each request of
 * it that is signalled.
 *
 * <p>A failed operation stays in its slot, and holds its memory, until the queue pair has been
 * destroyed. By then the first real error is known, whichever completion queue it was on.
 */
public final class RingQueue extends WorkQueue {
  private static final VarHandle SLOT = MethodHandles.arrayElementVarHandle(Operation[].class);

  private static final long NUMBER_MASK = 0xffff_ffffL;

  private final RingOwner queuePair;
  private final RingPositions.Posting posting = RingPositions.Posting.create();
  private final RingPositions.Polling polling = RingPositions.Polling.create();
  private final @Nullable Operation<?>[] slots;
  private final int mask;

  // Guarded by the polling lock.
  private final Map<Long, Integer> finishedEarly = new HashMap<>();
  private long firstUnsuccessful = Long.MAX_VALUE;
  private volatile long lastUnsuccessful = -1;
  private @Nullable Operation<?> lastFailed;
  private @Nullable Operation<?> failedFirst;
  private @Nullable RdmaException firstError;

  public RingQueue(RingOwner queuePair, QueueLane lane, @Nullable WorkChain chain, Limits limits) {
    super(queuePair, lane, chain, limits);
    this.queuePair = queuePair;
    this.slots = new Operation<?>[depth <= 1 ? 1 : Integer.highestOneBit(depth - 1) * 2];
    this.mask = slots.length - 1;
  }

  public int slotCount() {
    return slots.length;
  }

  public int slotOf(long id) {
    return (int) id & mask;
  }

  /** Returns the id of the request {@code count} after this one. */
  static long advance(long id, int count) {
    return (id & ~NUMBER_MASK) | ((id + count) & NUMBER_MASK);
  }

  @Override
  protected boolean hasRoom(int requests) {
    long needed = posting.posted + requests - depth;
    if (posting.freedAsLastSeen < needed) {
      posting.freedAsLastSeen = polling.freed;
    }
    return posting.freedAsLastSeen >= needed;
  }

  @Override
  protected long occupy(Operation<?> operation) {
    long first = posting.posted;
    long end = first + operation.size();
    posting.setPostedRelease(end);
    operation.noteFirstRequest(first);
    expect(end - 1, operation);
    return tag | (first & NUMBER_MASK);
  }

  /** Notes that the request with this id or number is signalled for the operation. */
  void expect(long id, Operation<?> operation) {
    SLOT.setRelease(slots, slotOf(id), operation);
  }

  @Override
  protected void complete(Completions completions, int index, CompletionBatch batch) {
    assert lane.isPolledByCurrentThread();
    long oldest = polling.oldest;
    int ahead = (int) completions.id[index] - (int) oldest;
    if (ahead < 0 || ahead >= depth) {
      return; // stale
    }
    long number = oldest + ahead;
    if (completions.status[index] != Status.SUCCESS) {
      noteFailure(number, completions, index);
      return;
    }
    int slot = slotOf(number);
    Operation<?> operation = (Operation<?>) SLOT.getAcquire(slots, slot);
    if (operation == null) {
      return;
    }
    if (operation.noteSignal()) {
      long first = operation.firstRequest(number);
      int size = operation.size();
      // What can throw comes first, so that the hold is not released both here and on failing.
      if (first != oldest) {
        finishedEarly.put(first, size); // Soft-iWARP lets a write overtake a read
      }
      operation.report(operation.result(completions, index), batch);
      count(size, operation.bytes(completions, index));
      batch.releaseSoon(operation.memory.hold);
      if (first == oldest) {
        polling.oldest = first + size;
      }
    }
    slots[slot] = null;
  }

  /** Adds to the counters. */
  public void count(int operations, long bytes) {
    assert lane.isPolledByCurrentThread();
    polling.countRelease(operations, bytes);
  }

  /** Leaves the handshake's own requests out of the counters. None may be under way. */
  public void resetCounters() {
    polling.operations = 0;
  }

  /** Moves past the operations that finished before an older one. */
  private void skipFinishedEarly() {
    while (!finishedEarly.isEmpty() && finishedEarly.containsKey(polling.oldest)) {
      polling.oldest += finishedEarly.remove(polling.oldest);
    }
  }

  @Override
  void afterCompletions() {
    skipFinishedEarly();
    polling.freed = polling.oldest;
    super.afterCompletions();
  }

  /** Fails a request that never reached the device, as if the device had reported this status. */
  public void failRequest(long id, int status) {
    var made = new Completions();
    made.id[0] = id;
    made.status[0] = status;
    poller.execute(batch -> complete(made, 0, batch));
  }

  private void noteFailure(long number, Completions completions, int index) {
    lastUnsuccessful = number;
    Operation<?> operation = covering(number);
    if (operation == null) {
      return;
    }
    firstUnsuccessful = Math.min(firstUnsuccessful, number);
    if (completions.status[index] == Status.FLUSHED) {
      queuePair.noteFlush();
    } else if (failedFirst == null) {
      firstError = queuePair.explain(operation, operation.batchIndex(number), completions, index);
      queuePair.fail(firstError);
      failedFirst = operation;
    }
  }

  /** Finds the operation that a request belongs to, signalled or not. */
  private @Nullable Operation<?> covering(long number) {
    for (long n = number, end = posting.posted; n < end; n++) {
      Operation<?> operation = (Operation<?>) SLOT.getAcquire(slots, slotOf(n));
      if (operation != null) {
        return operation.firstRequest(n) <= number ? operation : null;
      }
    }
    return null;
  }

  @Override
  @SuppressWarnings("ReferenceEquality") // the very same operation
  protected void failPosted(RdmaException cause, CompletionBatch batch) {
    assert lane.isPolledByCurrentThread();
    long end = posting.posted;

    for (long n = polling.oldest; n < end; n++) {
      Operation<?> operation = slots[slotOf(n)];
      if (operation != null && operation != lastFailed) {
        operation.report(
            operation == failedFirst
                ? firstError
                : OperationException.because(
                    operation.name(),
                    cause,
                    queuePair.origin(),
                    true,
                    operation.batchIndex(firstUnsuccessful)),
            batch);
        lastFailed = operation;
        endHold(operation);
        noteFailed(operation == failedFirst ? requireNonNull(firstError) : cause);
      }
      slots[slotOf(n)] = null;
    }
    lastFailed = null;
    polling.oldest = end;
    polling.freed = end;
  }

  /**
   * Returns whether the device has reported on every request, but for the last few that never
   * reached it.
   */
  public boolean isFlushed(long heldBack) {
    return Math.max(freed(), lastUnsuccessful + 1) >= posting.posted - heldBack;
  }

  public long inFlight() {
    long freed = freed();
    return posting.posted - freed;
  }

  /** Returns how many requests have left the queue. */
  public long freed() {
    return polling.freed;
  }

  public CounterSnapshot counters() {
    long inFlight = inFlight();
    return new CounterSnapshot(
        polling.operations,
        polling.bytes,
        inFlight,
        queuePair.isSendSide(this) ? inFlight : 0,
        backlog(),
        errors());
  }
}
