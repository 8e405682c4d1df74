package io.rdmaasync.internal.runtime;

import java.time.Duration;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.concurrent.CompletionStage;
import java.util.concurrent.Executor;
import java.util.concurrent.ThreadFactory;
import java.util.function.BiConsumer;
import java.util.function.Consumer;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * The library's shared threads. All are daemons, and end when they have been idle a while.
 *
 * <p>Handing a task over takes no lock, so a poller or the holder of a {@link SpinLock} may do it.
 * No task is lost to a full heap: handing it over waits for room, and so does its start. Most tasks
 * are teardown, so one that runs out of heap is run again, except on {@link #virtual}. A step of
 * the data path must not be: it catches what it throws, and ends its connection.
 */
public final class LibraryThreads {

  private static final int RELEASE_THREADS = 4;

  @SuppressWarnings("UnnecessaryLambda") // a constant needs no heap when it is used
  private static final BiConsumer<CompletableFuture<?>, Throwable> FAIL =
      (future, error) ->
          future.completeExceptionally(
              Shortage.isOutOfMemory(error) ? Shortage.explain(error) : error);

  private static final ThreadFactory VIRTUAL_THREADS = DaemonThreads.virtual("rdma-async");
  private static final Executor VIRTUAL = LibraryThreads::startVirtual;
  private static final Executor RELEASE = pool("rdma-release-", RELEASE_THREADS);
  private static final Executor SLOW = pool("rdma-slow-call-", 16);
  private static final Executor PEER_EVENTS = pool("rdma-peer-events-", 1);
  private static final Executor PROMPT = new PromptExecutor();
  private static final Executor HANDSHAKES = new PromptExecutor();

  static {

    // Loads what a full heap will need, while there is room to.
    Task.runGuarded(() -> {});
  }

  private LibraryThreads() {}

  /**
   * Runs each task on a new virtual thread, which may have to wait long for a carrier. The JDK
   * takes a lock to start one, so the holder of a {@link SpinLock} uses {@link #prompt}.
   */
  public static Executor virtual() {
    return VIRTUAL;
  }

  private static void startVirtual(Runnable task) {
    while (true) {
      try {
        VIRTUAL_THREADS.newThread(task).start();
        return;
      } catch (Error e) {
        Shortage.recoverFrom(e);
      }
    }
  }

  /**
   * Finishes users' futures: on a new virtual thread or, if the carriers stay busy, on a platform
   * thread. Their stages may block.
   */
  public static Executor prompt() {
    return PROMPT;
  }

  /** Like {@link #prompt}, but apart from it, since a silent peer makes a handshake wait long. */
  public static Executor handshakes() {
    return HANDSHAKES;
  }

  /** One platform thread that tells the engine what peers have said. A task here never blocks. */
  public static Executor peerEvents() {
    return PEER_EVENTS;
  }

  /** Runs a task that does not block after a delay. */
  public static Alarm schedule(Runnable task, Duration delay) {
    return Alarm.set(task, delay, false);
  }

  /** Runs a task that does not block, again and again with this pause between runs. */
  public static Alarm repeat(Runnable task, Duration pause) {
    return Alarm.set(task, pause, true);
  }

  /**
   * Platform threads that destroy native objects. A task here may wait only for a poller or,
   * briefly, a device.
   */
  public static Executor release() {
    return RELEASE;
  }

  /** Platform threads for native calls that may take seconds, which would pin a carrier. */
  public static Executor slow() {
    return SLOW;
  }

  /**
   * Makes a slow call in the background, unless the future is given up before its turn. If it is
   * given up later, {@code discard} gets the result.
   */
  public static <T> CompletableFuture<T> slowCall(Supplier<T> call, Consumer<T> discard) {
    var future = new RdmaFuture<T>();
    var outcome = new CompletableFuture<T>();
    whenDone(
        outcome,
        (value, error) ->
            PROMPT.execute(
                () -> {
                  if (error != null) {
                    future.completeExceptionally(error);
                  } else if (!Handover.give(future, value)) {
                    discard.accept(value);
                  }
                }));
    SLOW.execute(
        () -> {
          if (!future.isDone()) {
            callInto(outcome, call);
          }
        });
    return future;
  }

  /**
   * Like {@link CompletableFuture#supplyAsync}, whose future never finishes if there is no heap for
   * its failure.
   */
  public static <T extends @Nullable Object> CompletableFuture<T> supply(
      Supplier<T> call, Executor executor) {
    var outcome = new CompletableFuture<T>();
    executor.execute(() -> callInto(outcome, call));
    return outcome;
  }

  private static <T extends @Nullable Object> void callInto(
      CompletableFuture<T> outcome, Supplier<T> call) {
    try {
      Handover.give(outcome, call.get());
    } catch (RuntimeException | Error e) {
      Shortage.persist(FAIL, outcome, e);
    }
  }

  /** Runs an action of the library's own, which neither blocks nor throws, when a future ends. */
  @SuppressWarnings("FutureReturnValueIgnored") // the action sees the outcome
  public static <T> void whenDone(
      CompletionStage<T> future, BiConsumer<? super T, @Nullable Throwable> action) {
    future.whenComplete((value, error) -> Shortage.persist(action, value, error));
  }

  /** Gives the target the source's outcome, when there is one. */
  public static <T extends @Nullable Object> void forward(
      CompletionStage<T> source, CompletableFuture<T> target) {
    whenDone(
        source,
        (value, error) -> {
          if (error == null) {
            target.complete(value);
          } else {
            target.completeExceptionally(unwrap(error));
          }
        });
  }

  /** Returns the cause inside the wrapper that dependent stages add. */
  public static Throwable unwrap(Throwable error) {
    Throwable cause = error.getCause();
    return error instanceof CompletionException && cause != null ? cause : error;
  }

  /** Returns a pool of platform threads that has none while it is idle. */
  public static Executor pool(String name, int threads) {
    Consumer<Task> execute = DaemonThreads.pool(name, threads)::execute;
    return task -> Task.handOver(task, execute);
  }
}
