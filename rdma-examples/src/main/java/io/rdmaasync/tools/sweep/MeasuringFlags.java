package io.rdmaasync.tools.sweep;

import io.rdmaasync.QueuePairOptions;
import io.rdmaasync.tools.cli.Counts;
import io.rdmaasync.tools.cli.FlagGroup;
import io.rdmaasync.tools.cli.Sizes;
import io.rdmaasync.tools.cli.SweepValues;
import io.rdmaasync.tools.cli.Usage;
import io.rdmaasync.tools.measure.OperationKind;
import io.rdmaasync.tools.measure.WarmUp;
import io.rdmaasync.tools.peer.PathFlags;
import io.rdmaasync.tools.peer.PlainSocket;
import io.rdmaasync.tools.report.Fields;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Option;

/** The settings that bandwidth and latency runs have in common. They may be given on either end. */
public abstract class MeasuringFlags extends PathFlags {
  /** The most runs in a sweep, which bounds the memory for their results. */
  protected static final int MAX_RUNS = 4096;

  private static final String ALL_SIZES = "2..8MiB";
  private static final Duration DEFAULT_SWEEP_TIME = Duration.ofSeconds(1);
  private static final Duration DEFAULT_INTERVAL = Duration.ofSeconds(5);

  @Option(
      names = {"-s", "--size"},
      paramLabel = "BYTES",
      converter = SweepValues.OfSizes.class,
      description =
          "Move this many bytes in each message: 64, 4k, 2MiB. Default: 2MiB for bandwidth, 8 for latency. An atomic always has 8.")
  private @Nullable SweepValues size;

  @Option(
      names = {"-a", "--all"},
      description = "Sweep all sizes, as --size " + ALL_SIZES + " does.")
  private boolean allSizes;

  @Option(
      names = {"-n", "--count", "--iters"},
      paramLabel = "N",
      converter = Counts.class,
      description =
          "Stop after this many messages of each worker, or latency samples: 5000, 5k, 2M. Default: 8192 messages, or 10000 samples.")
  private @Nullable Long count;

  @Option(
      names = {"-D", "--duration"},
      paramLabel = "SECONDS",
      description =
          "Stop after this long, in place of a count. Default: 1 for each point of a sweep.")
  private @Nullable Duration duration;

  @Option(
      names = "--compare-tcp",
      description =
          "Also measure plain TCP sockets between the same ends, with the same sizes and workers. Only send_bw and send_lat.")
  private boolean compareTcp;

  @Option(
      names = "--run_infinitely",
      description = "Run until Ctrl-C, and give a result every --duration, by default 5 s.")
  private boolean endless;

  @Option(
      names = "--repeat",
      paramLabel = "N",
      description = "Measure each point N times, and give its median and range. Default: 1.")
  private int repeat = 1;

  @Option(
      names = "--warmup",
      paramLabel = "SECONDS",
      description =
          "Warm up for this long; 0 for not at all. Default: 1, and up to 5 while the JIT is compiling.")
  private @Nullable Duration warmUp;

  @Option(
      names = "--verify",
      description =
          "Check every byte, and that no message is lost or doubled. This lowers the bandwidth.")
  private boolean verify;

  @FlagGroup(FlagGroup.Kind.DEVICE)
  @Option(
      names = {"-I", "--inline-size", "--inline_size"},
      paramLabel = "BYTES",
      converter = Sizes.class,
      description =
          "Copy sends and writes of up to this size into the request, so that the device need not fetch them. Default: the library's.")
  private @Nullable Long inlineBytes;

  /** Checks what one end can judge without the other's flags. */
  public void check(OperationKind operation) {
    path();
    Usage.require(!allSizes || size == null, "give -a or --size, not both");
    sizes(Long.BYTES)
        .within(
            "--size",
            1,
            operation == OperationKind.CALL
                ? OperationKind.MAX_CALL_BYTES
                : OperationKind.MAX_BYTES);
    Usage.require(
        operation != OperationKind.ATOMIC || sizes(Long.BYTES).values().equals(List.of(8L)),
        "--size must be 8 for atomic operations" + (allSizes ? ", so leave out -a" : ""));
    Usage.range("--count", count(1), 1, Long.MAX_VALUE);
    Usage.require(count == null || duration == null, "give --count or --duration, not both");
    Usage.require(duration == null || duration.isPositive(), "--duration must be more than 0");
    Usage.range("--repeat", repeat, 1, MAX_RUNS);
    if (compareTcp) {
      Usage.require(
          operation == OperationKind.SEND,
          "--compare-tcp is for send_bw and send_lat, since a socket can only send");
      Usage.require(!endless, "give --compare-tcp or --run_infinitely, not both");
      sizes(1).within("with --compare-tcp, --size", 1, PlainSocket.MAX_BYTES);
    }
    Usage.require(
        !endless || (count == null && repeat == 1 && !isSweep()),
        "--run_infinitely measures one point by time, so leave out --count, --repeat, lists and ranges");
  }

  @Override
  public Fields given() {
    Fields given = super.given().put("--all", null);
    return allSizes ? given.put("--size", ALL_SIZES) : given;
  }

  @Override
  public QueuePairOptions path() {
    return inlineBytes == null
        ? super.path()
        : super.path().withInlineBytes((int) Usage.range("--inline-size", inlineBytes, 0, 4096));
  }

  /** Returns the sizes that were asked for, or else the default. */
  public SweepValues sizes(long byDefault) {
    if (allSizes) {
      return new SweepValues.OfSizes().convert(ALL_SIZES);
    }
    return size != null ? size : SweepValues.of(byDefault);
  }

  /** Returns the count that was asked for, or else the default. */
  public long count(long byDefault) {
    return count != null ? count : byDefault;
  }

  /** Returns whether any setting was written as a list or a range. */
  public boolean isSweep() {
    return sizes(1).several();
  }

  /** Returns how often each point is measured. */
  public int repeat() {
    return repeat;
  }

  /** Returns whether plain sockets are measured too. */
  public boolean comparesTcp() {
    return compareTcp;
  }

  /** Returns whether the run lasts until Ctrl-C. */
  public boolean endless() {
    return endless;
  }

  /** Returns whether the data is checked. */
  public boolean verify() {
    return verify;
  }

  /** Returns the warm-up before each run. */
  public WarmUp warmUp() {
    return new WarmUp(warmUp);
  }

  /** Says how long the measured pass is. */
  public abstract String length();

  /** Returns how long a run lasts, unless a count ends it. */
  protected Optional<Duration> time() {
    if (count == null && duration == null && (endless || isSweep())) {
      return Optional.of(endless ? DEFAULT_INTERVAL : DEFAULT_SWEEP_TIME);
    }
    return Optional.ofNullable(duration);
  }
}
