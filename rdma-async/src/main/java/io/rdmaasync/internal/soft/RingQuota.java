package io.rdmaasync.internal.soft;

import io.rdmaasync.internal.runtime.Descriptors;
import java.io.IOException;
import java.util.concurrent.atomic.AtomicInteger;

/** Limits how many links a process has in shared memory. The others use TCP. */
final class RingQuota {
  /**
   * A link takes two mappings. Linux gives a process 65,530, and a JVM that finds none left for
   * itself crashes.
   */
  private static final int MAX_LINKS = 8192;

  /**
   * A link also holds a file descriptor, which one on TCP does not. Links get only a small share of
   * them, so that a process can have nearly as many connections as it could on TCP.
   */
  private static final int DESCRIPTORS_FOR_EACH_LINK = 16;

  /** The links of all devices that are in shared memory, or are being set up for it. */
  private static final AtomicInteger LINKS = new AtomicInteger();

  final long mostLinks;

  RingQuota(long mostLinks) {
    this.mostLinks = mostLinks;
  }

  /** Reads the process's limit on open files. */
  static RingQuota ofThisProcess() {
    try {
      return new RingQuota(Math.min(MAX_LINKS, Descriptors.limit() / DESCRIPTORS_FOR_EACH_LINK));
    } catch (IOException e) {
      Sockets.debug("The software device uses TCP and not shared memory", e);
      return new RingQuota(0);
    }
  }

  /** Returns whether a new link is worth trying. A try that fails costs as much as a handshake. */
  boolean hasRoom() {
    return LINKS.get() < mostLinks;
  }

  /** Counts a link until {@link #giveBack}, and returns whether it is within the limit. */
  boolean take() {
    return LINKS.incrementAndGet() <= mostLinks;
  }

  void giveBack() {
    LINKS.decrementAndGet();
  }
}
