package io.rdmaasync.internal.runtime;

import static java.nio.charset.StandardCharsets.US_ASCII;

import io.rdmaasync.RdmaException;
import io.rdmaasync.RdmaException.Kind;
import java.io.File;
import java.io.FileInputStream;
import java.io.IOException;
import java.nio.file.Path;
import java.util.Scanner;

/** The failures of a process that has run out of file descriptors. */
public final class Descriptors {
  /** A file that every Java runtime has. */
  private static final File ANY_FILE = new File(System.getProperty("java.home"), "lib/modules");

  private Descriptors() {}

  /** Returns this process's limit on open files, which only Linux tells in this way. */
  public static long limit() throws IOException {
    try (var limits = new Scanner(Path.of("/proc/self/limits"), US_ASCII)) {
      limits.findWithinHorizon("Max open files", 0);
      return limits.nextLong();
    }
  }

  /**
   * Returns the failure of a call that only makes or accepts a socket or a selector, and so can
   * fail for no other reason.
   *
   * @param who such as "the acceptor", since a peer may be shown the message
   */
  public static RdmaException ranOut(String who, Exception cause) {
    return new RdmaException(
        Kind.RESOURCES,
        who
            + " ran out of file descriptors ("
            + cause.getMessage()
            + "); close connections, or raise its limit on open files (ulimit -n)",
        cause);
  }

  /**
   * Checks for free descriptors before a part of the library first runs. The JVM opens files and
   * sockets to load and initialise classes, and a class for which that failed can never be used.
   */
  public static final class FirstUse {
    private static final int NEEDED = 32;

    private volatile boolean isPast;

    /** Throws unless enough descriptors are free. After one success it checks no more. */
    public void check() {
      if (!isPast) {
        require(NEEDED, "this process");
        isPast = true;
      }
    }
  }

  /**
   * Throws unless so many descriptors are free. It goes before a call of the JDK that would hide
   * the cause of its failure, or remember the failure.
   */
  public static void require(int count, String who) {
    if (count > 0) {
      try (var _ = new FileInputStream(ANY_FILE)) {
        require(count - 1, who);
      } catch (IOException e) {
        if (ANY_FILE.canRead()) {
          throw ranOut(who, new IOException("it needs a few to spare", e));
        }
      }
    }
  }
}
