package io.rdmaasync.internal.monitor;

/**
 * Tells from samples of a count how long it has stood still. The time runs from the first sample
 * that saw the present value, so it is never too long. Its owner's lock guards it.
 */
final class ProgressClock {
  private long count;
  private long since;
  private boolean running;

  /** Takes a sample, and returns the nanoseconds for which progress was due and none came. */
  long sample(boolean due, long count, long now) {
    if (!due || !running || count != this.count) {
      since = now;
    }
    running = due;
    this.count = count;
    return now - since;
  }
}
