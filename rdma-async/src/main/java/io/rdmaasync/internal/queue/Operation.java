package io.rdmaasync.internal.queue;

import static java.util.Objects.requireNonNull;

import io.rdmaasync.RdmaException;
import io.rdmaasync.internal.base.LibraryThreads;
import io.rdmaasync.internal.base.RdmaFuture;
import io.rdmaasync.internal.base.VarHandles;
import io.rdmaasync.internal.memory.AbstractLocalMemory;
import io.rdmaasync.internal.provider.Completions;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.VarHandle;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import java.util.concurrent.locks.LockSupport;
import java.util.function.BooleanSupplier;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * One call's request and its future, in one object.
 *
 * <p>An operation is first queued. Then either its queue claims it, to post or to fail it, or the
 * user withdraws it by completing the future. Whoever wins that releases its memory.
 */
public abstract class Operation<T extends @Nullable Object> extends RdmaFuture<T> {
  private static final int QUEUED = 0;
  private static final int CLAIMED = 1;
  private static final int WITHDRAWN = 2;
  private static final VarHandle STATE =
      VarHandles.find(MethodHandles.lookup(), "state", int.class);
  private static final VarHandle JOINER =
      VarHandles.find(MethodHandles.lookup(), "joiner", Thread.class);

  public final WorkQueue queue;
  public final AbstractLocalMemory memory;

  /** The link in its queue's inbox or backlog. */
  @Nullable Operation<?> next;

  @SuppressWarnings("UnusedVariable") // read through STATE
  private int state;

  /** Whether a thread has begun to wait. Only a hint, for {@link PollerIdle}. */
  private boolean awaited;

  /** The first thread to park in {@code join()}. It costs no allocation, as later ones do. */
  private volatile @Nullable Thread joiner;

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
    queue.noteError();
    return OperationException.because(name(), cause, queue.owner.peer(), false, batchIndex(-1));
  }

  /** Returns the value for a successful completion. Runs before the slot is used again. */
  protected @Nullable Object result(Completions completions, int index) {
    return null;
  }

  /** Returns the bytes that a successful completion moved. */
  public long bytes(Completions completions, int index) {
    return memory.length;
  }

  /** Finishes the future with a result or an {@link RdmaException}. Repeating it does no harm. */
  @SuppressWarnings({"unchecked", "NullAway"}) // result() gives each kind of operation its own T
  protected void finish(@Nullable Object outcome) {
    if (outcome instanceof RdmaException error) {
      super.completeExceptionally(error);
    } else {
      super.complete((T) outcome);
    }
    wakeJoiner();
  }

  /** Claims an operation whose future no one else has yet. */
  final void claimUnshared() {
    state = CLAIMED;
  }

  final boolean claim() {
    return STATE.compareAndSet(this, QUEUED, CLAIMED);
  }

  /** Returns whether a thread or a stage waits for the result now. */
  final boolean isAwaited() {
    return awaited || getNumberOfDependents() > 0;
  }

  final boolean isWithdrawn() {
    return (int) STATE.getAcquire(this) == WITHDRAWN;
  }

  @Override
  protected final void spin() {
    awaited = true;
    queue.joinSpin.await(this);
  }

  @Override
  protected final void park() {
    if (isDone() || !JOINER.compareAndSet(this, null, Thread.currentThread())) {
      return;
    }
    boolean interrupted = false;
    while (!isDone()) {
      LockSupport.park(this);
      interrupted |= Thread.interrupted();
    }
    if (interrupted) {
      Thread.currentThread().interrupt();
    }
  }

  private void wakeJoiner() {
    LockSupport.unpark(joiner);
  }

  // Every way in which a user can finish the future. orTimeout comes through these too.

  @Override
  public final boolean cancel(boolean mayInterruptIfRunning) {
    return abandon(() -> super.cancel(mayInterruptIfRunning));
  }

  @Override
  public final boolean complete(T value) {
    return abandon(() -> super.complete(value));
  }

  @Override
  public final boolean completeExceptionally(Throwable error) {
    requireNonNull(error);
    return abandon(() -> super.completeExceptionally(error));
  }

  @Override
  public final CompletableFuture<T> completeAsync(
      Supplier<? extends T> supplier, Executor executor) {
    LibraryThreads.whenDone(
        supplyAsync(supplier::get, executor),
        (value, error) -> {
          if (error == null) {
            complete(value);
          } else {
            completeExceptionally(error);
          }
        });
    return this;
  }

  @Override
  public final void obtrudeValue(T value) {
    complete(value);
    super.obtrudeValue(value);
  }

  @Override
  public final void obtrudeException(Throwable error) {
    completeExceptionally(error);
    super.obtrudeException(error);
  }

  private boolean abandon(BooleanSupplier completion) {
    if (STATE.compareAndSet(this, QUEUED, WITHDRAWN)) {
      memory.hold.release();
      queue.noteWithdrawn();
    }
    boolean finished = completion.getAsBoolean();
    wakeJoiner();
    return finished;
  }
}
