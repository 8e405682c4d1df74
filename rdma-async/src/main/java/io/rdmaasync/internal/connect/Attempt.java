package io.rdmaasync.internal.connect;

import io.rdmaasync.RdmaException;
import io.rdmaasync.RdmaException.Kind;
import io.rdmaasync.internal.base.LibraryThreads;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.concurrent.CompletionStage;
import java.util.concurrent.Future;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * One try at making a connection. It succeeds or fails once, and fails by its deadline even if its
 * thread is stuck in a name look-up or in the user's code.
 */
public final class Attempt {
  private final CompletableFuture<RdmaException> interruption = new CompletableFuture<>();
  private final List<Consumer<RdmaException>> undo = new ArrayList<>();
  private final long deadlineNanos;
  private volatile String step = "starting";
  private @Nullable Future<?> timer;
  private @Nullable RdmaException failure;
  private boolean succeeded;

  private Attempt(Duration timeout) {
    deadlineNanos = System.nanoTime() + timeout.toNanos();
  }

  static Attempt within(Duration timeout) {
    var attempt = new Attempt(timeout);
    synchronized (attempt) {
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

  /** Runs the handshake on a virtual thread. Whatever it throws fails the attempt. */
  public void run(Runnable handshake) {
    LibraryThreads.virtual()
        .execute(
            () -> {
              try {
                handshake.run();
              } catch (RdmaException e) {
                fail(e);
              } catch (RuntimeException | Error e) {
                fail(new RdmaException(Kind.REJECTED, ErrorText.of(e), e));
              }
            });
  }

  /**
   * Names what happens next, such as "waiting for the reply", for the message of a time-out.
   *
   * @throws RdmaException if the attempt has failed
   */
  public synchronized void step(String step) {
    if (failure != null) {
      throw failure;
    }
    this.step = step;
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
    var _ =
        stage.whenComplete(
            (value, error) -> {
              if (error == null) {
                outcome.complete(value);
              } else {
                outcome.completeExceptionally(error);
              }
            });
    var _ = interruption.thenAccept(outcome::completeExceptionally);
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
   * Makes a native call that may take seconds, and so would pin a carrier thread. No interruption
   * ends the wait.
   */
  public void awaitSlowCall(String step, Runnable call) {
    step(step);
    Runnable unlessFailed =
        () -> {
          step(step);
          call.run();
        };
    join(CompletableFuture.runAsync(unlessFailed, LibraryThreads.slow()));
  }

  /**
   * Ends every wait for what has not happened by then, once {@code end} yields. Unlike {@link
   * #fail}, it lets the handshake use what the peer sent before it went.
   */
  public void interruptOn(CompletionStage<RdmaException> end) {
    var _ = end.thenAccept(interruption::complete);
  }

  /** Adds a step, which must not block, to run on failure. The last one added runs first. */
  public void onFailure(Consumer<RdmaException> action) {
    RdmaException cause;
    synchronized (this) {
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
    List<Consumer<RdmaException>> actions;
    synchronized (this) {
      if (succeeded || failure != null) {
        return;
      }
      failure = cause;
      actions = List.copyOf(undo);
      disarm();
    }
    interruption.complete(cause);
    actions.reversed().forEach(action -> action.accept(cause));
  }

  /** Ends the attempt, and returns false if it had failed. */
  synchronized boolean succeed() {
    succeeded = failure == null;
    disarm();
    return succeeded;
  }

  private void disarm() {
    undo.clear();
    if (timer != null) {
      timer.cancel(false);
      timer = null;
    }
  }
}
