package io.rdmaasync.tools.peer;

import io.rdmaasync.QueuePairOptions;
import io.rdmaasync.tools.cli.FlagGroup;
import io.rdmaasync.tools.cli.Usage;
import java.time.Duration;
import java.util.List;
import picocli.CommandLine.Option;

/** The flags that set how packets cross the network. They may be given on either end. */
@FlagGroup(FlagGroup.Kind.DEVICE)
public class PathFlags extends SharedFlags {
  /**
   * A run fails after this long without a completion. A device may retry for ever on a dead path,
   * even while the peer still answers over TCP.
   */
  private static final Duration STALL_TIMEOUT = Duration.ofMinutes(1);

  /** Every working path is faster than this, even an emulated one. */
  private static final long MIN_BYTES_PER_SECOND = 4 << 20;

  @Option(
      names = {"-m", "--mtu"},
      paramLabel = "BYTES",
      description = "Limit the MTU to 256, 512, 1024, 2048 or 4096. Default: 4096.")
  private int mtu = 4096;

  @Option(
      names = "--tclass",
      paramLabel = "N",
      description = "Send with this traffic class, from 0 to 255. Default: 0.")
  private int trafficClass;

  @Option(
      names = {"-S", "--sl"},
      paramLabel = "N",
      description = "Send with this service level, from 0 to 15. Default: 0.")
  private int serviceLevel;

  /**
   * Returns {@link #path()}, with its stall time-out raised by the time that so many bytes may
   * take.
   */
  public QueuePairOptions path(long bytes) {
    return path().withStallTimeout(STALL_TIMEOUT.plusSeconds(bytes / MIN_BYTES_PER_SECOND));
  }

  /** Returns the options of a queue pair with these flags, and a stall time-out of one minute. */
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
