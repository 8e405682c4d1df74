package io.rdmaasync.internal.queue;

import io.rdmaasync.internal.runtime.RdmaFuture;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;

/**
 * A future whose result comes from a work queue, directly or through stages. Each remembers the
 * newest stage made from it, so that the polling thread can tell who waits at the end.
 */
abstract class QueueFuture<T extends @Nullable Object> extends RdmaFuture<T> {
  /** Longer chains are left to the poller. This also bounds what a kept future keeps reachable. */
  private static final int MAX_STAGES = 4;

  /** Read without synchronization: a stale value only leaves the stages to the poller. */
  @Nullable StageFuture<?> newestStage;

  /** Returns how threads wait on the queue that the result comes from. */
  protected abstract WaitPolicy waitPolicy();

  /** Returns how many stages lie between the queue's own future and this one. */
  int stageCount() {
    return 0;
  }

  /** Returns whether a thread that waits here can stop polling. */
  boolean isReady() {
    return isDone();
  }

  @Override
  public final <U> CompletableFuture<U> newIncompleteFuture() {
    if (isDone() || stageCount() == MAX_STAGES) {
      return super.newIncompleteFuture();
    }
    var stage = new StageFuture<U>(waitPolicy(), stageCount() + 1);
    newestStage = stage;
    return stage;
  }
}
