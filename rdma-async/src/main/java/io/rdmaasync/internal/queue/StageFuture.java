package io.rdmaasync.internal.queue;

import io.rdmaasync.internal.runtime.VarHandles;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.VarHandle;
import org.jspecify.annotations.Nullable;

/**
 * The future of a stage, as in {@code recv(buffer).thenApply(f)}.
 *
 * <p>A thread that added all of an operation's stages, and now joins the last, runs them itself.
 * That is what would have happened had the operation finished before the stages were added.
 */
final class StageFuture<T extends @Nullable Object> extends QueueFuture<T> {
  private static final VarHandle HAND_OVER =
      VarHandles.find(MethodHandles.lookup(), "handOver", Object.class);
  private static final Object OPEN = new Object();

  private final long creator = Thread.currentThread().threadId();
  private final WaitPolicy waitPolicy;
  private final int stageCount;
  private volatile boolean joinedByCreator;

  /** {@link #OPEN} while the creator is ready to run the stages, and then their finished source. */
  private volatile @Nullable Object handOver;

  StageFuture(WaitPolicy waitPolicy, int stageCount) {
    this.waitPolicy = waitPolicy;
    this.stageCount = stageCount;
  }

  /** Returns the last of the source's stages if one thread added them all and joins that one. */
  static @Nullable StageFuture<?> joinedEndOf(PolledFuture<?> source) {
    QueueFuture<?> parent = source;
    StageFuture<?> first = source.newestStage;
    for (StageFuture<?> stage = first; first != null && stage != null; stage = stage.newestStage) {
      if (parent.getNumberOfDependents() != 1 || stage.creator != first.creator) {
        return null;
      }
      if (stage.joinedByCreator) {
        return stage;
      }
      parent = stage;
    }
    return null;
  }

  /** Leaves a finished source's stages to their creator, or returns false if it is not ready. */
  boolean leaveStagesOf(PolledFuture<?> source) {
    return getNumberOfDependents() == 0 && HAND_OVER.compareAndSet(this, OPEN, source);
  }

  @Override
  protected WaitPolicy waitPolicy() {
    return waitPolicy;
  }

  @Override
  int stageCount() {
    return stageCount;
  }

  @Override
  boolean isReady() {
    return handOver instanceof PolledFuture || isDone();
  }

  @Override
  protected void awaitResult(boolean interruptible, long nanos) {
    // A stage may take any time, so a wait with a limit cannot run one.
    if (nanos == FOREVER && creator == Thread.currentThread().threadId()) {
      joinedByCreator = true;
      handOver = OPEN;
      try {
        waitPolicy.waitBriefly(this, nanos);
      } finally {
        if (HAND_OVER.getAndSet(this, (Object) null) instanceof PolledFuture<?> source) {
          source.runStages();
        }
      }
    }
    if (!isDone()) {
      waitPolicy.beforeParking();
    }
  }
}
