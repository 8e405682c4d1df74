package io.rdmaasync.internal.frames;

/** Takes just over half of the tails' budget until it is closed, as stalled peers would. */
public final class ScarceTails implements AutoCloseable {
  private static final long TAKEN = StreamTail.TOTAL_BYTES / 2 + 2;

  public ScarceTails() {
    StreamTail.BUDGET.addAndGet(-TAKEN);
  }

  @Override
  public void close() {
    StreamTail.BUDGET.addAndGet(TAKEN);
  }
}
