package io.rdmaasync.internal.connect;

import io.rdmaasync.internal.runtime.ClaimFuture;
import io.rdmaasync.internal.runtime.Shortage;
import io.rdmaasync.internal.runtime.SpinLock;
import io.rdmaasync.internal.runtime.StackRoom;
import java.util.function.BiConsumer;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * The future of an accept or a connect. Under its owner's lock it is either matched with a
 * connection or withdrawn, once. So a connection never goes to a future that has been given up.
 */
abstract class ConnectionClaim<T> extends ClaimFuture<T> {
  /** This is a constant because a matched future must finish even if the heap is full. */
  @SuppressWarnings("UnnecessaryLambda")
  private static final BiConsumer<ConnectionClaim<?>, Boolean> FINISH =
      (claim, _) -> claim.completeIfMatched();

  private final SpinLock lock;
  private final Supplier<String> description;
  private volatile @Nullable T connection;
  private boolean withdrawn;

  ConnectionClaim(SpinLock lock, Supplier<String> description) {
    this.lock = lock;
    this.description = description;
  }

  /**
   * Under the lock, takes a connection or waits for one. Returns what must run once the lock is
   * free, if anything.
   */
  abstract @Nullable Runnable stepIn();

  /** Under the lock, stops waiting until the next {@link #stepIn}. */
  abstract void stepOut();

  /** Under the lock, stops waiting for good. Returns as {@link #stepIn} does. */
  abstract @Nullable Runnable leave();

  /** Call it under the lock, and {@link #finish} afterwards. */
  final void match(T made) {
    connection = made;
  }

  /** Completes the future if it has been matched. The user's stages may run on this thread. */
  final void finish() {
    Shortage.persist(FINISH, this, true);
  }

  private void completeIfMatched() {
    T made = connection;
    if (made != null) {
      super.complete(made);
    }
  }

  @Override
  protected final void reconsider() {
    Runnable next = null;
    try (var _ = lock.hold()) {
      if (connection == null && !withdrawn) {
        if (isWanted()) {
          next = stepIn();
        } else {
          stepOut();
        }
      }
    }
    if (next != null) {
      next.run();
    }
    finish();
  }

  /** Returns false, with the future finished, if it has been matched. */
  private boolean withdraw() {
    StackRoom.forCall();
    Runnable next = null;
    try (var _ = lock.hold()) {
      if (connection == null && !withdrawn) {
        next = leave();
        withdrawn = true;
      }
    }
    if (next != null) {
      next.run();
    }
    finish();
    return connection == null;
  }

  @Override
  public final boolean cancel(boolean mayInterruptIfRunning) {
    return withdraw() && super.cancel(mayInterruptIfRunning);
  }

  @Override
  public final boolean complete(T value) {
    return withdraw() && super.complete(value);
  }

  @Override
  public final boolean completeExceptionally(Throwable error) {
    return withdraw() && super.completeExceptionally(error);
  }

  @Override
  protected final String describe() {
    return description.get();
  }
}
