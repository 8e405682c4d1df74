package io.rdmaasync.testing;

import java.util.concurrent.CountDownLatch;

/** What tests need inside Lincheck's model checker. */
public final class Interleavings {
  private Interleavings() {}

  /** AssertJ would give the model checker far more code to go through. */
  public static void check(boolean condition) {
    if (!condition) {
      throw new AssertionError("this interleaving breaks the rule");
    }
  }

  /** Waits with a latch, since Lincheck fails on the {@code Thread.join} of JDK 25. */
  public static void together(Runnable... tasks) {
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
}
