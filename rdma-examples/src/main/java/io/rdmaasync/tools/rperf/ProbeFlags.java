package io.rdmaasync.tools.rperf;

import io.rdmaasync.tools.cli.Counts;
import io.rdmaasync.tools.cli.Durations;
import io.rdmaasync.tools.cli.FlagGroup;
import io.rdmaasync.tools.cli.Sizes;
import io.rdmaasync.tools.cli.Usage;
import io.rdmaasync.tools.peer.PathFlags;
import java.nio.file.Path;
import java.time.Duration;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Option;

/** The flags that only a probe takes. Each overrides the file's key for the same thing. */
final class ProbeFlags extends PathFlags {
  @Option(
      names = "--size",
      paramLabel = "BYTES",
      converter = Sizes.class,
      description = "Send messages of this size (test.msg_size in the file). Default: 64.")
  @Nullable Long size;

  @Option(
      names = "--count",
      paramLabel = "N",
      converter = Counts.class,
      description = "Stop after this many samples (test.iterations).")
  @Nullable Long count;

  @Option(
      names = "--duration",
      paramLabel = "SECONDS",
      description =
          "Stop after this long (test.duration). Default, with neither limit: 5,000,000 samples or 15 s.")
  @Nullable Duration duration;

  @FlagGroup(FlagGroup.Kind.OUTPUT)
  @Option(
      names = "--samples-file",
      paramLabel = "FILE",
      description =
          "Write the samples to this CSV file (output.filename). Default: tx_times.csv or, if that exists, tx_times.2.csv and so on.")
  @Nullable Path samples;

  @Option(
      names = "--background",
      paramLabel = "N",
      description = "Load the network meanwhile, with N more queue pairs that send to the agent.")
  int background;

  @Option(
      names = "--background-size",
      paramLabel = "BYTES",
      converter = Sizes.class,
      description = "Send background messages of this size. Default: 64k.")
  long backgroundSize = 64 << 10;

  @FlagGroup(FlagGroup.Kind.OUTPUT)
  @Option(
      names = "--max-p99",
      paramLabel = "MICROSECONDS",
      converter = Durations.Microseconds.class,
      description =
          "Exit with 3 if the 99th percentile is above this. A unit may follow: 800ns, 2ms.")
  @Nullable Duration maxP99;

  void check() {
    path();
    if (size != null) {
      Usage.range("--size", size, 0, ProbeHello.MAX_MESSAGE_BYTES);
    }
    Usage.require(count == null || count > 0, "--count must be 1 or more");
    Usage.require(duration == null || duration.isPositive(), "--duration must be above 0");
    Usage.range("--background", background, 0, 256);
    Usage.range("--background-size", backgroundSize, 1, ProbeHello.MAX_MESSAGE_BYTES);
    Usage.require(
        background > 0 || !given().has("--background-size"),
        "--background-size needs --background N");
  }
}
