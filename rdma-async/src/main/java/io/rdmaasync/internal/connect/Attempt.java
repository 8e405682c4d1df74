package io.rdmaasync.internal.connect;

import io.rdmaasync.RdmaException;
import io.rdmaasync.RdmaException.Kind;
import io.rdmaasync.internal.runtime.Alarm;
import io.rdmaasync.internal.runtime.LibraryThreads;
import io.rdmaasync.internal.runtime.Shortage;
import io.rdmaasync.internal.runtime.SpinLock;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.concurrent.CompletionStage;
import java.util.function.BiConsumer;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * One try at making a connection. It succeeds or fails once, and fails by its deadline even if its
 * thread is stuck in a name look-up or in the user's code.
 */
@SuppressWarnings("UnnecessaryLambda") // a constant needs no heap when it is used
public final class Attempt {
  // Failing is teardown, which a full heap must not stop. Making a lambda then would.
  private static final BiConsumer<Attempt, RdmaException> INTERRUPT =
      (attempt, cause) -> attempt.interruption.complete(cause);
  private static final BiConsumer<Consumer<RdmaException>, RdmaException> UNDO = Consumer::accept;
  private static final BiConsumer<Attempt, Throwable> FAIL =
      (attempt, error) -> attempt.fail(explain(error));

  private final CompletableFuture<RdmaException> interruption = new CompletableFuture<>();
  private final List<Consumer<RdmaException>> undo = new ArrayList<>();
  private final SpinLock lock = new SpinLock();
  private final long deadlineNanos;
  private volatile String step = "waiting for a thread, since all of the JVM's are busy";
  private @Nullable Alarm timer;
  private @Nullable RdmaException failure;
  private boolean succeeded;

  private Attempt(Duration timeout) {
    deadlineNanos = System.nanoTime() + timeout.toNanos();
  }

  static Attempt within(Duration timeout) {
    var attempt = new Attempt(timeout);
    try (var _ = attempt.lock.hold()) {
      attempt.timer = LibraryThreads.schedule(() -> attempt.expire(timeout), timeout);
    }
    return attempt;
  }

  private void expire(Duration timeout) {
    fail(
        new RdmaException(
            Kind.TIMEOUT,
            "the connect time-out of " + ErrorText.of(timeout) + " passed while " + step));
  }

  /** Runs the handshake on a thread of its own. Whatever it throws fails the attempt. */
  public void run(Runnable handshake) {
    LibraryThreads.handshakes()
        .execute(
            () -> {
              try {
                step = "starting";
                handshake.run();
              } catch (RuntimeException | Error e) {
                Shortage.persist(FAIL, this, e);
              }
            });
  }

  private static RdmaException explain(Throwable error) {
    Throwable cause = LibraryThreads.unwrap(error);
    if (error instanceof RdmaException known) {
      return known;
    }
    return Shortage.isOutOfMemory(cause)
        ? Shortage.explain(cause)
        : new RdmaException(Kind.REJECTED, ErrorText.of(error), error);
  }

  /**
   * Names what happens next, such as "waiting for the reply", for the message of a time-out.
   *
   * @throws RdmaException if the attempt has failed
   */
  public void step(String step) {
    try (var _ = lock.hold()) {
      if (failure != null) {
        throw failure;
      }
      this.step = step;
    }
  }

  /** Returns the time to the deadline. */
  public Duration remaining() {
    return Duration.ofNanos(Math.max(0, deadlineNanos - System.nanoTime()));
  }

  /**
   * Waits for a stage, unless the attempt fails or is interrupted first.
   *
   * @throws RdmaException the stage's own, or why the wait ended
   * @throws CompletionException if the stage failed in another way
   */
  public <T extends @Nullable Object> T await(CompletionStage<T> stage) {
    var outcome = new CompletableFuture<T>();
    LibraryThreads.whenDone(
        stage,
        (value, error) -> {
          if (error == null) {
            outcome.complete(value);
          } else {
            outcome.completeExceptionally(error);
          }
        });
    LibraryThreads.whenDone(interruption, (cause, _) -> outcome.completeExceptionally(cause));
    return join(outcome);
  }

  private static <T extends @Nullable Object> T join(CompletableFuture<T> outcome) {
    try {
      return outcome.join();
    } catch (CompletionException e) {
      throw e.getCause() instanceof RdmaException cause ? cause : e;
    }
  }

  /**
   * Does {@link #await}, but for no longer than the limit. Returns whether the stage came first.
   */
  boolean awaitWithin(CompletionStage<?> stage, Duration limit) {
    var first = new CompletableFuture<Boolean>();
    Alarm timer = LibraryThreads.schedule(() -> first.complete(false), limit);
    LibraryThreads.whenDone(stage, (_, _) -> first.complete(true));
    try {
      return await(first);
    } finally {
      timer.cancel();
    }
  }

  /** Waits until the stage has ended in any way, or the limit has passed. */
  static void awaitAtMost(CompletionStage<?> stage, Duration limit) {
    var over = new CompletableFuture<Boolean>();
    Alarm timer = LibraryThreads.schedule(() -> over.complete(false), limit);
    LibraryThreads.whenDone(stage, (_, _) -> over.complete(true));
    over.join();
    timer.cancel();
  }

  /**
   * Makes a native call that may take seconds on a platform thread, where it pins no carrier. It
   * waits for the call even if the attempt fails meanwhile.
   */
  public void awaitSlowCall(String step, Runnable call) {
    step(step);
    join(
        LibraryThreads.supply(
            () -> {
              step(step);
              call.run();
              return true;
            },
            LibraryThreads.slow()));
  }

  /**
   * When {@code end} completes, fails each wait whose result has not yet come. Unlike {@link
   * #fail}, it lets the handshake use what the peer sent before it went.
   */
  public void interruptOn(CompletionStage<RdmaException> end) {
    LibraryThreads.whenDone(end, (cause, _) -> interruption.complete(cause));
  }

  /**
   * Adds an action to run on failure, before those that were added earlier. It must not block, and
   * must be safe to repeat.
   */
  public void onFailure(Consumer<RdmaException> action) {
    RdmaException cause;
    try (var _ = lock.hold()) {
      cause = failure;
      if (cause == null) {
        undo.add(action);
        return;
      }
    }
    action.accept(cause);
  }

  /** Fails the attempt unless it has ended. Never blocks. */
  public void fail(RdmaException cause) {
    try (var _ = lock.hold()) {
      if (succeeded || failure != null) {
        return;
      }
      failure = cause;
      disarm();
    }
    Shortage.persist(INTERRUPT, this, cause);
    // Nothing else touches the list once there is a failure.
    while (!undo.isEmpty()) {
      Shortage.persist(UNDO, undo.removeLast(), cause);
    }
  }

  /** Ends the attempt, and returns false if it had failed. */
  boolean succeed() {
    try (var _ = lock.hold()) {
      if (failure == null) {
        succeeded = true;
        undo.clear();
        disarm();
      }
      return succeeded;
    }
  }

  private void disarm() {
    if (timer != null) {
      timer.cancel();
      timer = null;
    }
  }
}
