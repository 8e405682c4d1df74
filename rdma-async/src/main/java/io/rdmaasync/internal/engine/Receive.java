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
    assert queuePair.receives.poller.isPolledByCurrentThread();
    source = queuePair;
    LostMessages lost = queuePair.lostMessages;
    number = lost.next();
    if (isDone()) {
      lost.note(number, arrival.length());
    }
    return arrival;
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
  @SuppressWarnings("ReferenceEquality") // the very result that was just offered
  public void finish(@Nullable Object outcome) {
    if (!(outcome instanceof Arrival arrival)) {
      super.finish(outcome);
      return;
    }
    QueuePairCore source = requireNonNull(this.source);
    RdmaException gap = source.lostMessages.before(number);
    // Delivering what follows a lost message would hide the gap from this receiver.
    super.finish(
        gap == null ? arrival : OperationException.because(name(), gap, source.origin(), true, -1));
    if (gap == null && (state() != State.SUCCESS || resultNow() != arrival)) {
      source.lostMessages.note(number, arrival.length());
    }
  }
}
