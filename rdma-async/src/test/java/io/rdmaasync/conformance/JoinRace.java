package io.rdmaasync.conformance;

import static io.rdmaasync.conformance.Await.await;
import static io.rdmaasync.conformance.Await.inBackground;
import static io.rdmaasync.conformance.Await.inParallel;
import static io.rdmaasync.conformance.Await.until;
import static org.assertj.core.api.Assertions.assertThat;

import io.rdmaasync.Access;
import io.rdmaasync.MemoryRegion;
import io.rdmaasync.RdmaException;
import io.rdmaasync.RemoteMemory;
import io.rdmaasync.conformance.Fabric.Pair;
import java.util.Queue;
import java.util.Random;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.locks.LockSupport;

/**
 * Workers on one queue pair that mostly join, so that they poll, and now and then add stages, time
 * out, cancel, are interrupted, or pause until the poller sleeps.
 */
public final class JoinRace {
  private static final int WORKERS = 4;

  private final Pair pair;
  private final int operations;
  private final MemoryRegion source;
  private final MemoryRegion target;
  private final RemoteMemory remote;
  private final AtomicInteger started = new AtomicInteger();
  private final AtomicInteger stagesDue = new AtomicInteger();
  private final Queue<String> faults = new ConcurrentLinkedQueue<>();

  /** Each worker makes so many operations. */
  public JoinRace(Pair pair, int operations) {
    this.pair = pair;
    this.operations = operations;
    source = pair.client().domain().allocate(8);
    target = pair.server().domain().allocate(8, Access.REMOTE_WRITE);
    remote = target.remote();
  }

  /** Runs to the end, and checks that every stage ran once, where it may. */
  public void run() {
    inParallel(WORKERS, worker -> work(worker, operations));
    check();
    assertThat(pair.client().counters().errors()).isZero();
  }

  /** Runs until the action, which comes amid the work, has failed every worker. */
  public void runUntilClosedBy(Runnable close) {
    var failed = new AtomicInteger();
    var workers =
        inBackground(
            () ->
                inParallel(
                    WORKERS,
                    worker -> {
                      try {
                        work(worker, Integer.MAX_VALUE);
                      } catch (CompletionException e) {
                        assertThat(e).hasCauseInstanceOf(RdmaException.class);
                        failed.incrementAndGet();
                      }
                    }));
    until(
        "the workers are under way",
        () -> started.get() > WORKERS * operations || workers.isDone());
    close.run();
    await(workers);
    assertThat(failed).hasValue(WORKERS);
    check();
  }

  private void check() {
    until("every stage has run once", () -> stagesDue.get() == 0);
    await(source.idle());
    assertThat(faults).isEmpty();
    source.close();
    target.close();
  }

  private void work(int worker, int count) {
    var random = new Random(worker);
    for (int i = 0; i < count; i++) {
      CompletableFuture<Void> write = write();
      switch (random.nextInt(400)) {
        case 0 -> watch(write);
        case 1 -> watch(CompletableFuture.allOf(write));
        case 2 -> cancel(write);
        case 3 -> waitBriefly(write, random.nextInt(5_000));
        case 4 -> joinInterrupted(write);
        case 5 -> LockSupport.parkNanos(random.nextInt(2_000_000));
        case 6, 7, 8, 9 -> {
          write().join();
          assertThat(write).as("an earlier write").isDone();
        }
        default -> (i / 100 % 2 == 0 ? write : watch(write)).join();
      }
    }
  }

  private CompletableFuture<Void> write() {
    started.incrementAndGet();
    return pair.client().write(source, remote);
  }

  /** Adds a stage that notes if it runs on some other user's thread. */
  private CompletableFuture<Void> watch(CompletableFuture<Void> future) {
    Thread owner = Thread.currentThread();
    stagesDue.incrementAndGet();
    return future.whenComplete(
        (_, _) -> {
          Thread thread = Thread.currentThread();
          if (!thread.equals(owner) && !thread.getName().startsWith("rdma-")) {
            faults.add("a stage of " + owner + " ran on " + thread);
          }
          stagesDue.decrementAndGet();
        });
  }

  private void cancel(CompletableFuture<Void> write) {
    boolean cancelled = write.cancel(false);
    write().join();
    assertThat(write.isCancelled()).as("a cancelled future stays so").isEqualTo(cancelled);
  }

  private static void waitBriefly(CompletableFuture<Void> write, int nanos) {
    try {
      write.get(nanos, TimeUnit.NANOSECONDS);
    } catch (TimeoutException | ExecutionException | InterruptedException e) {
      write.join();
    }
  }

  private static void joinInterrupted(CompletableFuture<Void> write) {
    Thread.currentThread().interrupt();
    write.join();
    assertThat(Thread.interrupted()).as("the interrupt is kept").isTrue();
  }
}
