package io.rdmaasync.internal.runtime;

import java.lang.invoke.MethodHandles;
import java.lang.invoke.VarHandle;

/** An atomic {@code long} on a cache line of its own, so that writing it slows no other field. */
public abstract class PaddedLong extends LeadingPadding {
  private static final VarHandle VALUE =
      VarHandles.find(MethodHandles.lookup(), "value", long.class);

  private volatile long value;

  private PaddedLong() {}

  public static PaddedLong create() {
    return new TrailingPadding();
  }

  public final long get() {
    return value;
  }

  public final void set(long newValue) {
    value = newValue;
  }

  /** Stores without the full fence of {@link #set}: a later read may come before it. */
  public final void setRelease(long newValue) {
    VALUE.setRelease(this, newValue);
  }

  public final long addAndGet(long amount) {
    return (long) VALUE.getAndAdd(this, amount) + amount;
  }

  public final long getAndSet(long newValue) {
    return (long) VALUE.getAndSet(this, newValue);
  }

  public final boolean compareAndSet(long expected, long newValue) {
    return VALUE.compareAndSet(this, expected, newValue);
  }

  @SuppressWarnings("unused")
  private static final class TrailingPadding extends PaddedLong {
    private long q0, q1, q2, q3, q4, q5, q6;
  }
}
