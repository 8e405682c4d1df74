package io.rdmaasync.tools.bandwidth;

import io.rdmaasync.tools.cli.Sizes;
import io.rdmaasync.tools.cli.TextFormat;
import io.rdmaasync.tools.measure.LoopLimit;

/** The progress line of the measured pass. */
final class BandwidthProgress {
  private final Workload load;
  private final int workers;
  private final long startNanos = System.nanoTime();
  private long lastNanos = startNanos;
  private long lastMessages;

  BandwidthProgress(Workload load, int workers) {
    this.load = load;
    this.workers = workers;
  }

  String line(LoopLimit limit, long messages) {
    long now = System.nanoTime();
    double rate = (double) (messages - lastMessages) * 1e9 / (double) (now - lastNanos);
    lastNanos = now;
    lastMessages = messages;
    String time = "measuring, " + TextFormat.decimal((now - startNanos) / 1e9, 1) + " s";
    // The target of writes, reads or atomics is not told of them, so it has no count to show.
    return messages == 0
        ? time
        : "%s, %d%%: %s of %s, now %s/s"
            .formatted(
                time,
                limit.percent((double) messages / workers),
                TextFormat.count(messages, "message"),
                Sizes.exact(load.size()),
                Sizes.rounded(rate * (double) load.size()));
  }
}
