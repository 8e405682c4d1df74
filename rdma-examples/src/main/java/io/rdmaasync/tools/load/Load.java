package io.rdmaasync.tools.load;

import io.rdmaasync.Device;
import io.rdmaasync.DeviceOptions;
import io.rdmaasync.QueuePair;
import io.rdmaasync.RemoteMemory;
import io.rdmaasync.tools.cli.Console;
import io.rdmaasync.tools.cli.Durations;
import io.rdmaasync.tools.cli.FlagGroup;
import io.rdmaasync.tools.cli.QuietFlag;
import io.rdmaasync.tools.cli.Sizes;
import io.rdmaasync.tools.cli.TextFormat;
import io.rdmaasync.tools.cli.Tool;
import io.rdmaasync.tools.cli.ToolException;
import io.rdmaasync.tools.cli.Usage;
import io.rdmaasync.tools.measure.Machine;
import io.rdmaasync.tools.measure.MinRateFlag;
import io.rdmaasync.tools.peer.ConnectionFields;
import io.rdmaasync.tools.peer.ConnectionPlan;
import io.rdmaasync.tools.peer.DeviceFlags;
import io.rdmaasync.tools.peer.LocalConnection;
import io.rdmaasync.tools.peer.Peer;
import io.rdmaasync.tools.peer.Session;
import io.rdmaasync.tools.peer.SessionRunner;
import io.rdmaasync.tools.peer.StartFlags;
import io.rdmaasync.tools.report.Fields;
import io.rdmaasync.tools.report.Key;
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
    header = "Load a link with writes in both directions, and check every byte.",
    description =
        "Without HOST or PORT it runs between the active ports of this host, paired in order, or from one port to itself. Between two hosts, give the flags of 'What to run', -m, --tclass and -S to either end, and they reach the other.",
    footer = {
      "%nExamples:",
      "  rdma-async load                                  this host's ports, until Ctrl-C",
      "  rdma-async load --pair mlx5_0:1,mlx5_1:1         two ports that are cabled together",
      "  rdma-async load -d mlx5_0 --duration 60          one port, looped back",
      "  rdma-async load 9000                             on one host, and on the other:",
      "  rdma-async load 10.0.0.1 9000 --duration 1h --min-gbps 90 --report load.html"
    })
public final class Load implements Tool {
  /** The user is told if no write was in flight for more than this share of the run. */
  private static final double NOTABLY_IDLE = 0.1;

  @Mixin private StartFlags start = new StartFlags();
  @Mixin private DeviceFlags deviceFlags = new DeviceFlags();

  @FlagGroup(FlagGroup.Kind.DEVICE)
  @Option(
      names = "--pair",
      paramLabel = "DEV:PORT,DEV:PORT",
      description = "Run between these two ports of this host. Repeat the flag for more pairs.")
  private List<String> pairs = new ArrayList<>();

  @Mixin private LoadFlags flags = new LoadFlags();

  @FlagGroup(FlagGroup.Kind.DEVICE)
  @Option(
      names = "--numa-node-offset",
      paramLabel = "N",
      description = "Put the buffers N NUMA nodes after the device's own. Default: 0.")
  private int nodeOffset;

  @Mixin private MinRateFlag minRate = new MinRateFlag();

  @Mixin private OutputFlags output = new OutputFlags();
  @Mixin private QuietFlag quiet = new QuietFlag();

  private final UnaryOperator<QueuePair> interceptor;
  private final Map<DeviceOptions, LoadPort> ports = new LinkedHashMap<>();

  /** Creates the command. */
  public Load() {
    this(UnaryOperator.identity());
  }

  /** Creates the command for a test, which wraps each writing queue pair to inject faults. */
  Load(UnaryOperator<QueuePair> interceptor) {
    this.interceptor = interceptor;
  }

  @Override
  public void run(Console console) {
    quiet.apply(console);
    Report report = output.open(console, "load", Machine.facts());
    report.csvRows("per_direction");
    report.sections(LoadResults::sections);
    report.run(
        () -> {
          ConnectionPlan plan = start.plan();
          checkUsage(plan);
          try {
            checkResult(
                plan.role() == ConnectionPlan.Role.BOTH
                    ? onThisHost(console, report)
                    : withPeer(plan, console, report));
          } finally {
            ports.values().forEach(LoadPort::close);
          }
        });
  }

