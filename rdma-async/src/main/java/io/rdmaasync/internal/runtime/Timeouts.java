package io.rdmaasync.internal.runtime;

import static java.util.Objects.requireNonNull;

import java.time.Duration;

/** The check that every call with a time-out makes. Zero passes it, and means "do not wait". */
public final class Timeouts {
  private Timeouts() {}

  /** Returns the time-out, unless it is negative. */
  public static Duration checked(Duration timeout) {
    if (requireNonNull(timeout, "timeout").isNegative()) {
      throw new IllegalArgumentException("the time-out must not be negative, but is " + timeout);
    }
    return timeout;
  }
}
