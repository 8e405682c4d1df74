package io.rdmaasync.shortage;

import java.io.File;
import java.io.FileInputStream;
import java.io.FileNotFoundException;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.locks.LockSupport;

/** Uses something up. It is only for a {@link SmallJvm}. */
public final class Hog {
  private static final File ANY_FILE = new File(System.getProperty("java.home"), "lib/modules");
  private static final int WAITS_FOR_SPINNERS = 50;

  @SuppressWarnings("unused") // it is there to be reachable
  private static volatile Object[] ballast;

  private static volatile boolean heapIsFull;
  private static volatile Runnable lateSpinner;

  private Hog() {}

  /** Fills the heap, keeps it full for so long by taking whatever turns up, and then lets go. */
  public static void fillHeap(long millis) {
    try {
      takeAllHeap();
      heapIsFull = true;
      for (long start = System.nanoTime(); System.nanoTime() - start < millis * 1_000_000; ) {
        takeAllHeap();
      }
    } finally {
      heapIsFull = false;
      ballast = null;
    }
  }

  private static void takeAllHeap() {
    for (int size = 1 << 16; size > 0; ) {
      try {
        ballast = new Object[] {ballast, new byte[size]};
      } catch (OutOfMemoryError e) {
        size /= 64;
      }
    }
  }

  /** Waits, without using heap, until {@link #fillHeap} has filled it. */
  static void awaitFullHeap() {
    while (!heapIsFull) {
      LockSupport.parkNanos(1_000_000);
    }
  }

  /** Takes all descriptors but so many, and returns what gives them back. */
  public static Runnable takeDescriptors(int left) {
    var files = new ArrayList<FileInputStream>();
    Runnable giveBack = () -> close(files);
    try {
      while (files.size() <= SmallJvm.DESCRIPTORS) {
        files.add(new FileInputStream(ANY_FILE));
      }
      throw new AssertionError("this JVM has no small limit on open files");
    } catch (FileNotFoundException e) {
      close(files.subList(0, Math.min(left, files.size())));
    }
    return giveBack;
  }

  private static void close(List<FileInputStream> files) {
    try {
      for (FileInputStream file : files) {
        file.close();
      }
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  static void spinForEver() {
    while (true) {
      Thread.onSpinWait();
    }
  }

  /** Holds every carrier with a spinning virtual thread, and returns what ends those. */
  static Runnable takeCarriers() {
    var stop = new AtomicBoolean();
    var spinning = new AtomicInteger();
    int carriers =
        Integer.getInteger(
            "jdk.virtualThreadScheduler.parallelism", Runtime.getRuntime().availableProcessors());
    Runnable spinner =
        () -> {
          spinning.incrementAndGet();
          while (!stop.get()) {
            Thread.onSpinWait();
          }
        };
    for (int i = 0; i < 2 * carriers; i++) {
      Thread.startVirtualThread(spinner);
    }
    for (int waits = 0; spinning.get() < carriers; waits++) {
      lateSpinner = waits < WAITS_FOR_SPINNERS ? null : spinner;
      LockSupport.parkNanos(1_000_000);
    }
    lateSpinner = null;
    return () -> stop.set(true);
  }

  /**
   * Has this virtual thread spin in place of one that has got no carrier. The JDK serves one of its
   * queues for as long as that has tasks, so on a slow machine short waits keep new threads out.
   */
  static void helpToTakeCarriers() {
    Runnable spinner = lateSpinner;
    if (spinner != null) {
      spinner.run();
    }
  }
}
