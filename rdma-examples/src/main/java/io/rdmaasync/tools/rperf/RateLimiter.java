package io.rdmaasync.tools.rperf;

import io.rdmaasync.tools.cli.StopSignal;
import java.util.concurrent.locks.LockSupport;

/** Limits the rate of sends. After each burst it waits until the average is down to the limit. */
final class RateLimiter {
  private static final long MAX_PARK_NANOS = 50_000_000;

  /** Parking may overshoot by this much, so the end of a wait is spent spinning. */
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

  /** Counts sent messages. After a burst it waits, for at most {@code maxNanos}. */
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
