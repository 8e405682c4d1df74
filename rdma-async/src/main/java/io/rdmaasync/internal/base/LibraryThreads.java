package io.rdmaasync.internal.base;

import java.time.Duration;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.concurrent.CompletionStage;
import java.util.concurrent.Executor;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.ScheduledFuture;
import java.util.concurrent.ScheduledThreadPoolExecutor;
import java.util.concurrent.ThreadFactory;
import java.util.concurrent.ThreadPoolExecutor;
import java.util.concurrent.TimeUnit;
import java.util.function.BiConsumer;
import java.util.function.Consumer;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** The library's shared threads. All are daemons, and end when they have been idle a while. */
public final class LibraryThreads {
  private static final int IDLE_SECONDS = 2;
  private static final int RELEASE_THREADS = 4;

  private static final ThreadFactory VIRTUAL_THREADS =
      Thread.ofVirtual().name("rdma-async").factory();
  private static final Executor VIRTUAL = task -> VIRTUAL_THREADS.newThread(task).start();
  private static final Executor RELEASE = pool("rdma-release-", RELEASE_THREADS);
  private static final Executor SLOW = pool("rdma-slow-call-", 16);
  private static final ScheduledThreadPoolExecutor TIMER =
      new ScheduledThreadPoolExecutor(1, daemons("rdma-timer-"));

  static {
    TIMER.setRemoveOnCancelPolicy(true);
    TIMER.setKeepAliveTime(IDLE_SECONDS, TimeUnit.SECONDS);
    TIMER.allowCoreThreadTimeOut(true);
  }

  private LibraryThreads() {}

  /**
   * Runs each task on a new virtual thread. Users' stages run here or on a poller, nowhere else.
   */
  public static Executor virtual() {
    return VIRTUAL;
  }

  /** Runs a task that does not block after a delay. */
  public static ScheduledFuture<?> schedule(Runnable task, Duration delay) {
    return TIMER.schedule(task, TimeUnit.NANOSECONDS.convert(delay), TimeUnit.NANOSECONDS);
  }

  /** Runs a task that does not block, again and again with this pause between runs. */
  public static ScheduledFuture<?> repeat(Runnable task, Duration pause) {
    long nanos = pause.toNanos();
    return TIMER.scheduleWithFixedDelay(task, nanos, nanos, TimeUnit.NANOSECONDS);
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
   * Makes a slow call in the background. If the future has been given up by the time there is a
   * result, {@code discard} gets it.
   */
  public static <T> CompletableFuture<T> slowly(Supplier<T> call, Consumer<T> discard) {
    var future = new RdmaFuture<T>();
    whenDone(
        CompletableFuture.supplyAsync(call, SLOW),
        (value, error) ->
            VIRTUAL.execute(
                () -> {
                  if (error != null) {
                    future.completeExceptionally(unwrap(error));
                  } else if (!future.complete(value)) {
                    discard.accept(value);
                  }
                }));
    return future;
  }

  /** Runs an action of the library's own, which neither blocks nor throws, when a future ends. */
  @SuppressWarnings("FutureReturnValueIgnored") // the action sees the outcome
  public static <T> void whenDone(
      CompletionStage<T> future, BiConsumer<? super T, @Nullable Throwable> action) {
    future.whenComplete(action);
  }

  /** Returns the cause inside the wrapper that dependent stages add. */
  public static Throwable unwrap(Throwable error) {
    Throwable cause = error.getCause();
    return error instanceof CompletionException && cause != null ? cause : error;
  }

  /** Returns a pool of platform threads that has none while it is idle. */
  public static Executor pool(String name, int threads) {
    var pool =
        new ThreadPoolExecutor(
            threads,
            threads,
            IDLE_SECONDS,
            TimeUnit.SECONDS,
            new LinkedBlockingQueue<>(),
            daemons(name));
    pool.allowCoreThreadTimeOut(true);
    return pool;
  }

  private static ThreadFactory daemons(String name) {
    return Thread.ofPlatform()
        .name(name, 1)
        .daemon()
        .inheritInheritableThreadLocals(false)
        .factory();
  }
}
