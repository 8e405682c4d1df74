package io.rdmaasync.internal.base;

import java.util.concurrent.locks.LockSupport;

/** How the library lives through a spell in which the JVM has run short of something. */
public final class Shortage {
  private static final long PAUSE_NANOS = 20_000_000;

  private Shortage() {}

  /** Waits a moment before the next try. It needs no heap. */
  public static void pause() {
    LockSupport.parkNanos(PAUSE_NANOS);
  }
}
