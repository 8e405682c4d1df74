package io.rdmaasync.stress;

import io.rdmaasync.RdmaException;
import io.rdmaasync.internal.runtime.Shortage;
import io.rdmaasync.shortage.Hog;
import java.io.IOException;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ThreadLocalRandom;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.locks.LockSupport;
import java.util.function.BiConsumer;

/** The times for which a soak's child has a full heap, or no file descriptors. */
final class Spells {
  static final char HEAP = 'h';
  static final char DESCRIPTORS = 'd';

  private static final int MILLIS = 600;

  /** Odd during a spell. */
  private static final AtomicInteger CHANGES = new AtomicInteger();

  // The moment at which the latest spell of each kind began.
  private static volatile int lastHeapSpell = -1;
  private static volatile int lastDescriptorSpell = -1;

  private static final BiConsumer<CompletableFuture<Void>, Throwable> FAIL =
      CompletableFuture::completeExceptionally;

  private static volatile boolean expected;

  private Spells() {}

  /**
   * Has this process work on platform threads. The JDK never resumes a virtual thread that begins a
   * timed wait just as the heap runs out.
   */
  static void expect() {
    expected = true;
  }

  /** Has a spell for each letter of the input, until that ends. */
  static void obey() {
    try {
      for (int letter; (letter = System.in.read()) >= 0; ) {
        int moment = CHANGES.incrementAndGet();
        if (letter == HEAP) {
          lastHeapSpell = moment;
          Hog.fillHeap(MILLIS);
        } else {
          lastDescriptorSpell = moment;
          Runnable giveBack = Hog.takeDescriptors(ThreadLocalRandom.current().nextInt(3));
          Thread.sleep(MILLIS);
          giveBack.run();
        }
        CHANGES.incrementAndGet();
      }
    } catch (IOException | InterruptedException e) {
      throw new AssertionError(e);
    }
  }

  /** Returns the moment, for {@link #overlap}. */
  static int now() {
    return CHANGES.get();
  }

  /** Returns whether there has been a spell since that moment. */
  static boolean overlap(int moment) {
    return moment % 2 == 1 || CHANGES.get() != moment;
  }

  /**
   * Runs a piece of work, and returns false if a spell cut it short. The test's own code needs heap
   * too.
   */
  static boolean survive(Runnable work) {
    int start = now();
    try {
      work.run();
      return true;
    } catch (RuntimeException | Error e) {
      if (caused(e, start)) {
        return false;
      }
      throw e;
    }
  }

  /**
   * Returns whether the failure is a shortage of the very thing that a spell has taken since that
   * moment. It first waits for the spell to end, since looking needs heap.
   */
  static boolean caused(Throwable failure, int moment) {
    awaitEnd();
    for (Throwable cause = failure; cause != null; cause = cause.getCause()) {
      if (cause instanceof OutOfMemoryError) {
        return lastHeapSpell >= moment;
      }
      if (cause instanceof RdmaException e && e.kind() == RdmaException.Kind.RESOURCES) {
        String message = e.getMessage();
        return message.contains("file descriptors")
            ? lastDescriptorSpell >= moment
            : message.matches("(?s).*the JVM('s heap is full| ran out of memory).*")
                && lastHeapSpell >= moment;
      }
    }
    return false;
  }

  /** Runs a task on a thread of its own. Its future finishes even if the heap is full just then. */
  static CompletableFuture<Void> inBackground(Runnable task) {
    var outcome = new CompletableFuture<Void>();
    (expected ? Thread.ofPlatform().daemon() : Thread.ofVirtual())
        .start(
            () -> {
              try {
                task.run();
                outcome.complete(null);
              } catch (RuntimeException | Error e) {
                Shortage.persist(FAIL, outcome, e);
              }
            });
    return outcome;
  }

  static void awaitEnd() {
    while (CHANGES.get() % 2 == 1) {
      LockSupport.parkNanos(10_000_000);
    }
  }
}
