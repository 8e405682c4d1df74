package io.rdmaasync.internal.queue;

import io.rdmaasync.RdmaException;
import io.rdmaasync.internal.memory.AbstractLocalMemory;
import io.rdmaasync.internal.provider.Completions;
import io.rdmaasync.internal.runtime.VarHandles;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.VarHandle;
import org.jspecify.annotations.Nullable;

/**
 * One call's request and its future, in one object.
 *
 * <p>An operation is first queued. Then either its queue claims it, to post or to fail it, or the
 * user withdraws it by completing the future. Whoever wins that releases its memory.
 */
public abstract class Operation<T extends @Nullable Object> extends PolledFuture<T> {
  private static final byte QUEUED = 0;
  private static final byte CLAIMED = 1;
  private static final byte WITHDRAWN = 2;
  private static final VarHandle STATE =
      VarHandles.find(MethodHandles.lookup(), "state", byte.class);

  public final WorkQueue queue;
  public final AbstractLocalMemory memory;

  /** The link in its queue's inbox or backlog. */
  @Nullable Operation<?> next;

  @SuppressWarnings("UnusedVariable") // read through STATE
  private byte state;

  public Operation(WorkQueue queue, AbstractLocalMemory memory) {
    this.queue = queue;
    this.memory = memory;
  }

  /** Returns the name of the API's method. */
  public abstract String name();

  /** Adds its requests, whose ids begin at {@code id}, to the queue's chain. */
  protected abstract void stage(long id);

  /** Returns how many requests it posts. */
  int size() {
    return 1;
  }

  /** Returns whether it is a receive. All other operations go to a send queue. */
  protected boolean isReceive() {
    return false;
  }

  /** Returns whether it is a plain send. */
  protected boolean isSend() {
    return false;
  }

  /** Returns the name of the API's method for one request of a batch, or for the whole. */
  public String nameOf(int batchIndex) {
    return name();
  }

  /** Returns how much room the queue must have before the operation starts. */
  int roomNeeded() {
    return size();
  }

  /** Runs on the poster when the operation joins the backlog. */
  void onAdmitted() {}

  /** Takes its slots and adds its requests to the chain. Only the poster calls it. */
  void start() {
    stage(queue.occupy(this));
  }

  /** Learns the number of its first request, before it is posted. */
  void noteFirstRequest(long number) {}

  /** Returns the number of its first request, given that of a signalled one. */
  long firstRequest(long signalled) {
    return signalled;
  }

  /** Counts a successful completion, and returns whether it was the operation's last. */
  boolean noteSignal() {
    return true;
  }

  /** Returns a request's place in its batch; 0 if it lies outside, and -1 if this is no batch. */
  int batchIndex(long number) {
    return -1;
  }

  /** Returns the failure of this operation if it is never posted. */
  RdmaException notPosted(RdmaException cause) {
    queue.noteFailed(cause);
    return OperationException.because(name(), cause, queue.owner.origin(), false, batchIndex(-1));
  }

  /** Returns the value for a successful completion. Runs before the slot is used again. */
  protected @Nullable Object result(Completions completions, int index) {
    return null;
  }

  /** Returns the bytes that a successful completion moved. */
  public long bytes(Completions completions, int index) {
    return memory.length;
  }

  /** Passes on its result or {@link RdmaException}, which the polling thread has found. */
  public void report(@Nullable Object outcome, CompletionBatch batch) {
    batch.add(this, outcome);
  }

  /** Claims the operation without an atomic update, which is safe until its future is returned. */
  final void claimUnshared() {
    state = CLAIMED;
  }

  final boolean claim() {
    return STATE.compareAndSet(this, QUEUED, CLAIMED);
  }

  final boolean isWithdrawn() {
    return (byte) STATE.getAcquire(this) == WITHDRAWN;
  }

  @Override
  protected final String describe() {
    return name()
        + (memory.length > 0 ? " of " + memory.length + " bytes" : "")
        + " on "
        + queue.owner;
  }

  @Override
  protected final QueueLane lane() {
    return queue.laneToWaitOn();
  }

  @Override
  protected final boolean onGiveUp() {
    if (STATE.compareAndSet(this, QUEUED, WITHDRAWN)) {
      memory.hold.release();
      queue.noteWithdrawn();
    }
    return true;
  }
}