  private void checkUsage(ConnectionPlan plan) {
    flags.check();
    Usage.range("--numa-node-offset", nodeOffset, 0, 1023);
    minRate.check();
    var device = deviceFlags.options();
    Usage.require(
        pairs.isEmpty()
            || (plan.role() == ConnectionPlan.Role.BOTH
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
    var portPairs =
        pairs.isEmpty()
            ? PortPair.choose(base, console)
            : pairs.stream().map(text -> PortPair.parse(text, base)).toList();
    var ends = new ArrayList<LoadPort>();
    for (PortPair portPair : portPairs) {
      ends.add(open(portPair.first(), true, console));
      ends.add(open(portPair.second(), true, console));
    }
    ConnectionFields.describe(ConnectionPlan.Role.BOTH, ends.getFirst().info(), report);
    long size = flags.size(ends, 2 * ends.size(), console);

    var writers = new ArrayList<PatternWriter>();
    var checkers = new ArrayList<PatternChecker>();
    for (int direction = 0; direction < ends.size(); direction++) {
      LoadPort source = ends.get(direction);
      LoadPort target = ends.get(direction ^ 1);
      LocalConnection link = source.own(connect(source, target, size));
      report.context().put(Key.PATH, ConnectionFields.describe(link.near().connection().path()));
      var schedule = new WriteSchedule(direction, size);
      checkers.add(new PatternChecker(target, link.far(), schedule, console));
      writers.add(
          new PatternWriter(
              source, interceptor.apply(link.near()), schedule, checkers.getLast().targets()));
    }

    announce(flags, size, console, report);
    LoadRun run = LoadRun.of(writers, checkers, flags, console.stop()::requested, console);
    var directions = new ArrayList<Fields>();
    for (int i = 0; i < ends.size(); i++) {
      directions.add(run.written().get(i).putAll(run.checked().get(i)));
    }
    return publish(directions, run, flags, size, console, report);
  }

  private LocalConnection connect(LoadPort source, LoadPort target, long size) {
    String from = PortPair.kind(source.info());
    String to = PortPair.kind(target.info());
    Usage.require(
        from.equals(to), "%s (%s) cannot talk to %s (%s)".formatted(source, from, target, to));
    var options = flags.queuePair(size);
    try {
      return LocalConnection.connect(source.device(), options, target.device(), options);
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

  private Fields withPeer(ConnectionPlan plan, Console console, Report report) {
    LoadPort port = open(deviceFlags.options(), false, console);
    var result = new Fields();
    SessionRunner.run(
        console,
        report,
        port.device(),
        plan,
        flags.path(),
        session -> result.putAll(runOneEnd(session, port)));
    return result;
  }

  /** Runs this host's end. The server writes direction 0, and the client writes direction 1. */
  private Fields runOneEnd(Session session, LoadPort port) {
    Console console = session.console();
    Peer peer = session.peer();
    LoadFlags agreed = session.agree(flags, LoadFlags::new);
    agreed.check();
    long mine = agreed.size(List.of(port), session.sharesMachine() ? 4 : 2, console);
    Fields theirs = peer.exchange("size", new Fields().put(Key.BYTES, mine));
    long size = Math.min(mine, theirs.integer(Key.BYTES.id(), LoadFlags.MIN_SIZE, Long.MAX_VALUE));

    int out = session.server() ? 0 : 1;
    int in = 1 - out;
    var queuePairs = peer.openQueuePairs(List.of(agreed.queuePair(size), agreed.queuePair(size)));
    var checker =
        new PatternChecker(port, queuePairs.get(in), new WriteSchedule(in, size), console);
    RemoteMemory targets = peer.exchange(checker.targets());
    var writer =
        new PatternWriter(
            port, interceptor.apply(queuePairs.get(out)), new WriteSchedule(out, size), targets);
    session.barrier("filled");

    announce(agreed, size, console, session.report());
    LoadRun run =
        LoadRun.of(List.of(writer), List.of(checker), agreed, session::stopRequested, console);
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
    return publish(directions, run, agreed, size, console, session.report());
  }

  private void announce(LoadFlags settings, long size, Console console, Report report) {
    console.stop().allow(LoadFlags.stallTimeout(size).multipliedBy(2));
    report
        .settings()
        .put("Write size", Sizes.exact(size))
        .put("Writes in flight", WriteSchedule.BUFFERS + " in each direction")
        .put("Pattern", "PRBS32")
        .put("Compared", settings.checkAtEnd() ? "the last two writes" : "every write")
        .put("Duration", settings.duration().map(Durations::format).orElse("until stopped"))
        .put("NUMA node offset", nodeOffset)
        .put("Traffic class", settings.path().trafficClass())
        .put("Service level", settings.path().serviceLevel());
    report.text().println("PRBS32 pattern period is " + Prbs32.period());
    report.text().println("Press Ctrl-C to stop the RDMA test load");
  }

  private static Fields publish(
      List<Fields> directions,
      LoadRun run,
      LoadFlags settings,
      long size,
      Console console,
      Report report) {
    report.text().println();
    directions.forEach(direction -> LoadResults.print(report.text(), direction));
    Fields result = report.add(LoadResults.total(directions, size).putAll(run.cost()));
    report.text().println("Measured on " + ConnectionFields.where(result));
    double idle =
        directions.stream()
            .mapToDouble(one -> one.number("idle_seconds") / one.number(Key.SECONDS))
            .max()
            .orElse(0);
    if (idle > NOTABLY_IDLE && !settings.checkAtEnd()) {
      console.note(
          "A direction waited for its checks for %s%% of the time; --check-at-end loads it harder"
              .formatted(Math.round(100 * idle)));
    }
    return result;
  }

  private void checkResult(Fields result) {
    List<Fields> directions = result.objects(Key.PER_DIRECTION);
    for (Fields direction : directions) {
      if (!direction.flag("passed")) {
        throw ToolException.failed(
            "FAIL: %s corrupted %s of %s; first, %s"
                .formatted(
                    LoadResults.name(direction),
                    TextFormat.count(direction.count("corrupt_messages")),
                    TextFormat.count(direction.count("checked_messages"), "checked write"),
                    direction.text("first_corruption")));
      }
    }
    for (Fields direction : directions) {
      var miss = minRate.miss(direction, "on " + LoadResults.name(direction));
      if (miss.isPresent()) {
        throw ToolException.missedThreshold(miss.get());
      }
    }
  }
}
