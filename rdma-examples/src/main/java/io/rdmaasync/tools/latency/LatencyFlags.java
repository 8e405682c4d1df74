package io.rdmaasync.tools.latency;

import io.rdmaasync.tools.cli.Durations;
import io.rdmaasync.tools.cli.TextFormat;
import io.rdmaasync.tools.cli.Usage;
import io.rdmaasync.tools.measure.LoopLimit;
import io.rdmaasync.tools.measure.OperationKind;
import io.rdmaasync.tools.sweep.MeasuringFlags;
import picocli.CommandLine.Option;

/** The settings of a latency run, which may be given on either end. */
final class LatencyFlags extends MeasuringFlags {
  /** With fewer samples than this there would be no 99.99th percentile. */
  private static final long DEFAULT_COUNT = 10_000;

  @Option(
      names = "--callbacks",
      description =
          "Start each round from a callback on the poller, and not from a thread that calls join(). Not for write_lat.")
  private boolean callbacks;

  @Override
  public void check(OperationKind operation) {
    super.check(operation);
    Usage.require(
        !callbacks || operation != OperationKind.WRITE,
        "write_lat spins on its buffer and waits for no future, so leave out --callbacks");
  }

  boolean callbacks() {
    return callbacks;
  }

  LoopLimit limit() {
    return time()
        .map(time -> new LoopLimit(Long.MAX_VALUE, time))
        .orElseGet(() -> new LoopLimit(count(DEFAULT_COUNT), LoopLimit.NO_TIME_LIMIT));
  }

  @Override
  public String length() {
    return time()
        .map(Durations::format)
        .orElseGet(() -> TextFormat.count(count(DEFAULT_COUNT), "sample"));
  }
}
