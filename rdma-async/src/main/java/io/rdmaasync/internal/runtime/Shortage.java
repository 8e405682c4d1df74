package io.rdmaasync.internal.runtime;

import io.rdmaasync.RdmaException;
import io.rdmaasync.RdmaException.Kind;
import java.lang.ref.SoftReference;
import java.util.concurrent.RejectedExecutionException;
import java.util.concurrent.locks.LockSupport;
import java.util.function.BiConsumer;
import org.jspecify.annotations.Nullable;

/**
 * Lets the library keep working after the heap has been full for a while.
 *
 * <ol>
 *   <li>It keeps a small array behind a soft reference. The JVM clears that before it throws {@link
 *       OutOfMemoryError} in any thread, so {@link #hasHeap} is cheap and seldom wrong.
 *   <li>A job of many steps asks first. It waits ({@link #awaitHeap}) or fails ({@link
 *       #requireHeap}) before it has changed anything.
 *   <li>A step of the data path that runs out of heap all the same ends its connection, for the
 *       reason that {@link #explain} gives. It is never run again.
 *   <li>Teardown must not be lost. It is written so that it can be repeated, and is run by {@link
 *       #persist} or in {@link Steps}.
 *   <li>A thread's outermost loop catches whatever is left, and passes it to a {@link Recovery}.
 * </ol>
 *
 * <p>No method here needs heap in order to wait.
 */
@SuppressWarnings({"UnnecessaryLambda", "StaticAssignmentOfThrowable"}) // constants need no heap
public final class Shortage {
  /** This is enough for any one job, and too little to matter to an application. */
  private static final int RESERVE_BYTES = 128 << 10;

  /** A try begins only when there is room, so a step that fails this often will never fit. */
  private static final int MAX_TRIES = 40;

  private static final long PAUSE_NANOS = 50_000_000;
  private static final long SPINNING_PAUSE_NANOS = 5_000_000;

  private static final String NO_HEAP =
      "the JVM's heap is full; hold less, or raise -Xmx, and try again";

  // These are constants because even a lambda that captures nothing needs heap when it is first
  // reached.
  private static final BiConsumer<Runnable, Boolean> RUN = (step, _) -> step.run();
  private static final RdmaException LAST_RESORT = new RdmaException(Kind.RESOURCES, NO_HEAP);

  /** The JVM clears this before it throws {@link OutOfMemoryError} in any thread. */
  private static volatile SoftReference<byte[]> reserve = new SoftReference<>(null);

  static {
    // The first use of each class below calls the class loader, which needs heap.
    LockSupport.parkNanos(0);
    spin(0);
    var _ = Thread.currentThread();
    isOutOfMemory(new InternalError(new OutOfMemoryError()));
    hasHeap();
    // The JDK names this class in a catch clause as it reschedules a virtual thread. If it has to
    // load the class there while the heap is full, that thread never runs again.
    var _ = RejectedExecutionException.class;
  }

  private Shortage() {}

  /** Returns whether the heap has room. Unless it has run out lately, this costs two reads. */
  public static boolean hasHeap() {
    return !reserve.refersTo(null) || renewReserve();
  }

  private static boolean renewReserve() {
    try {
      reserve = new SoftReference<>(new byte[RESERVE_BYTES]);
      return true;
    } catch (OutOfMemoryError e) {
      return false;
    }
  }

  /** Waits until the heap has room. To peers that looks like a long garbage collection. */
  public static void awaitHeap() {
    while (!hasHeap()) {
      pause();
    }
  }

  /**
   * Lets other threads run for a moment. A virtual thread spins and yields instead of parking: if
   * the JDK finds no heap for the timer of a timed park, that thread never runs again.
   */
  @SuppressWarnings("ThreadPriorityCheck") // the threads that can free heap may need this carrier
  static void pause() {
    if (!Thread.currentThread().isVirtual()) {
      LockSupport.parkNanos(PAUSE_NANOS);
      return;
    }
    spin(SPINNING_PAUSE_NANOS);
    try {
      Thread.yield();
    } catch (OutOfMemoryError e) {
      // It had no room for its stack, and keeps its carrier.
    }
  }

  private static void spin(long nanos) {
    for (long start = System.nanoTime(); System.nanoTime() - start < nanos; ) {
      Thread.onSpinWait();
    }
  }

  /** Throws as {@code RESOURCES} unless the heap has room. */
  public static void requireHeap() {
    if (!hasHeap()) {
      try {
        throw new RdmaException(Kind.RESOURCES, NO_HEAP);
      } catch (OutOfMemoryError e) {
        throw LAST_RESORT;
      }
    }
  }

  /**
   * Runs a step of teardown, which is safe to repeat, again and again while it runs out of memory.
   */
  public static void persist(Runnable step) {
    persist(RUN, step, true);
  }

  /**
   * Does {@link #persist(Runnable)} without the lambda that would capture the arguments, and so
   * need heap.
   */
  public static <A extends @Nullable Object, B extends @Nullable Object> void persist(
      BiConsumer<A, B> step, A first, B second) {
    for (int tries = 1; ; tries++) {
      try {
        step.accept(first, second);
        return;
      } catch (Error e) {
        recoverFrom(e, tries);
      }
    }
  }

  /** Does {@link #recoverFrom(Error)}, but throws the error once a step has had enough tries. */
  public static void recoverFrom(Error error, int tries) {
    if (tries == MAX_TRIES) {
      throw error;
    }
    recoverFrom(error);
  }

  /** Waits until the next try has a chance, or throws the error if it is not for lack of memory. */
  public static void recoverFrom(Error error) {
    if (!isOutOfMemory(error)) {
      throw error;
    }
    pause();
    awaitHeap();
  }

  /**
   * Returns whether the error is for lack of memory. The JDK wraps one that occurs while a lambda
   * is being linked.
   */
  public static boolean isOutOfMemory(Throwable error) {
    return error instanceof OutOfMemoryError
        || (error instanceof Error && error.getCause() instanceof OutOfMemoryError);
  }

  /**
   * Returns the cause with which a connection ends, for whatever was thrown in its work. For lack
   * of memory that is {@code RESOURCES}, with the JVM's word on which memory ran out. It waits for
   * heap if it must, so a {@code catch} block can rely on it.
   */
  public static RdmaException explain(Throwable error) {
    while (true) {
      try {
        return error instanceof RdmaException known ? known : describe(error);
      } catch (Error e) {
        recoverFrom(e);
      }
    }
  }

  private static RdmaException describe(Throwable error) {
    if (!isOutOfMemory(error)) {
      return new RdmaException(
          Kind.BROKEN, "the connection's work threw " + error.getClass().getName(), error);
    }
    Throwable cause = error.getCause() instanceof OutOfMemoryError inner ? inner : error;
    return new RdmaException(
        Kind.RESOURCES,
        "the JVM ran out of memory ("
            + cause.getMessage()
            + "); hold less, or raise that limit, and try again",
        cause);
  }
}
