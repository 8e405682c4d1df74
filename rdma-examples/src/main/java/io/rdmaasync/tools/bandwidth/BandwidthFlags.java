package io.rdmaasync.tools.bandwidth;

import io.rdmaasync.DeviceInfo;
import io.rdmaasync.QueuePairOptions;
import io.rdmaasync.tools.cli.Durations;
import io.rdmaasync.tools.cli.Sweep;
import io.rdmaasync.tools.cli.Text;
import io.rdmaasync.tools.cli.Usage;
import io.rdmaasync.tools.measure.Limit;
import io.rdmaasync.tools.measure.OperationKind;
import io.rdmaasync.tools.measure.WarmUp;
import io.rdmaasync.tools.peer.PathFlags;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Option;

/** The settings of a bandwidth run, which may be given on either end. */
final class BandwidthFlags extends PathFlags {
  private static final int MOST_WORKERS = 65_536;
  private static final int MOST_IN_FLIGHT = 1 << 19;
  private static final int MOST_POINTS = 4096;
  private static final long DEFAULT_COUNT = 8192;
  private static final Duration DEFAULT_SWEEP_TIME = Duration.ofSeconds(1);

  @Option(
      names = "--size",
      paramLabel = "BYTES",
      converter = Sweep.OfSizes.class,
      description = "The size of a message: 64, 4k, 2MiB. Default: 2MiB; an atomic is always 8.")
  private @Nullable Sweep size;

  @Option(
      names = "--workers",
      paramLabel = "N",
      converter = Sweep.OfCounts.class,
      description = "Virtual threads, each with its own buffer. Default: 4.")
  private Sweep workers = Sweep.of(4);

  @Option(
      names = "--depth",
      paramLabel = "N",
      converter = Sweep.OfCounts.class,
      description = "Operations that each worker keeps in flight. Default: 1.")
  private Sweep depth = Sweep.of(1);

  @Option(
      names = "--qps",
      paramLabel = "N",
      converter = Sweep.OfCounts.class,
      description = "Queue pairs to spread the workers over. Default: 1.")
  private Sweep qps = Sweep.of(1);

  @Option(names = "--count", paramLabel = "N", description = "Messages per worker. Default: 8192.")
  private @Nullable Long count;

  @Option(
      names = "--duration",
      paramLabel = "SECONDS",
      description = "Run for this long instead of a count. A sweep's default is 1 for each point.")
  private @Nullable Duration duration;

  @Option(names = "--warmup", paramLabel = "SECONDS", description = WarmUp.HELP)
  private @Nullable Duration warmUp;

  @Option(
      names = "--verify",
      description = "Check every byte, and that no message is lost or doubled. This takes time.")
  private boolean verify;

  @Option(names = "--bidirectional", description = "Run workers on both ends at once.")
  private boolean bidirectional;

  @Option(
      names = "--queue-depth",
      paramLabel = "N",
      description =
          "The depth of each queue pair; operations beyond it wait in the library's backlog. Default: enough for all in flight, up to 4096.")
  private @Nullable Integer queueDepth;

  @Option(
      names = "--pollers",
      paramLabel = "N",
      description = "Poller threads to spread the queue pairs over. Default: 1.")
  private int pollers = 1;

  /** Checks what one end can judge without the other's flags. */
  void check(OperationKind operation) {
    path();
    sizes(operation).within("--size", 1, OperationKind.MOST_BYTES);
    Usage.require(
        operation != OperationKind.ATOMIC || sizes(operation).values().equals(List.of(8L)),
        "--size must be 8 for atomic operations");
    workers.within("--workers", 1, MOST_WORKERS);
    depth.within("--depth", 1, 65_536);
    qps.within("--qps", 1, 1024);
    Usage.range("--pollers", pollers, 1, 256);
    if (queueDepth != null) {
      Usage.range("--queue-depth", queueDepth, 1, 32_768);
    }
    if (count != null) {
      Usage.range("--count", count, 1, Ledger.MOST_PER_WORKER);
    }
    Usage.require(count == null || duration == null, "give --count or --duration, not both");
    Usage.require(duration == null || duration.isPositive(), "--duration must be more than 0");
  }

  /** Returns the points to measure, without those that would leave a queue pair unused. */
  List<Workload> workloads(OperationKind operation) {
    check(operation);
    Usage.require(
        workers.max() * depth.max() <= MOST_IN_FLIGHT,
        "--workers times --depth must be at most " + MOST_IN_FLIGHT);
    var loads = new ArrayList<Workload>();
    for (long bytes : sizes(operation).values()) {
      for (long w : workers.values()) {
        for (long d : depth.values()) {
          for (long q : qps.values().stream().filter(each -> each <= w).toList()) {
            var load =
                new Workload(operation, bytes, (int) w, (int) d, (int) q, bidirectional, verify);
            Usage.range("--count", count == null ? 1 : count, 1, load.mostPerWorker());
            loads.add(load);
            Usage.require(
                loads.size() <= MOST_POINTS, "a sweep has at most " + MOST_POINTS + " points");
          }
        }
      }
    }
    Usage.require(
        !loads.isEmpty(), "--qps must not be more than --workers (" + workers.max() + ")");
    return loads;
  }

  private Sweep sizes(OperationKind operation) {
    return size != null ? size : Sweep.of(operation == OperationKind.ATOMIC ? Long.BYTES : 2 << 20);
  }

  boolean isSweep() {
    return (size != null && size.several())
        || workers.several()
        || depth.several()
        || qps.several();
  }

  int pollers() {
    return pollers;
  }

  WarmUp warmUp() {
    return new WarmUp(warmUp);
  }

  Limit limit(Workload load) {
    Duration time = time();
    return time == null
        ? new Limit(countPerWorker(), Limit.NO_TIME_LIMIT)
        : new Limit(load.mostPerWorker(), time);
  }

  /** Says how long the measured pass is. */
  String length() {
    Duration time = time();
    return time == null
        ? Text.count(countPerWorker(), "message") + " per worker"
        : Durations.format(time);
  }

  private long countPerWorker() {
    return count == null ? DEFAULT_COUNT : count;
  }

  private @Nullable Duration time() {
    return count == null && duration == null && isSweep() ? DEFAULT_SWEEP_TIME : duration;
  }

  QueuePairOptions queuePair(Workload load, DeviceInfo device) {
    int wanted = Math.clamp(2L * load.workersOn(0) * load.depth(), 128, 4096);
    int slots = queueDepth != null ? queueDepth : Math.min(wanted, device.limits().queueDepth());
    return path(load.size() * load.qps()).withSendDepth(slots).withReceiveDepth(slots);
  }
}
