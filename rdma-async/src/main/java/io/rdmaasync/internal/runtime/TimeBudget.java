package io.rdmaasync.internal.runtime;

/**
 * Decides whether a gamble such as a spin is worth trying, from the time that earlier ones saved
 * and wasted. It is the library's one way to back off.
 *
 * <p>It keeps a balance in nanoseconds. A try that pays adds what it saved, one that does not takes
 * away what it cost, and a try is allowed while the balance is not negative. Time that passes adds
 * a 64th of itself. So a gamble that never pays is still tried now and then, and wastes about 1.5%
 * of the time. The balance has a ceiling, so that a good past excuses only a few bad tries.
 *
 * <p>It has no lock. If threads race, the balance only comes out a little higher or lower. Every
 * {@code now} is a reading of {@link System#nanoTime}.
 */
public final class TimeBudget {
  private static final int NANOS_TO_EARN_ONE = 64;

  private final long ceiling;

  /** The time at which the balance is, or was, zero. */
  private long evenAt;

  /** Starts with a full balance of so many nanoseconds. */
  public TimeBudget(long ceilingNanos, long now) {
    ceiling = ceilingNanos * NANOS_TO_EARN_ONE;
    evenAt = now - ceiling;
  }

  public boolean allows(long now) {
    return now - evenAt >= 0;
  }

  public void saved(long nanos, long now) {
    // A full balance is only read, so that threads which share it do not share a written line.
    if (now - evenAt < ceiling) {
      evenAt -= nanos * NANOS_TO_EARN_ONE;
    }
  }

  /** A cost counts only up to the ceiling, so that one long pause of the process is soon over. */
  public void wasted(long nanos, long now) {
    long balance = Math.clamp(now - evenAt, 0, ceiling);
    evenAt = now - balance + Math.min(nanos * NANOS_TO_EARN_ONE, ceiling);
  }
}
