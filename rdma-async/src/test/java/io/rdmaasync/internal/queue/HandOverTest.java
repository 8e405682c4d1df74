package io.rdmaasync.internal.queue;

import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.AtomicReference;
import org.jetbrains.lincheck.Lincheck;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** The hand-over between waiters and the poller, in the interleavings that Lincheck finds. */
@Tag("interleavings")
class HandOverTest {
  private static final int INTERLEAVINGS = 300;

  @Test
  void oneThreadPollsAtATimeAndARequestAlwaysWakesThePollerOnce() {
    Lincheck.runConcurrentTest(
        INTERLEAVINGS,
        () -> {
          var lock = new PollingLock();
          var inside = new AtomicInteger();
          var overlaps = new AtomicInteger();
          var wakeUps = new AtomicInteger();
          Runnable poll =
              () -> {
                overlaps.addAndGet(inside.getAndIncrement());
                inside.decrementAndGet();
              };
          lock.releaseFromPoller();
          together(
              () -> {
                if (lock.tryAcquireForWaiter()) {
                  poll.run();
                  wakeUps.addAndGet(lock.releaseFromWaiter() ? 1 : 0);
                }
              },
              () -> {
                if (lock.tryAcquireForWaiter()) {
                  poll.run();
                  lock.passToPoller();
                  wakeUps.incrementAndGet();
                }
              },
              () -> {
                wakeUps.addAndGet(lock.requestForPoller() ? 1 : 0);
                if (lock.isHeldByPoller()) {
                  poll.run();
                }
              });
          check(overlaps.get() == 0 && wakeUps.get() == 1 && lock.isHeldByPoller());
        });
  }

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

  /** AssertJ would give the model checker far more code to go through. */
  private static void check(boolean condition) {
    if (!condition) {
      throw new AssertionError("this interleaving breaks the rule");
    }
  }

  /** Waits with a latch, since Lincheck fails on the {@code Thread.join} of JDK 25. */
  private static void together(Runnable... tasks) {
    var done = new CountDownLatch(tasks.length);
    for (Runnable task : tasks) {
      new Thread(
              () -> {
                task.run();
                done.countDown();
              })
          .start();
    }
    try {
      done.await();
    } catch (InterruptedException e) {
      throw new AssertionError(e);
    }
  }

  private static final class Result extends PolledFuture<String> {
    static final String VALUE = "the device's";

    @Override
    protected WaitPolicy waitPolicy() {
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
