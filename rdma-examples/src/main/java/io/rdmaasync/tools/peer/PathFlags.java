package io.rdmaasync.tools.peer;

import io.rdmaasync.QueuePairOptions;
import io.rdmaasync.tools.cli.Usage;
import java.time.Duration;
import java.util.List;
import picocli.CommandLine.Option;

/** The shared flags that every measurement has: how packets cross the fabric. */
public class PathFlags extends SharedFlags {
  /** A device may retry for ever on a dead path, while TCP still finds the peer alive. */
  private static final Duration STALL_TIMEOUT = Duration.ofMinutes(1);

  /** Slower than any working path, even an emulated one. */
  private static final long MIN_BYTES_PER_SECOND = 4 << 20;

  @Option(
      names = {"-m", "--mtu"},
      paramLabel = "BYTES",
      description = "Cap the path MTU at 256, 512, 1024, 2048 or 4096.")
  private int mtu = 4096;

  @Option(
      names = "--tclass",
      paramLabel = "N",
      description = "The traffic class, 0 to 255: on RoCE v2, DSCP times 4.")
  private int trafficClass;

  @Option(
      names = {"-S", "--sl"},
      paramLabel = "N",
      description = "The service level, 0 to 15.")
  private int serviceLevel;

  /** Returns {@link #path()} with time enough to move this much before anything completes. */
  public QueuePairOptions path(long bytes) {
    return path().withStallTimeout(STALL_TIMEOUT.plusSeconds(bytes / MIN_BYTES_PER_SECOND));
  }

  /** Returns default options but for the path, on which a minute without a completion is fatal. */
  public QueuePairOptions path() {
    Usage.require(
        List.of(256, 512, 1024, 2048, 4096).contains(mtu),
        "--mtu must be 256, 512, 1024, 2048 or 4096, but is " + mtu);
    return QueuePairOptions.defaults()
        .withStallTimeout(STALL_TIMEOUT)
        .withMtu(mtu)
        .withTrafficClass(Usage.range("--tclass", trafficClass, 0, 255))
        .withServiceLevel(Usage.range("--sl", serviceLevel, 0, 15));
  }
}
