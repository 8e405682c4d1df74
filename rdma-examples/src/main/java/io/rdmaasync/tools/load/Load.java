package io.rdmaasync.tools.load;

import io.rdmaasync.Device;
import io.rdmaasync.DeviceOptions;
import io.rdmaasync.QueuePair;
import io.rdmaasync.RemoteMemory;
import io.rdmaasync.tools.cli.Console;
import io.rdmaasync.tools.cli.Durations;
import io.rdmaasync.tools.cli.QuietFlag;
import io.rdmaasync.tools.cli.Sizes;
import io.rdmaasync.tools.cli.Text;
import io.rdmaasync.tools.cli.Tool;
import io.rdmaasync.tools.cli.ToolException;
import io.rdmaasync.tools.cli.Usage;
import io.rdmaasync.tools.measure.LeastRate;
import io.rdmaasync.tools.measure.Machine;
import io.rdmaasync.tools.peer.DeviceFlags;
import io.rdmaasync.tools.peer.LocalLink;
import io.rdmaasync.tools.peer.Peer;
import io.rdmaasync.tools.peer.Plan;
import io.rdmaasync.tools.peer.Session;
import io.rdmaasync.tools.peer.Sessions;
import io.rdmaasync.tools.peer.StartFlags;
import io.rdmaasync.tools.report.Fields;
import io.rdmaasync.tools.report.OutputFlags;
import io.rdmaasync.tools.report.Report;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.UnaryOperator;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;

/** Loads links with RDMA writes of PRBS32 in both directions, and checks what arrives. */
@Command(
    name = "load",
    header = "Load a link with RDMA writes in both directions, and check every byte.",
    description = {
      "%nWithout PORT it runs between the active ports of this host, paired in order, or on one port looped back. Between two hosts, settings given on one end reach the other; the device, GID, NUMA offset, outputs and --min-gbps stay local.%n"
    },
    footer = {
      "%nExamples:",
      "  rdma-async load                                  this host's ports, until Ctrl-C",
      "  rdma-async load --pair mlx5_0:1,mlx5_1:1         two ports that are cabled together",
      "  rdma-async load -d mlx5_0 --duration 60          one port, looped back",
      "  rdma-async load 9000                             on one host, and on the other:",
      "  rdma-async load 10.0.0.1 9000 --duration 1h --min-gbps 90 --report load.html"
    })
public final class Load implements Tool {
  /** The share of a run without a write in flight from which the user is told. */
  private static final double NOTABLY_IDLE = 0.1;

  @Mixin private StartFlags start = new StartFlags();
  @Mixin private DeviceFlags deviceFlags = new DeviceFlags();

  @Option(
      names = "--pair",
      paramLabel = "DEV:PORT,DEV:PORT",
      description = "Two ports of this host to run between. May be given several times.")
  private List<String> pairs = new ArrayList<>();

  @Mixin private LoadFlags flags = new LoadFlags();

  @Option(
      names = "--numa-node-offset",
      paramLabel = "N",
      description = "Put the buffers N NUMA nodes after the device's own. Default: 0.")
  private int nodeOffset;

  @Mixin private LeastRate leastRate = new LeastRate();

  @Mixin private OutputFlags output = new OutputFlags();
  @Mixin private QuietFlag quiet = new QuietFlag();

  private final UnaryOperator<QueuePair> wire;
  private final Map<DeviceOptions, LoadPort> ports = new LinkedHashMap<>();

  /** Creates the command. */
  public Load() {
    this(UnaryOperator.identity());
  }

  /** Creates the command with something in the way of its writes, for tests. */
  Load(UnaryOperator<QueuePair> wire) {
    this.wire = wire;
  }

  @Override
  public void run(Console console) {
    quiet.apply(console);
    Report report = output.open(console, "load", Machine.facts());
    report.csvRows("per_direction");
    report.sections(LoadResults::sections);
    report.run(
        () -> {
          Plan plan = start.plan();
          checkUsage(plan);
          try {
            judge(
                plan.role() == Plan.Role.BOTH
                    ? onThisHost(console, report)
                    : withPeer(plan, console, report));
          } finally {
            ports.values().forEach(LoadPort::close);
          }
        });
  }

