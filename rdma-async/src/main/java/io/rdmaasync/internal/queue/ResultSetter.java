package io.rdmaasync.internal.queue;

import java.util.concurrent.CompletableFuture;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/**
 * Gives a future its result and runs none of its stages.
 *
 * <p>A waiting thread finishes other threads' futures too, and must never run their stages. Looking
 * for stages and then calling {@code complete} would run one that was added in between, and {@link
 * CompletableFuture} has no method that only sets the result. But {@code thenApply} on a finished
 * future does just that to the future which {@code newIncompleteFuture} returns. So this class is a
 * finished future that returns the target from there. One thread at a time may use it.
 *
 * <p>The JDK promises neither that, nor that {@code getNumberOfDependents} counts every stage. So
 * both are tried once, and if either fails, waiters do not poll.
 */
abstract class ResultSetter extends CompletableFuture<@Nullable Void> {
  /** Whether this JDK behaves as waiters that poll need it to. */
  static final boolean WORKS = worksOn(new CompletableFuture<>());

  @SuppressWarnings("UnnecessaryLambda") // made once, so that setting a result allocates nothing
  private final Function<@Nullable Void, @Nullable Object> result = _ -> value();

  ResultSetter() {
    super.complete(null);
  }

  /** Tries both behaviours on a new future. */
  static boolean worksOn(CompletableFuture<Boolean> future) {
    boolean hadNoStage = future.getNumberOfDependents() == 0;
    CompletableFuture<?> stage = future.thenRun(() -> {});
    CompletableFuture<?> all = allOf(future);
    new ResultSetter() {
      @Override
      CompletableFuture<?> target() {
        return future;
      }

      @Override
      Object value() {
        return true;
      }
    }.set();
    boolean onlySet = future.getNow(false) && !stage.isDone() && !all.isDone();
    boolean counted = hadNoStage && future.getNumberOfDependents() >= 2;
    future.complete(false);
    return onlySet && counted && stage.isDone() && all.isDone() && future.getNow(false);
  }

  abstract CompletableFuture<?> target();

  abstract @Nullable Object value();

  /** Sets the result. The caller makes sure that nothing else completes the target meanwhile. */
  final void set() {
    var _ = thenApply(result);
  }

  @Override
  @SuppressWarnings("unchecked") // the value is of the target's type
  public final <U> CompletableFuture<U> newIncompleteFuture() {
    return (CompletableFuture<U>) target();
  }
}
