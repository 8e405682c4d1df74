package io.rdmaasync.tools.measure;

import io.rdmaasync.tools.cli.Durations;
import io.rdmaasync.tools.cli.StopSignal;
import io.rdmaasync.tools.cli.TextFormat;
import io.rdmaasync.tools.cli.ToolException;
import java.time.Duration;

/**
 * Fails a run whose count of messages has stopped rising. A stock tool sends no heartbeat, so that
 * is the only sign that it has gone.
 */
public final class StallDetector {
  private final Duration timeout;
  private final StopSignal stop;
  private long seen;
  private long seenNanos = System.nanoTime();

  /** Starts the clock. */
  public StallDetector(Duration timeout, StopSignal stop) {
    this.timeout = timeout;
    this.stop = stop;
  }

  /** Throws after Ctrl-C, or if {@code messages} has not changed for the time-out. */
  public void check(long messages, String likelyCause) {
    if (stop.requested()) {
      throw ToolException.interrupted();
    }
    if (messages != seen) {
      seen = messages;
      seenNanos = System.nanoTime();
    } else if (System.nanoTime() - seenNanos > timeout.toNanos()) {
      throw ToolException.failed(
          "nothing has moved for %s after %s: %s"
              .formatted(
                  Durations.format(timeout), TextFormat.count(messages, "message"), likelyCause));
    }
  }
}
