package io.rdmaasync.tools.rperf;

import io.rdmaasync.tools.cli.StopSignal;
import java.util.concurrent.locks.LockSupport;

/** The rate limit: lets a burst of messages go, then waits until their time has passed. */
final class RateLimiter {
  private static final long MAX_PARK_NANOS = 50_000_000;

  /** A nap may overshoot by this much, so the last of a wait is spun. */
  private static final long SPIN_NANOS = 100_000;

  private final double nanosPerMessage;
  private final long burst;
  private final StopSignal stop;
  private long burstStart = System.nanoTime();
  private long sent;

  RateLimiter(ProbeSettings settings, StopSignal stop) {
    nanosPerMessage =
        settings.bitsPerSecond() == 0
            ? 0
            : (double) settings.messageBytes() * 8e9 / (double) settings.bitsPerSecond();
    burst = settings.burst();
    this.stop = stop;
  }

  /** Counts messages that have gone, and after a burst waits, but no longer than this. */
  void sent(int messages, long maxNanos) {
    sent += messages;
    if (nanosPerMessage == 0 || sent < burst) {
      return;
    }
    long now = System.nanoTime();
    long pause = Math.min(maxNanos, (long) ((double) sent * nanosPerMessage) - (now - burstStart));
    for (long left = pause; left > 0 && !stop.requested(); left = now + pause - System.nanoTime()) {
      if (left > SPIN_NANOS) {
        LockSupport.parkNanos(Math.min(left - SPIN_NANOS, MAX_PARK_NANOS));
      } else {
        Thread.onSpinWait();
      }
    }
    // Time that was lost is not made up for, as that would make a longer burst.
    burstStart = now + Math.max(0, pause);
    sent = 0;
  }
}
