package io.rdmaasync.internal.queue;

import static io.rdmaasync.testing.Interleavings.check;
import static io.rdmaasync.testing.Interleavings.together;

import io.rdmaasync.RdmaException;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.AtomicReference;
import org.jetbrains.lincheck.Lincheck;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** How waiters finish futures, in the interleavings that Lincheck finds. */
@Tag("interleavings")
class HandOverTest {
  private static final int INTERLEAVINGS = 300;

  @Test
  void aStageThatIsAddedMeanwhileRunsOnceAndNeverOnTheWaiter() {
    Lincheck.runConcurrentTest(
        INTERLEAVINGS,
        () -> {
          var future = new Result();
          var waiter = new AtomicReference<Thread>();
          var finished = new AtomicBoolean();
          var runs = new AtomicInteger();
          together(
              () -> {
                waiter.set(Thread.currentThread());
                finished.set(future.finishAsWaiter());
              },
              () ->
                  CompletableFuture.allOf(future)
                      .thenRun(
                          () ->
                              runs.addAndGet(
                                  Thread.currentThread().equals(waiter.get()) ? 100 : 1)));
          if (!finished.get()) {
            future.finish(Result.VALUE);
          }
          check(runs.get() == 1);
        });
  }

  @Test
  void aResultAndAUsersCompletionNeverOverwriteEachOther() {
    Lincheck.runConcurrentTest(
        INTERLEAVINGS,
        () -> {
          var future = new Result();
          var userWon = new AtomicBoolean();
          var doneOnReturn = new AtomicBoolean();
          var waiterWon = new AtomicBoolean();
          together(
              () -> waiterWon.set(future.finishAsWaiter()),
              () -> {
                userWon.set(future.complete("the user's"));
                doneOnReturn.set(future.isDone());
              });
          check(doneOnReturn.get() && userWon.get() != waiterWon.get());
          check(future.join().equals(userWon.get() ? "the user's" : Result.VALUE));
        });
  }

  @Test
  void aFailureFromAnotherThreadIsNeverOverwrittenByAWaiter() {
    var error = new RdmaException(RdmaException.Kind.CLOSED, "closed");
    Lincheck.runConcurrentTest(
        INTERLEAVINGS,
        () -> {
          var future = new Result();
          var failedOnReturn = new AtomicBoolean();
          together(
              future::finishAsWaiter,
              () -> {
                future.finish(error);
                failedOnReturn.set(future.isCompletedExceptionally());
              });
          check(future.isDone() && failedOnReturn.get() == future.isCompletedExceptionally());
        });
  }

  private static final class Result extends PolledFuture<String> {
    static final String VALUE = "the device's";

    @Override
    protected QueueLane lane() {
      return null;
    }

    boolean finishAsWaiter() {
      return finishWithoutStages(
          new ResultSetter() {
            @Override
            CompletableFuture<?> target() {
              return Result.this;
            }

            @Override
            Object value() {
              return VALUE;
            }
          });
    }
  }
}