  private void checkUsage(Plan plan) {
    flags.check();
    Usage.range("--numa-node-offset", nodeOffset, 0, 1023);
    leastRate.check();
    var device = deviceFlags.options();
    Usage.require(
        pairs.isEmpty()
            || (plan.role() == Plan.Role.BOTH
                && device.name().isEmpty()
                && device.port().isEmpty()),
        "--pair names two ports of this host, so it takes no PORT, --device or --ib-port");
  }

  private LoadPort open(DeviceOptions options, boolean oneProcess, Console console) {
    return ports.computeIfAbsent(
        options,
        _ -> {
          Device device = DeviceFlags.open(options, oneProcess, console);
          return new LoadPort(device, nodeOffset, console);
        });
  }

  private Fields onThisHost(Console console, Report report) {
    var base = deviceFlags.options();
    var pairings =
        pairs.isEmpty()
            ? Pairing.choose(base, console)
            : pairs.stream().map(text -> Pairing.parse(text, base)).toList();
    var ends = new ArrayList<LoadPort>();
    for (Pairing pairing : pairings) {
      ends.add(open(pairing.first(), true, console));
      ends.add(open(pairing.second(), true, console));
    }
    report.context().put("role", Plan.Role.BOTH.toString());
    report.context().putAll(Session.describe(ends.getFirst().info()));
    long size = flags.size(ends, 2 * ends.size(), console);

    var writers = new ArrayList<Writer>();
    var checkers = new ArrayList<Checker>();
    for (int direction = 0; direction < ends.size(); direction++) {
      LoadPort source = ends.get(direction);
      LoadPort target = ends.get(direction ^ 1);
      LocalLink link = source.own(connect(source, target, size));
      report.context().put("path", Session.describe(link.near().connection().path()));
      var passes = new Passes(direction, size);
      checkers.add(new Checker(target, link.far(), passes, console));
      writers.add(
          new Writer(source, wire.apply(link.near()), passes, checkers.getLast().targets()));
    }

    announce(flags, size, console, report);
    Run run = Run.of(writers, checkers, flags, console.stop()::requested, console);
    var directions = new ArrayList<Fields>();
    for (int i = 0; i < ends.size(); i++) {
      directions.add(run.written().get(i).putAll(run.checked().get(i)));
    }
    return conclude(directions, run, flags, size, console, report);
  }

  private LocalLink connect(LoadPort source, LoadPort target, long size) {
    String from = Pairing.kind(source.info());
    String to = Pairing.kind(target.info());
    Usage.require(
        from.equals(to), "%s (%s) cannot talk to %s (%s)".formatted(source, from, target, to));
    var options = flags.queuePair(size);
    try {
      return LocalLink.connect(source.device(), options, target.device(), options);
    } catch (RuntimeException e) {
      String cure =
          source.equals(target)
              ? "rdma-async doctor may say why"
              : "name ports that are connected with --pair, or loop one back with --device";
      throw new ToolException(
          ToolException.Kind.FAILED,
          "%s cannot reach %s: %s; %s"
              .formatted(source, target, ToolException.from(e).getMessage(), cure),
          e);
    }
  }

  private Fields withPeer(Plan plan, Console console, Report report) {
    LoadPort port = open(deviceFlags.options(), false, console);
    var result = new Fields();
    Sessions.run(
        console,
        report,
        port.device(),
        plan,
        flags.path(),
        session -> result.putAll(playOneEnd(session, port)));
    return result;
  }

