package io.rdmaasync.tools.bandwidth;

import io.rdmaasync.tools.cli.FlagGroup;
import io.rdmaasync.tools.cli.Sizes;
import io.rdmaasync.tools.cli.TextFormat;
import io.rdmaasync.tools.cli.Usage;
import io.rdmaasync.tools.measure.Machine;
import io.rdmaasync.tools.measure.MinRateFlag;
import io.rdmaasync.tools.measure.OperationKind;
import io.rdmaasync.tools.peer.ConnectionPlan;
import io.rdmaasync.tools.peer.Session;
import io.rdmaasync.tools.perftest.PerftestPeer;
import io.rdmaasync.tools.perftest.PerftestProgram;
import io.rdmaasync.tools.report.Fields;
import io.rdmaasync.tools.report.Key;
import io.rdmaasync.tools.report.Report;
import io.rdmaasync.tools.report.Section;
import io.rdmaasync.tools.sweep.FarEnd;
import io.rdmaasync.tools.sweep.MeasuringCommand;
import io.rdmaasync.tools.sweep.ResultView;
import io.rdmaasync.tools.sweep.SweepPoint;
import java.util.List;
import java.util.Optional;
import java.util.function.Function;
import java.util.stream.Collectors;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;

/** The base of the bandwidth commands. */
abstract class BandwidthCommand extends MeasuringCommand<BandwidthFlags> {
  static final String SWEEPS =
      "To sweep, give --size, --workers, --depth or --qps a list (1,2,64) or a doubling range (1..64). Each combination is a point, and is measured on its own. "
          + EITHER_END;
  static final String MEMORY_CURE = "lower --workers or --size, or with --verify, --depth";
  private static final int MAX_CLIENTS = 128;

  @Mixin private final BandwidthFlags flags = new BandwidthFlags();

  @FlagGroup(FlagGroup.Kind.CONNECTION)
  @Option(
      names = "--clients",
      paramLabel = "N",
      description =
          "Server: wait for this many clients, and run with them all at once. Default: 1.")
  private int clients = 1;

  @Mixin private final MinRateFlag minRate = new MinRateFlag();

  BandwidthCommand(OperationKind operation) {
    super(new PerftestProgram(operation, false), BandwidthFlags::new);
  }

  @Override
  protected BandwidthFlags flags() {
    return flags;
  }

  @Override
  protected ConnectionPlan plan() {
    ConnectionPlan plan =
        super.plan().withClients(Usage.range("--clients", clients, 1, MAX_CLIENTS));
    Usage.require(
        clients == 1 || plan.role() == ConnectionPlan.Role.SERVER,
        "--clients is for the server, which takes PORT or --server");
    minRate.check();
    return plan;
  }

  @Override
  protected List<SweepPoint> prepare(Session session, BandwidthFlags agreed) {
    List<Workload> loads = agreed.workloads(operation());
    requireCapacity(session, loads);
    listSettings(session.report(), loads);
    return loads.stream()
        .map(
            load ->
                new SweepPoint(
                    load.describe(),
                    () -> new OwnBandwidth(session, agreed, load),
                    agreed.comparesTcp() ? () -> new TcpBandwidth(session, agreed, load) : null))
        .toList();
  }

  /** Refuses the whole sweep at once if any of its points is too much for this machine. */
  private void requireCapacity(Session session, List<Workload> loads) {
    var device = session.device().info();
    loads.forEach(load -> operation().requireSupport(device, load.size()));
    boolean server = session.server();
    boolean shared = session.sharesMachine();
    double perPeer =
        loads.stream()
            .mapToDouble(
                load -> load.memoryBytes(server) + (shared ? load.memoryBytes(!server) : 0))
            .max()
            .orElse(0);
    Machine.requireMemory(perPeer * session.peers().size(), MEMORY_CURE);
    // The ends may share a machine, so none may allocate until all have read how much is free.
    session.barrier("room");
  }

  static void listSettings(Report report, List<Workload> loads) {
    report
        .settings()
        .put("Direction", loads.getFirst().describe().text(Key.DIRECTION))
        .put("Message size", distinct(loads, load -> Sizes.exact(load.size())))
        .put("Workers", distinct(loads, load -> "" + load.workers()))
        .put("Depth", distinct(loads, load -> "" + load.depth()))
        .put("Queue pairs", distinct(loads, load -> "" + load.qps()));
  }

  private static String distinct(List<Workload> loads, Function<Workload, String> value) {
    return loads.stream().map(value).distinct().collect(Collectors.joining(", "));
  }

  @Override
  protected ResultView view(BandwidthFlags agreed) {
    return new BandwidthView(agreed.comparesWorkers());
  }

  @Override
  protected List<Section> sections(List<Fields> results) {
    return BandwidthPage.sections(results);
  }

  @Override
  protected Optional<String> miss(Fields result) {
    return minRate.miss(
        result,
        "at %s with %s"
            .formatted(
                Sizes.exact(result.count(Key.MESSAGE_BYTES)),
                TextFormat.count(result.count(Key.WORKERS), "worker")));
  }

  @Override
  protected FarEnd farEnd(PerftestPeer peer) {
    return new PerftestBandwidth(peer, flags);
  }
}
