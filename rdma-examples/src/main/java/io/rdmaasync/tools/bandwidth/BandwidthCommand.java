package io.rdmaasync.tools.bandwidth;

import io.rdmaasync.Device;
import io.rdmaasync.QueuePair;
import io.rdmaasync.tools.cli.Console;
import io.rdmaasync.tools.cli.Sizes;
import io.rdmaasync.tools.cli.Text;
import io.rdmaasync.tools.cli.Tool;
import io.rdmaasync.tools.cli.Usage;
import io.rdmaasync.tools.measure.LeastRate;
import io.rdmaasync.tools.measure.Machine;
import io.rdmaasync.tools.measure.OperationKind;
import io.rdmaasync.tools.measure.Thresholds;
import io.rdmaasync.tools.peer.DeviceFlags;
import io.rdmaasync.tools.peer.Plan;
import io.rdmaasync.tools.peer.ServerFlags;
import io.rdmaasync.tools.peer.Session;
import io.rdmaasync.tools.peer.Sessions;
import io.rdmaasync.tools.peer.StartFlags;
import io.rdmaasync.tools.report.Fields;
import io.rdmaasync.tools.report.OutputFlags;
import io.rdmaasync.tools.report.Report;
import java.util.List;
import java.util.concurrent.ExecutionException;
import java.util.function.Function;
import java.util.function.UnaryOperator;
import java.util.stream.Collectors;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;

/** What the four bandwidth commands share: flags, the sweep, and the reporting. */
abstract class BandwidthCommand implements Tool {
  static final String SWEEPS =
      "--size, --workers, --depth and --qps take a list (1,2,64) or a range that doubles (64..8MiB). "
          + "Settings given on one end reach the other; the device, port, GID, outputs and --min-gbps stay local.%n";
  static final String MEMORY_CURE = "lower --workers or --size, or with --verify, --depth";

  private static final int MOST_CLIENTS = 128;

  @Mixin final BandwidthFlags flags = new BandwidthFlags();
  @Mixin private final DeviceFlags deviceFlags = new DeviceFlags();
  @Mixin private final StartFlags start = new StartFlags();
  @Mixin private final ServerFlags serverFlags = new ServerFlags();
  @Mixin private final OutputFlags output = new OutputFlags();

  @Option(
      names = "--clients",
      paramLabel = "N",
      description = "Server: wait for this many clients, and run with them all at once.")
  private int clients = 1;

  @Mixin private final LeastRate leastRate = new LeastRate();

  private final OperationKind operation;
  private final Thresholds thresholds = new Thresholds();

  /** Stands between the workers and each queue pair. Tests put faults here. */
  UnaryOperator<QueuePair> tap = UnaryOperator.identity();

  BandwidthCommand(OperationKind operation) {
    this.operation = operation;
  }

  @Override
  public void run(Console console) {
    Report report = output.open(console, operation + "_bw");
    report.sections(BandwidthPage::sections);
    report.sweep(flags.isSweep());
    report.run(
        () -> {
          Plan plan = serverFlags.apply(start.plan()).withClients(clients);
          check(plan);
          if (plan.forever()) {
            thresholds.tellAtOnce(console);
          }
          try (Device device = deviceFlags.open(plan, console)) {
            measure(console, report, device, plan);
          }
          thresholds.check();
        });
  }

  /** Refuses bad usage before anything is opened. */
  void check(Plan plan) {
    Usage.range("--clients", clients, 1, MOST_CLIENTS);
    Usage.require(
        clients == 1 || plan.role() == Plan.Role.SERVER,
        "--clients is for the server, which takes PORT");
    leastRate.check();
    flags.check(operation);
  }

  void measure(Console console, Report report, Device device, Plan plan) throws Exception {
    Sessions.run(console, report, device, plan, flags.path(), this::sweep);
  }

  private void sweep(Session session) throws InterruptedException, ExecutionException {
    BandwidthFlags agreed = session.agree(flags, BandwidthFlags::new);
    Report report = session.report();
    report.sweep(agreed.isSweep());
    List<Workload> loads = agreed.workloads(operation);
    requireRoom(session, loads);
    listSettings(report, agreed, loads);
    session.console().note("Measuring on " + session.where() + ": " + agreed.length());
    for (int i = 0; i < loads.size(); i++) {
      report.context().putAll(loads.get(i).describe());
      boolean complete;
      boolean stop;
      try (var trial = new BandwidthTrial(session, agreed, loads.get(i))) {
        BandwidthTrial.Outcome outcome = trial.run(tap);
        complete = outcome.complete();
        Fields result = report.add(outcome.figures());
        if (!complete) {
          Report.mark(result, session.interruption());
        } else if (!(session.oneProcess() && session.server())) {
          judge(result);
        }
        if (agreed.isSweep()) {
          BandwidthTables.printRow(report.text(), result, i == 0, agreed.warmUp().toString());
        } else {
          BandwidthTables.print(report.text(), result);
        }
        stop = session.agreeToStop();
      }
      if (!complete || (stop && i < loads.size() - 1)) {
        throw session.interruption();
      }
    }
  }

  /** Refuses the whole sweep at once if any of its points is too much for this machine. */
  private void requireRoom(Session session, List<Workload> loads) {
    var device = session.device().info();
    loads.forEach(load -> operation.requireSupport(device, load.size()));
    boolean server = session.server();
    boolean shared = session.sharesMachine();
    double perPeer =
        loads.stream()
            .mapToDouble(
                load -> load.memoryBytes(server) + (shared ? load.memoryBytes(!server) : 0))
            .max()
            .orElse(0);
    Machine.requireMemory(perPeer * session.peers().size(), MEMORY_CURE);
    // No end may allocate while another is still finding out how much there is.
    session.barrier("room");
  }

  static void listSettings(Report report, BandwidthFlags flags, List<Workload> loads) {
    Session.listSettings(report, flags);
    Workload first = loads.getFirst();
    report
        .settings()
        .put("Direction", first.describe().text("direction"))
        .put("Message size", distinct(loads, load -> Sizes.exact(load.size())))
        .put("Workers", distinct(loads, load -> "" + load.workers()))
        .put("Depth", distinct(loads, load -> "" + load.depth()))
        .put("Queue pairs", distinct(loads, load -> "" + load.qps()))
        .put("Length", flags.length())
        .put("Warm-up", flags.warmUp().toString());
  }

  private static String distinct(List<Workload> loads, Function<Workload, String> value) {
    return loads.stream().map(value).distinct().collect(Collectors.joining(", "));
  }

  void judge(Fields result) {
    String where =
        "at %s with %s"
            .formatted(
                Sizes.exact(result.count("message_bytes")),
                Text.count(result.count("workers"), "worker"));
    leastRate.miss(result, where).ifPresent(how -> thresholds.miss(result, how));
  }
}