  /** The server writes direction 0, and the client direction 1. */
  private Fields playOneEnd(Session session, LoadPort port) {
    Console console = session.console();
    Peer peer = session.peer();
    LoadFlags agreed = session.agree(flags, LoadFlags::new);
    agreed.check();
    long mine = agreed.size(List.of(port), session.sharesMachine() ? 4 : 2, console);
    Fields theirs = peer.exchange("size", new Fields().put("bytes", mine));
    long size = Math.min(mine, theirs.integer("bytes", LoadFlags.LEAST_SIZE, Long.MAX_VALUE));

    int out = session.server() ? 0 : 1;
    int in = 1 - out;
    var queuePairs = peer.openQueuePairs(List.of(agreed.queuePair(size), agreed.queuePair(size)));
    var checker = new Checker(port, queuePairs.get(in), new Passes(in, size), console);
    RemoteMemory targets = peer.exchange(checker.targets());
    var writer = new Writer(port, wire.apply(queuePairs.get(out)), new Passes(out, size), targets);
    session.barrier("filled");

    announce(agreed, size, console, session.report());
    Run run = Run.of(List.of(writer), List.of(checker), agreed, session::stopRequested, console);
    Fields written = run.written().getFirst();
    Fields checked = run.checked().getFirst();
    Fields reply =
        peer.exchange("accounts", new Fields().put("written", written).put("checked", checked));
    String host = peer.connection().peerAddress().map(at -> at.getHostString()).orElse("peer");
    Fields outward = new Fields().putAll(written).putAll(reply.object("checked"));
    Fields inward = reply.object("written").putAll(checked);
    outward.put("target_host", host);
    inward.put("source_host", host);
    var directions = session.server() ? List.of(outward, inward) : List.of(inward, outward);
    return conclude(directions, run, agreed, size, console, session.report());
  }

  private void announce(LoadFlags settings, long size, Console console, Report report) {
    console.stop().allow(LoadFlags.patience(size).multipliedBy(2));
    report
        .settings()
        .put("Write size", Sizes.exact(size))
        .put("Writes in flight", Passes.BUFFERS + " in each direction")
        .put("Pattern", "PRBS32")
        .put("Compared", settings.checkAtEnd() ? "the last two writes" : "every write")
        .put("Duration", settings.duration().map(Durations::format).orElse("until stopped"))
        .put("NUMA node offset", nodeOffset)
        .put("Traffic class", settings.path().trafficClass())
        .put("Service level", settings.path().serviceLevel());
    report.text().println("PRBS32 pattern period is " + Prbs32.period());
    report.text().println("Press Ctrl-C to stop the RDMA test load");
  }

  private static Fields conclude(
      List<Fields> directions,
      Run run,
      LoadFlags settings,
      long size,
      Console console,
      Report report) {
    report.text().println();
    directions.forEach(direction -> LoadResults.print(report.text(), direction));
    Fields result = report.add(LoadResults.total(directions, size).putAll(run.cost()));
    report.text().println("Measured on " + Session.where(result));
    double idle =
        directions.stream()
            .mapToDouble(one -> one.number("idle_seconds") / one.number("seconds"))
            .max()
            .orElse(0);
    if (idle > NOTABLY_IDLE && !settings.checkAtEnd()) {
      console.note(
          "A direction waited for its checks for %s%% of the time; --check-at-end loads it harder"
              .formatted(Math.round(100 * idle)));
    }
    return result;
  }

  private void judge(Fields result) {
    List<Fields> directions = result.objects("per_direction");
    for (Fields direction : directions) {
      if (!direction.flag("passed")) {
        throw ToolException.failed(
            "FAIL: %s corrupted %s of %s; first, %s"
                .formatted(
                    LoadResults.name(direction),
                    Text.count(direction.count("corrupt_messages")),
                    Text.count(direction.count("checked_messages"), "checked write"),
                    direction.text("first_corruption")));
      }
    }
    for (Fields direction : directions) {
      var miss = leastRate.miss(direction, "on " + LoadResults.name(direction));
      if (miss.isPresent()) {
        throw ToolException.missedThreshold(miss.get());
      }
    }
  }
}
