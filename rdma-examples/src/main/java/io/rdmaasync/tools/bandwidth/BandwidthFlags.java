package io.rdmaasync.tools.bandwidth;

import io.rdmaasync.DeviceInfo;
import io.rdmaasync.QueuePairOptions;
import io.rdmaasync.tools.cli.Durations;
import io.rdmaasync.tools.cli.FlagGroup;
import io.rdmaasync.tools.cli.SweepValues;
import io.rdmaasync.tools.cli.TextFormat;
import io.rdmaasync.tools.cli.Usage;
import io.rdmaasync.tools.measure.LoopLimit;
import io.rdmaasync.tools.measure.OperationKind;
import io.rdmaasync.tools.perftest.PerftestProgram;
import io.rdmaasync.tools.report.Fields;
import io.rdmaasync.tools.sweep.MeasuringFlags;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Option;

/** The settings of a bandwidth run, which may be given on either end. */
final class BandwidthFlags extends MeasuringFlags {
  private static final int MAX_WORKERS = 65_536;
  private static final int MAX_IN_FLIGHT = 1 << 19;
  private static final int DEFAULT_WORKERS = 4;
  private static final long DEFAULT_COUNT = 8192;

  @Option(
      names = "--workers",
      paramLabel = "N",
      converter = SweepValues.OfCounts.class,
      description =
          "Run this many workers: virtual threads, each with its own buffer. Default: 4, or --qps if that is more.")
  private SweepValues workers = SweepValues.of(DEFAULT_WORKERS);

  @Option(
      names = {"-t", "--depth", "--tx-depth"},
      paramLabel = "N",
      converter = SweepValues.OfCounts.class,
      description = "Keep this many operations of each worker in flight. Default: 1.")
  private SweepValues depth = SweepValues.of(1);

  @Option(
      names = {"-q", "--qps", "--qp"},
      paramLabel = "N",
      converter = SweepValues.OfCounts.class,
      description = "Spread the workers over this many queue pairs. Default: 1.")
  private SweepValues qps = SweepValues.of(1);

  @Option(
      names = {"-b", "--bidirectional"},
      description = "Run workers on both ends at once.")
  private boolean bidirectional;

  @Option(
      names = "--rate_limit",
      paramLabel = "RATE",
      description =
          "Start operations no faster than this, over all the workers of one end with one peer. Default: no limit.")
  private @Nullable Double rateLimit;

  @Option(
      names = "--rate_units",
      paramLabel = "UNIT",
      description =
          "Read --rate_limit as g (Gbit/s), M (MiB/s) or p (messages a second). Default: g.")
  private String rateUnits = "g";

  @FlagGroup(FlagGroup.Kind.DEVICE)
  @Option(
      names = "--queue-depth",
      paramLabel = "N",
      description =
          "Give each queue pair room for this many operations; the rest wait in the library. Default: enough for all in flight, up to 4096.")
  private @Nullable Integer queueDepth;

  @FlagGroup(FlagGroup.Kind.DEVICE)
  @Option(
      names = "--pollers",
      paramLabel = "N",
      description = "Spread the queue pairs over this many pollers. Default: 1.")
  private int pollers = 1;

  @Override
  public void check(OperationKind operation) {
    super.check(operation);
    Usage.require(
        !bidirectional || operation != OperationKind.CALL,
        "only a client makes calls, so leave out --bidirectional; call_lat has large requests too");
    workers.within("--workers", 1, MAX_WORKERS);
    if (comparesTcp()) {
      workers.within("with --compare-tcp, --workers", 1, TcpBandwidth.MAX_WORKERS);
    }
    depth.within("--depth", 1, 65_536);
    qps.within("--qps", 1, 1024);
    Usage.require(
        rateLimit == null || (rateLimit > 0 && Double.isFinite(rateLimit)),
        "--rate_limit must be a number above 0");
    Usage.require(
        List.of("g", "M", "p").contains(rateUnits),
        "--rate_units must be g (Gbit/s), M (MiB/s) or p (messages a second)");
    Usage.range("--pollers", pollers, 1, 256);
    if (queueDepth != null) {
      Usage.range("--queue-depth", queueDepth, 1, 32_768);
    }
    Usage.range("--count", count(1), 1, ReceivedIds.MAX_PER_WORKER);
  }

