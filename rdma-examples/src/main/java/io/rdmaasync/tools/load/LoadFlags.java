package io.rdmaasync.tools.load;

import io.rdmaasync.QueuePairOptions;
import io.rdmaasync.tools.cli.Console;
import io.rdmaasync.tools.cli.Sizes;
import io.rdmaasync.tools.cli.Usage;
import io.rdmaasync.tools.measure.Machine;
import io.rdmaasync.tools.peer.PathFlags;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Option;

/** The settings of {@code load} that may be given on either host. */
final class LoadFlags extends PathFlags {
  static final long MIN_SIZE = 64;

  private static final long DEFAULT_SIZE = 256 << 20;
  private static final long MAX_SIZE = 1L << 31;

  /** A path that is slower than this, in bytes a second, is taken to be dead. */
  private static final long SLOWEST = 1 << 20;

  @Option(
      names = "--size",
      paramLabel = "BYTES",
      converter = Sizes.class,
      description =
          "Write this many bytes at a time. Default: 256MiB, or less if the port or the memory needs it.")
  private @Nullable Long size;

  @Option(
      names = "--duration",
      paramLabel = "SECONDS",
      description = "Stop after this long. Default: at Ctrl-C.")
  private @Nullable Duration duration;

  @Option(
      names = "--check-at-end",
      description =
          "Check only the last two writes, for a link that is faster than the CPU can check.")
  private boolean checkAtEnd;

  void check() {
    path();
    if (size != null) {
      Usage.range("--size", size, MIN_SIZE, MAX_SIZE);
    }
    Usage.require(duration == null || duration.isPositive(), "--duration must be above 0");
  }

  Optional<Duration> duration() {
    return Optional.ofNullable(duration);
  }

  boolean checkAtEnd() {
    return checkAtEnd;
  }

  /**
   * Returns the size of a write that these ports allow, and for which so many regions fit in
   * memory.
   */
  long size(List<LoadPort> ports, int regions, Console console) {
    long most = MAX_SIZE;
    for (LoadPort port : ports) {
      var limits = port.info().limits();
      most =
          Math.min(
              most, Math.min(limits.messageBytes(), limits.regionBytes() / WriteSchedule.BUFFERS));
      Usage.require(
          size == null || size <= most,
          "--size is above the largest message of %s, which is %s"
              .formatted(port, Sizes.exact(most)));
    }
    int buffers = regions * WriteSchedule.BUFFERS;
    if (size != null) {
      Machine.requireMemory((double) size * buffers, "lower --size");
      return size;
    }
    // Half of what is free leaves room for the other end, should it be on this host too.
    long share = Long.highestOneBit(Math.max(MIN_SIZE, Machine.availableBytes() / 2 / buffers));
    long fitting = Math.min(DEFAULT_SIZE, Math.min(most, share));
    if (fitting < DEFAULT_SIZE) {
      console.note(
          "Writing %s at a time, to fit %s"
              .formatted(Sizes.exact(fitting), most < share ? "the port" : "the free memory"));
    }
    return fitting;
  }

  /** Returns how long the writes in flight may take. */
  static Duration stallTimeout(long size) {
    return Duration.ofSeconds(20 + 2 * WriteSchedule.BUFFERS * size / SLOWEST);
  }

  QueuePairOptions queuePair(long size) {
    return path().withSendDepth(16).withReceiveDepth(16).withStallTimeout(stallTimeout(size));
  }
}
