package io.rdmaasync.tools.rperf;

import io.rdmaasync.DeviceInfo;
import io.rdmaasync.LocalMemory;
import io.rdmaasync.QueuePair;
import io.rdmaasync.tools.cli.Console;
import io.rdmaasync.tools.cli.TextFormat;
import io.rdmaasync.tools.cli.ToolException;
import io.rdmaasync.tools.measure.CostMeter;
import io.rdmaasync.tools.measure.Rates;
import io.rdmaasync.tools.report.Fields;
import io.rdmaasync.tools.report.Key;
import java.util.List;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * Measures the round trip of the network alone, by RPerf's method. A send completes when the peer's
 * device acknowledges it, so no software at the peer is in its time.
 *
 * <ol>
 *   <li>Time a send on the loopback: a queue pair whose peer is on the same port of this host. That
 *       is the cost of posting, of the local device and of polling.
 *   <li>Time a send on the wire: a queue pair to the agent. That is the same cost, plus the
 *       network's round trip.
 *   <li>Record the difference as one sample. Noise can make it negative. It is kept even then,
 *       because dropping it would bias the percentiles.
 * </ol>
 */
final class Probe {
  private static final long LONGEST_WARM_UP_NANOS = 3_000_000_000L;

  private final ProbeSettings settings;
  private final List<QueuePair> wires;
  private final @Nullable QueuePair loopback;
  private final SendTimer wireTimer;
  private final SendTimer loopbackTimer;
  private final Console console;
  private long sent;

  Probe(
      ProbeSettings settings,
      List<QueuePair> wires,
      @Nullable QueuePair loopback,
      LocalMemory message,
      Console console) {
    this.settings = settings;
    this.wires = wires;
    this.loopback = loopback;
    this.console = console;
    wireTimer = new SendTimer(message, settings.concurrent());
    loopbackTimer = new SendTimer(message, settings.concurrent());
  }

  /** Warms up and measures. The result is handed over even if a stop or an error cuts it short. */
  void run(DeviceInfo device, BackgroundStreams background, Consumer<Fields> results) {
    rounds(
        Math.ceilDiv(settings.samples(), 10),
        Math.min(settings.nanos() / 10, LONGEST_WARM_UP_NANOS),
        null);
    if (console.stop().requested()) {
      throw ToolException.interrupted();
    }
    long warmUp = sent;
    try (var samples = new Samples(settings)) {
      var meter = CostMeter.start(device);
      long backgroundBefore = background.bytesSoFar();
      long start = System.nanoTime();
      try {
        rounds(settings.samples(), settings.nanos(), samples);
      } finally {
        double seconds = (double) (System.nanoTime() - start) / 1e9;
        double backgroundBytes = (double) (background.bytesSoFar() - backgroundBefore);
        Fields cost = meter.read();
        if (sent > 0) {
          results.accept(
              rates(seconds)
                  .put(Key.WARMUP_SAMPLES, warmUp)
                  .put("background_bytes_per_second", backgroundBytes / seconds)
                  .putAll(samples.describe())
                  .putAll(cost));
        }
      }
    }
    if (console.stop().requested()) {
      throw ToolException.interrupted();
    }
  }

  private Fields rates(double seconds) {

    return new Fields()
        .put(Key.MEASURES, "round_trip")
        .put("loopback_subtracted", settings.subtract())
        .put(Key.QPS, wires.size())
        .put("in_flight", settings.concurrent())
        .put(Key.MESSAGE_BYTES, settings.messageBytes())
        .putAll(Rates.of(settings.messageBytes(), sent, seconds));
  }

  private void rounds(long maxMessages, long maxNanos, @Nullable Samples samples) {
    sent = 0;
    var limiter = new RateLimiter(settings, console.stop());
    long start = System.nanoTime();
    try (var progress = console.progress().line()) {
      int turn = 0;
      do {
        int count = (int) Math.min(settings.concurrent(), maxMessages - sent);
        if (loopback != null) {
          loopbackTimer.time(loopback, count);
        }
        wireTimer.time(wires.get(turn), count);
        turn = (turn + 1) % wires.size();
        for (int i = 0; samples != null && i < count; i++) {
          samples.add(wireTimer.nanos(i), loopbackTimer.nanos(i));
        }
        sent += count;
        progress.update(() -> samples == null ? "Warming up" : TextFormat.count(sent, "sample"));
        limiter.sent(count, maxNanos - (System.nanoTime() - start));
      } while (sent < maxMessages
          && System.nanoTime() - start < maxNanos
          && !console.stop().requested());
    }
  }
}
