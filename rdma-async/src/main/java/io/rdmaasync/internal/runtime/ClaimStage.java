package io.rdmaasync.internal.runtime;

import java.util.concurrent.CompletableFuture;
import java.util.concurrent.locks.LockSupport;
import org.jspecify.annotations.Nullable;

/**
 * A stage of a {@link ClaimFuture}, as in {@code recv().thenApply(f)}. Giving it up reaches the
 * future that stands in line, so that no item goes into a stage that will never run.
 */
final class ClaimStage<T extends @Nullable Object> extends ClaimFuture<T> {

  /** How long a time-out waits for a stage that has just been given its item. */
  private static final long GRACE_NANOS = 100_000_000;

  private final ClaimFuture<?> root;

  private volatile boolean direct;
  private volatile boolean givenUp;

  /** The stage that was added to the same future before this one. */
  @Nullable ClaimStage<?> older;

  ClaimStage(ClaimFuture<?> root) {
    this.root = root;
  }

  /** Notes that the stage runs as soon as its source has finished, and returns it. */
  static <T extends @Nullable Object> CompletableFuture<T> direct(CompletableFuture<T> stage) {
    if (stage instanceof ClaimStage<T> own) {
      own.direct = true;
    }
    return stage;
  }

  boolean isGivenUp() {
    return givenUp;
  }

  @Override
  ClaimFuture<?> root() {
    return root;
  }

  @Override
  protected void reconsider() {}

  @Override
  public boolean cancel(boolean mayInterruptIfRunning) {
    giveUp();
    return super.cancel(mayInterruptIfRunning);
  }

  @Override
  public boolean complete(T value) {
    giveUp();
    return super.complete(value);
  }

  @Override
  public boolean completeExceptionally(Throwable error) {
    giveUp();
    return super.completeExceptionally(error);
  }

  private void giveUp() {
    if (!hasResult()) {
      StackRoom.forCall();
      givenUp = true;
      tellRoot();
      awaitTakenItem();
    }
  }

  /** If the item was taken a moment ago, this lets it reach the stage, which then finishes. */
  @Override
  void awaitTakenItem() {
    if (direct && root.hasResult() && !NonBlockingThread.isCurrent()) {
      for (long start = System.nanoTime();
          !hasResult() && System.nanoTime() - start < GRACE_NANOS; ) {
        LockSupport.parkNanos(50_000);
      }
    }
  }
}
