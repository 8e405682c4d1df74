package io.rdmaasync.tools.latency;

import io.rdmaasync.tools.cli.Durations;
import io.rdmaasync.tools.cli.Sweep;
import io.rdmaasync.tools.cli.Text;
import io.rdmaasync.tools.cli.Usage;
import io.rdmaasync.tools.measure.Limit;
import io.rdmaasync.tools.measure.OperationKind;
import io.rdmaasync.tools.measure.WarmUp;
import io.rdmaasync.tools.peer.PathFlags;
import java.time.Duration;
import java.util.List;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Option;

/** The settings of a latency run, which may be given on either end. */
final class LatencyFlags extends PathFlags {
  /** The fewest samples that have a p99.99. */
  private static final long DEFAULT_COUNT = 10_000;

  private static final Duration DEFAULT_SWEEP_TIME = Duration.ofSeconds(1);

  @Option(
      names = "--size",
      paramLabel = "BYTES",
      converter = Sweep.OfSizes.class,
      description = "The size of a message: 64, 4k, 2MiB. Default: 8, as an atomic always is.")
  private Sweep size = Sweep.of(Long.BYTES);

  @Option(names = "--count", paramLabel = "N", description = "Samples to take. Default: 10000.")
  private @Nullable Long count;

  @Option(
      names = "--duration",
      paramLabel = "SECONDS",
      description = "Run for this long instead of a count. A sweep's default is 1 for each size.")
  private @Nullable Duration duration;

  @Option(names = "--warmup", paramLabel = "SECONDS", description = WarmUp.HELP)
  private @Nullable Duration warmUp;

  @Option(names = "--verify", description = "Check every byte, between the timed spans.")
  private boolean verify;

  @Option(
      names = "--callbacks",
      description =
          "Go on in plain stages on the poller, not in a thread that joins. Not for write_lat.")
  private boolean callbacks;

  void check(OperationKind operation) {
    path();
    size.within("--size", 1, OperationKind.MOST_BYTES);
    Usage.require(
        operation != OperationKind.ATOMIC || size.values().equals(List.of(8L)),
        "--size must be 8 for atomic operations");
    Usage.require(
        !callbacks || operation != OperationKind.WRITE,
        "write_lat spins on its buffer and waits for no future, so leave out --callbacks");
    if (count != null) {
      Usage.range("--count", count, 1, Long.MAX_VALUE);
    }
    Usage.require(count == null || duration == null, "give --count or --duration, not both");
    Usage.require(duration == null || duration.isPositive(), "--duration must be more than 0");
  }

  Sweep sizes() {
    return size;
  }

  boolean verify() {
    return verify;
  }

  boolean callbacks() {
    return callbacks;
  }

  WarmUp warmUp() {
    return new WarmUp(warmUp);
  }

  Limit limit() {
    Duration time = time();
    return time == null
        ? new Limit(samples(), Limit.NO_TIME_LIMIT)
        : new Limit(Long.MAX_VALUE, time);
  }

  /** Says how long the measured pass is. */
  String length() {
    Duration time = time();
    return time == null ? Text.count(samples(), "sample") : Durations.format(time);
  }

  private long samples() {
    return count == null ? DEFAULT_COUNT : count;
  }

  private @Nullable Duration time() {
    return count == null && duration == null && size.several() ? DEFAULT_SWEEP_TIME : duration;
  }
}
