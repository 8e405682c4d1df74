package io.rdmaasync.internal.engine;

import static java.util.Objects.requireNonNull;

import io.rdmaasync.RdmaException;
import io.rdmaasync.Received;
import io.rdmaasync.internal.memory.AbstractLocalMemory;
import io.rdmaasync.internal.provider.Completions;
import io.rdmaasync.internal.provider.ReceiveChain;
import io.rdmaasync.internal.queue.Operation;
import io.rdmaasync.internal.queue.OperationException;
import io.rdmaasync.internal.queue.WorkQueue;
import org.jspecify.annotations.Nullable;

/** A receive. If its future was given up, the message that lands in it breaks the queue pair. */
class Receive<T extends Received> extends Operation<T> {
  /** The queue pair that the message comes on. On a shared queue it is known once one has come. */
  private @Nullable QueuePairCore source;

  private long number;

  Receive(WorkQueue queue, AbstractLocalMemory memory, @Nullable QueuePairCore source) {
    super(queue, memory);
    this.source = source;
  }

  @Override
  protected boolean isReceive() {
    return true;
  }

  @Override
  public final String name() {
    return "recv";
  }

  @Override
  protected void stage(long id) {
    ReceiveChain chain = queue.receiveChain();
    chain.add(id);
    memory.addTo(chain);
  }

  @Override
  protected @Nullable Object result(Completions completions, int index) {
    return noteArrival(new Arrival(completions, index, 0));
  }

  /** Takes note of the message, in the order of arrival. */
  final Arrival noteArrival(Arrival arrival) {
    return noteArrival(arrival, requireNonNull(source));
  }

  final Arrival noteArrival(Arrival arrival, QueuePairCore queuePair) {
    assert queuePair.receives.lane.isPolledByCurrentThread();
    source = queuePair;
    number = queuePair.lostMessages.next();
    if (isPassedOverBy(arrival)) {
      noteLoss(arrival);
    }
    return arrival;
  }

  /** Returns whether nobody will see the message that has just landed. */
  boolean isPassedOverBy(Arrival landed) {
    return hasResult();
  }

  final void noteLoss(Arrival landed) {
    requireNonNull(source).lostMessages.note(number, landed.length());
  }

  /** Returns what this fails with if an earlier message was lost, which its own would hide. */
  final @Nullable RdmaException failureForGap() {
    QueuePairCore queuePair = requireNonNull(source);
    RdmaException gap = queuePair.lostMessages.before(number);
    return gap == null
        ? null
        : OperationException.because(name(), gap, queuePair.origin(), true, -1);
  }

  /** Ends the queue pair whose message has landed here and cannot be delivered. */
  final void noteLoss(RdmaException cause) {
    requireNonNull(source).lostMessages.note(number, cause);
  }

  @Override
  public long bytes(Completions completions, int index) {
    return Integer.toUnsignedLong(completions.length[index]);
  }

  @Override
  protected final boolean isPlainSuccess() {
    return requireNonNull(source).lostMessages.before(number) == null;
  }

  @Override
  public void finish(@Nullable Object outcome) {
    if (!(outcome instanceof Arrival arrival)) {
      super.finish(outcome);
      return;
    }
    noteSeenByStages();
    RdmaException gap = failureForGap();
    super.finish(gap == null ? arrival : gap);
    if (gap == null && !hasValue(arrival)) {
      noteLoss(arrival);
    }
  }
}
