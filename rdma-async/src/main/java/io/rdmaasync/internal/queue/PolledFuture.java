package io.rdmaasync.internal.queue;

import static java.util.Objects.requireNonNull;

import io.rdmaasync.RdmaException;
import io.rdmaasync.internal.polling.WhoPolls;
import io.rdmaasync.internal.runtime.ClaimFuture;
import io.rdmaasync.internal.runtime.LibraryThreads;
import io.rdmaasync.internal.runtime.StackRoom;
import io.rdmaasync.internal.runtime.VarHandles;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.VarHandle;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import java.util.concurrent.ForkJoinWorkerThread;
import java.util.concurrent.locks.LockSupport;
import java.util.function.BooleanSupplier;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * A future that is finished from a completion: by the poller, which also runs its stages, or by a
 * waiting thread, which only sets the result. A user may also finish it at any time.
 */
public abstract class PolledFuture<T extends @Nullable Object> extends ClaimFuture<T>
    implements WhoPolls.Awaited {

  private static final byte UNDECIDED = 0;
  private static final byte SET_BY_WAITER = 1;
  private static final byte COMPLETED = 2;
  private static final VarHandle ENDING =
      VarHandles.find(MethodHandles.lookup(), "ending", byte.class);
  private static final VarHandle PARKED =
      VarHandles.find(MethodHandles.lookup(), "parked", Thread.class);

  /** Keeps a {@link ResultSetter} from overwriting any other completion, and the reverse. */
  @SuppressWarnings("UnusedVariable") // used through ENDING
  private byte ending;

  /** The first thread to park here. It costs no allocation, and does not count as a stage. */
  private volatile @Nullable Thread parked;

  /** Returns the lane that the result comes from. Waiting on another costs only time. */
  protected abstract QueueLane lane();

  @Override
  protected boolean takesAnItem() {
    return false;
  }

  @Override
  protected void reconsider() {}

  /** Runs before a user cancels or completes the future, and returns false to refuse that. */
  protected boolean onGiveUp() {
    return true;
  }

  /** Returns whether a successful completion needs no more than the setting of its result. */
  protected boolean isPlainSuccess() {
    return true;
  }

  /**
   * Finishes the future with a result or an {@link RdmaException}, and runs its stages. Repeating
   * it does no harm.
   */
  @SuppressWarnings({"unchecked", "NullAway"}) // each kind of future gets results of its own T
  public void finish(@Nullable Object outcome) {
    excludeWaiters();
    wakeBeforeStages();
    if (outcome instanceof RdmaException error) {
      super.completeExceptionally(error);
    } else {
      super.complete((T) outcome);
    }

    LockSupport.unpark(parked);
  }

  /**
   * Finishes the future on a waiting thread, which holds the polling lock. Returns false if the
   * poller must still call {@link #finish}, since there are stages or a failure to report.
   */
  final boolean finishWithoutStages(ResultSetter setter) {
    if (setter.value() instanceof RdmaException
        || !isPlainSuccess()
        || !ENDING.compareAndSet(this, UNDECIDED, SET_BY_WAITER)) {
      return false;
    }
    setter.set();
    LockSupport.unpark(parked);
    // Whoever adds a stage looks for a result afterwards, so one of the two sees the other.
    return getNumberOfDependents() == 0;
  }

  /** Only the poller runs stages, so it must not go on standing by for waiters that have left. */
  @Override
  public <U> CompletableFuture<U> newIncompleteFuture() {
    if (!hasResult()) {
      StackRoom.forCall();
      lane().poller.whoPolls.needPoller();
    }
    return super.newIncompleteFuture();
  }

  final boolean hasParkedThread() {
    return parked != null;
  }

  @Override
  protected final void awaitResult(boolean interruptible, long nanos) {
    long start = nanos == FOREVER ? 0 : System.nanoTime();
    if (hasStackToPoll()) {
      QueueLane lane = lane();
      lane.poller.whoPolls.await(lane, this, nanos);
    } else {
      lane().poller.whoPolls.needPoller();
    }
    if (hasResult()) {
      return;
    }
    Thread thread = Thread.currentThread();
    // CompletableFuture's own wait lets a ForkJoinPool start another worker meanwhile.
    if (thread instanceof ForkJoinWorkerThread || !PARKED.compareAndSet(this, null, thread)) {
      return;
    }
    // If there are stages, CompletableFuture's own wait is used too, as it is woken before they
    // run.
    if (getNumberOfDependents() == 0) {
      park(interruptible, start, nanos);
    }
    parked = null;
  }

  /** A thread that polls works for every connection, so it needs more stack than one that parks. */
  private static boolean hasStackToPoll() {
    try {
      StackRoom.forNestedCalls();
      return true;
    } catch (StackOverflowError e) {
      StackRoom.forCall();
      return false;
    }
  }

  private void park(boolean interruptible, long start, long nanos) {
    boolean interrupted = false;
    while (!hasResult() && !(interrupted && interruptible)) {
      if (nanos == FOREVER) {
        LockSupport.park(this);
      } else {
        long left = nanos - (System.nanoTime() - start);
        if (left <= 0) {
          break;
        }
        LockSupport.parkNanos(this, left);
      }
      interrupted |= Thread.interrupted();
    }
    if (interrupted) {
      Thread.currentThread().interrupt();
    }
  }

  /** The newest stage runs first, so this one wakes the parked thread before any can block. */
  private void wakeBeforeStages() {
    Thread thread = parked;
    if (thread != null && getNumberOfDependents() > 0) {
      LibraryThreads.whenDone(this, (_, _) -> LockSupport.unpark(thread));
    }
  }

  // Every way in which a user can finish the future. orTimeout comes through these too.

  @Override
  public final boolean cancel(boolean mayInterruptIfRunning) {
    return giveUp(() -> super.cancel(mayInterruptIfRunning));
  }

  @Override
  public final boolean complete(T value) {
    return giveUp(() -> super.complete(value));
  }

  @Override
  public final boolean completeExceptionally(Throwable error) {
    requireNonNull(error);
    return giveUp(() -> super.completeExceptionally(error));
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

  /** Keeps waiters from setting a result, or returns false once one has. */
  private boolean excludeWaiters() {
    if ((byte) ENDING.compareAndExchange(this, UNDECIDED, COMPLETED) != SET_BY_WAITER) {
      return true;
    }
    // The result follows within a few instructions.
    while (!hasResult()) {
      Thread.onSpinWait();
    }
    return false;
  }

  private boolean giveUp(BooleanSupplier completion) {
    StackRoom.forCall();
    if (!excludeWaiters() || !onGiveUp()) {
      return false;
    }
    wakeBeforeStages();
    boolean finished = completion.getAsBoolean();
    LockSupport.unpark(parked);
    return finished;
  }
}