  @Override
  protected Fields completed() {
    Fields given = given();
    return given.has("--workers") || qps.max() <= DEFAULT_WORKERS
        ? given
        : given.put("--workers", "" + qps.max());
  }

  /** Returns the points to measure, without those that would leave a queue pair unused. */
  List<Workload> workloads(OperationKind operation) {
    check(operation);
    Usage.require(
        workers.max() * depth.max() <= MAX_IN_FLIGHT,
        "--workers times --depth must be at most " + MAX_IN_FLIGHT);
    var loads = new ArrayList<Workload>();
    for (long bytes : sizes(operation).values()) {
      for (long w : workers.values()) {
        for (long d : depth.values()) {
          for (long q : qps.values().stream().filter(each -> each <= w).toList()) {
            var load =
                new Workload(
                    operation,
                    bytes,
                    (int) w,
                    (int) d,
                    (int) q,
                    bidirectional,
                    verify(),
                    maxRate(bytes));
            Usage.range("--count", count(1), 1, load.maxPerWorker());
            loads.add(load);
            Usage.require(loads.size() <= MAX_RUNS, "a sweep has at most " + MAX_RUNS + " points");
          }
        }
      }
    }
    Usage.require(
        !loads.isEmpty(), "--qps must not be more than --workers (" + workers.max() + ")");
    return loads;
  }

  /** Returns the one point of a run with perftest, which takes perftest's defaults. */
  Workload perftestWorkload(PerftestProgram program) {
    long w = given().has("--workers") ? workers.max() : qps.max();
    Usage.require(qps.max() <= w, "--qps must not be more than --workers (" + w + ")");
    long d =
        given().has("--depth")
            ? depth.max()
            : Math.ceilDiv(PerftestProgram.DEFAULT_DEPTH * qps.max(), w);
    Usage.require(
        w * d <= MAX_IN_FLIGHT, "--workers times --depth must be at most " + MAX_IN_FLIGHT);
    long size = sizes(program.defaultSize()).max();
    return new Workload(
        program.operation(), size, (int) w, (int) d, (int) qps.max(), false, false, maxRate(size));
  }

  /** Returns the limit in messages a second. */
  private double maxRate(long size) {
    if (rateLimit == null) {
      return Double.POSITIVE_INFINITY;
    }
    return switch (rateUnits) {
      case "p" -> rateLimit;
      case "M" -> rateLimit * (1 << 20) / (double) size;
      default -> rateLimit * 1e9 / 8 / (double) size;
    };
  }

  private SweepValues sizes(OperationKind operation) {
    return sizes(operation == OperationKind.ATOMIC ? Long.BYTES : 2 << 20);
  }

  @Override
  public boolean isSweep() {
    return super.isSweep() || workers.several() || depth.several() || qps.several();
  }

  /** Returns whether one worker is measured beside more. */
  boolean comparesWorkers() {
    return workers.values().contains(1L) && workers.max() > 1;
  }

  int pollers() {
    return pollers;
  }

  LoopLimit limit(Workload load) {
    return time()
        .map(time -> new LoopLimit(load.maxPerWorker(), time))
        .orElseGet(() -> new LoopLimit(count(DEFAULT_COUNT), LoopLimit.NO_TIME_LIMIT));
  }

  @Override
  public String length() {
    return time()
        .map(Durations::format)
        .orElseGet(() -> TextFormat.count(count(DEFAULT_COUNT), "message") + " per worker");
  }

  QueuePairOptions queuePair(Workload load, DeviceInfo device) {
    int wanted = Math.clamp(2L * load.workersOn(0) * load.depth(), 128, 4096);
    int slots = queueDepth != null ? queueDepth : Math.min(wanted, device.limits().queueDepth());
    return path(load.size() * load.qps()).withSendDepth(slots).withReceiveDepth(slots);
  }
}
