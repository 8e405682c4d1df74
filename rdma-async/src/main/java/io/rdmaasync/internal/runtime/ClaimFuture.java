package io.rdmaasync.internal.runtime;

import static java.util.Objects.requireNonNull;

import java.lang.invoke.MethodHandles;
import java.lang.invoke.VarHandle;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.function.BiConsumer;
import java.util.function.BiFunction;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * A future that stands in line for an item, such as a message, a connection or a lease, and takes
 * one only while somebody wants it.
 *
 * <p>It is wanted from the start. It stops being wanted when a wait for it has timed out or was
 * interrupted, or when all of its stages have been given up in that way or by cancelling. Another
 * wait or a new stage makes it wanted again. So the item goes to whichever the caller does next: a
 * new call, or more waiting on this future.
 *
 * <p>A subclass implements {@link #reconsider}, and must refuse to be cancelled once it has been
 * matched with an item. Its owner adds no stage to it, which would count as wanting it, and asks
 * {@link #hasResult} and not {@link #isDone}.
 */
public abstract class ClaimFuture<T extends @Nullable Object> extends RdmaFuture<T> {
  private static final VarHandle INTEREST =
      VarHandles.find(MethodHandles.lookup(), "interest", Interest.class);

  /** Made at the first wait or stage. */
  private volatile @Nullable Interest interest;

  /** Returns false if this takes nothing from others, so that nobody needs to know who wants it. */
  protected boolean takesAnItem() {
    return true;
  }

  /**
   * Runs when {@link #isWanted} may have changed, on any thread and with no lock held. Under its
   * owner's lock it must read that, and then step out of line or back into it. If it has been
   * matched with an item, then or before, it must finish before it returns.
   */
  protected abstract void reconsider();

  /** Returns whether anybody would see an item. It takes no lock. */
  public final boolean isWanted() {
    Interest known = interest;
    return known == null || known.isWanted(this);
  }

  /** Returns whether it is unwanted since a wait of this thread, or of one that has ended. */
  public final boolean wasLeftByCurrentThread() {
    Thread thread = isWanted() ? null : Interest.lastToLeave(this);
    return thread != null && (thread.equals(Thread.currentThread()) || !thread.isAlive());
  }

  /** Returns whether it has stages, all of which were given up, and nobody else has waited. */
  protected final boolean hasOnlyCancelledStages() {
    return Interest.hasOnlyCancelledStages(this) && !isWanted();
  }

  /** Notes that a stage is about to get the item, so that giving it up later loses nothing. */
  protected final void noteSeenByStages() {
    Interest known = interest;
    if (known != null && known.hasStages() && isWanted()) {
      known.addWaiter();
    }
  }

  /**
   * Has a future that has no waiter or stage stop being wanted, as if a wait had ended early, and
   * returns whether it did. The caller takes it out of line.
   */
  public final boolean suspend() {
    if (!interest().leaveIfUnused(this)) {
      return false;
    }
    interest().watchForHiddenStages(this);
    // A waiter that came just then may have missed the change, and would not step back in.
    return !isWanted();
  }

  /** Undoes {@link #suspend}. The caller puts it back in line. */
  public final void resume() {
    interest().comeBack();
  }

  /** Runs when the user looks at the result, or shows the wish to, before anything else. */
  protected void onUse() {}

  /** Returns the future that stands in line, which for a stage is the first of its chain. */
  ClaimFuture<?> root() {
    return this;
  }

  final Interest interest() {
    if (interest == null) {
      INTEREST.compareAndSet(this, (Interest) null, new Interest());
    }
    return requireNonNull(interest);
  }

  /** Has the root step out of line or back in, after a change here. */
  final void tellRoot() {
    ClaimFuture<?> root = root();
    root.reconsider();
    if (!root.hasResult() && !root.isWanted()) {
      root.interest().watchForHiddenStages(root);
    }
  }

  /** Runs after a wait has ended early, or a stage was given up. */
  void awaitTakenItem() {}

  /** Notes that the user looks at the result, or is about to. */
  private void use() {
    root().onUse();
    Interest known = interest;
    if (known != null && hasResult()) {
      known.addWaiter();
    } else if (known != null && !isWanted()) {
      StackRoom.forCall();
      known.comeBack();
      tellRoot();
    }
  }

  @Override
  final boolean beginWait() {
    if (!takesAnItem()) {
      return false;
    }
    if (hasResult()) {
      use();
      return false;
    }
    StackRoom.forCall();
    root().onUse();
    boolean wasWanted = root().isWanted();
    boolean wasLeft = interest().addWaiter();
    if (wasLeft || !wasWanted || interest().hasStages()) {
      tellRoot();
    }
    return true;
  }

  @Override
  final void endWait() {
    // A waiter that has its result stays counted, which marks the item as seen.
    if (!hasResult()) {
      interest().leave();
      tellRoot();
      awaitTakenItem();
    }
  }

  /** On a future that was left, this takes an item if one is there, as a wait of no time does. */
  @Override
  public final boolean isDone() {
    if (!hasResult() && !isWanted() && beginWait()) {
      endWait();
    }
    if (!hasResult()) {
      return false;
    }
    var _ = beginWait(); // which now only notes that the item is seen
    return true;
  }

  @Override
  public final State state() {
    return isDone() ? super.state() : State.RUNNING;
  }

  @Override
  public final T resultNow() {
    var _ = isDone();
    return super.resultNow();
  }

  @Override
  public final T getNow(T valueIfAbsent) {
    return isDone() ? super.getNow(valueIfAbsent) : valueIfAbsent;
  }

  /** Every stage that takes this future as its argument begins here. */
  @Override
  public final CompletableFuture<T> toCompletableFuture() {
    use();
    return this;
  }

  /** Every stage that is added to this future begins here. */
  @Override
  public <U> CompletableFuture<U> newIncompleteFuture() {
    if (!takesAnItem()) {
      return super.newIncompleteFuture();
    }
    if (hasResult()) {
      use();
      return super.newIncompleteFuture();
    }
    StackRoom.forCall();
    if (interest().isSettingTimeOut()) {
      return super.newIncompleteFuture();
    }
    root().onUse();
    var stage = new ClaimStage<U>(root());
    boolean wasWanted = root().isWanted();
    interest().add(stage);
    if (!wasWanted) {
      tellRoot();
    }
    return stage;
  }

  @Override
  public CompletableFuture<T> orTimeout(long timeout, TimeUnit unit) {
    return withTimeOut(() -> super.orTimeout(timeout, unit));
  }

  @Override
  public CompletableFuture<T> completeOnTimeout(T value, long timeout, TimeUnit unit) {
    return withTimeOut(() -> super.completeOnTimeout(value, timeout, unit));
  }

  /** The JDK adds a stage that cancels its timer. That stage must not count as wanting the item. */
  private CompletableFuture<T> withTimeOut(Supplier<CompletableFuture<T>> set) {
    if (!takesAnItem() || hasResult()) {
      return set.get();
    }
    interest().setTimeOutBy(Thread.currentThread());
    try {
      return set.get();
    } finally {
      interest().setTimeOutBy(null);
    }
  }

  // These stages get the item on the thread that finishes this future, with no wait in between.

  @Override
  public final <U> CompletableFuture<U> thenApply(Function<? super T, ? extends U> function) {
    return ClaimStage.direct(super.thenApply(function));
  }

  @Override
  public final CompletableFuture<Void> thenAccept(Consumer<? super T> action) {
    return ClaimStage.direct(super.thenAccept(action));
  }

  @Override
  public final <U> CompletableFuture<U> handle(
      BiFunction<? super T, Throwable, ? extends U> function) {
    return ClaimStage.direct(super.handle(function));
  }

  @Override
  public final CompletableFuture<T> whenComplete(BiConsumer<? super T, ? super Throwable> action) {
    return ClaimStage.direct(super.whenComplete(action));
  }

  @Override
  public final CompletableFuture<T> exceptionally(Function<Throwable, ? extends T> function) {
    return ClaimStage.direct(super.exceptionally(function));
  }

  @Override
  public final CompletableFuture<T> copy() {
    return ClaimStage.direct(super.copy());
  }
}
