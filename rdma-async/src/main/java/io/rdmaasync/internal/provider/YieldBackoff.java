package io.rdmaasync.internal.provider;

/**
 * Stops a polling thread from yielding its core for a while after a yield has taken long.
 *
 * <p>Where cores are scarce, the thread that will answer a message is often waiting for the very
 * core that the polling thread spins on, so a yield brings the answer sooner. But the core may go
 * to another program instead, for a whole time slice. The pause after such a yield is a multiple of
 * the time that it took, which bounds the share of time that is lost in this way.
 *
 * <p>Like {@link Backoff}, this is a base class without a lock.
 */
public abstract class YieldBackoff {
  private static final long TOO_LONG_NANOS = 500_000;
  private static final int PAUSE_FACTOR = 16;

  private long resumeAt = System.nanoTime();

  protected YieldBackoff() {}

  /** Returns whether a yield is allowed at this reading of {@link System#nanoTime}. */
  protected final boolean mayYield(long now) {
    return now - resumeAt >= 0;
  }

  /** Notes that a yield which began at {@code start} has just returned. */
  protected final void noteYielded(long start) {
    long took = System.nanoTime() - start;
    if (took > TOO_LONG_NANOS) {
      resumeAt = start + PAUSE_FACTOR * took;
    }
  }
}
