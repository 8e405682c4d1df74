package io.rdmaasync.tools.rperf;

import io.rdmaasync.Device;
import io.rdmaasync.DeviceInfo;
import io.rdmaasync.DeviceOptions;
import io.rdmaasync.MemoryOptions;
import io.rdmaasync.QueuePair;
import io.rdmaasync.tools.cli.Console;
import io.rdmaasync.tools.cli.FlagGroup;
import io.rdmaasync.tools.cli.HostAndPort;
import io.rdmaasync.tools.cli.QuietFlag;
import io.rdmaasync.tools.cli.TextFormat;
import io.rdmaasync.tools.cli.Tool;
import io.rdmaasync.tools.cli.ToolException;
import io.rdmaasync.tools.cli.Usage;
import io.rdmaasync.tools.measure.Machine;
import io.rdmaasync.tools.peer.ConnectionFields;
import io.rdmaasync.tools.peer.ConnectionPlan;
import io.rdmaasync.tools.peer.ConnectionPlan.Role;
import io.rdmaasync.tools.peer.DeviceFlags;
import io.rdmaasync.tools.peer.LocalConnection;
import io.rdmaasync.tools.peer.SessionRunner;
import io.rdmaasync.tools.peer.StartFlags;
import io.rdmaasync.tools.report.Fields;
import io.rdmaasync.tools.report.Key;
import io.rdmaasync.tools.report.OutputFile;
import io.rdmaasync.tools.report.OutputFlags;
import io.rdmaasync.tools.report.Report;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.nio.file.Files;
import java.nio.file.LinkOption;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.function.UnaryOperator;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;

/**
 * {@code rperf}. It runs an {@link Agent}, a {@link Probe} or both, as the flags and the file say.
 */
@Command(
    name = "rperf",
    header = "Measure the round trip of the network alone, by RPerf's method.",
    description =
        "The client, called the probe, times a send to the server, called the agent, and subtracts the time of a send to itself. An agent serves probes until Ctrl-C. Without HOST or PORT the file says which end this is; with no file either, both run in this process. Flags override the file.",
    footer = {
      "%nExamples:",
      "  rdma-async rperf                        as ./config.toml says, or both ends here",
      "  rdma-async rperf -c agent.toml          on one host, and on the other:",
      "  rdma-async rperf -c probe.toml",
      "  rdma-async rperf 9999                   the same with no file:",
      "  rdma-async rperf 10.0.0.1 9999 --count 1000000 --max-p99 5",
      "  rdma-async rperf 10.0.0.1 9999 --background 4 --report loaded.html"
    })
public final class Rperf implements Tool {
  private static final Path DEFAULT_CONFIG = Path.of("config.toml");
  private static final long DEFAULT_PORT = 9999;
  private static final Duration DEFAULT_WAIT = Duration.ofSeconds(30);
  private static final long DEFAULT_DEPTH = 8000;

  @Mixin private StartFlags start = new StartFlags();

  @FlagGroup(FlagGroup.Kind.CONNECTION)
  @Option(
      names = {"-c", "--config"},
      paramLabel = "FILE",
      description =
          "Read the role and the settings from this RPerf file. Default: config.toml, if there is one.")
  private @Nullable Path configFile;

  @FlagGroup(FlagGroup.Kind.CONNECTION)
  @Option(names = "--both", description = "Run both ends in this process, whatever the file says.")
  private boolean both;

  @Mixin private DeviceFlags deviceFlags = new DeviceFlags();
  @Mixin private ProbeFlags flags = new ProbeFlags();

  @FlagGroup(FlagGroup.Kind.DEVICE)
  @Option(names = "--huge-pages", description = "Take this end's buffers from huge pages.")
  private boolean hugePages;

  @FlagGroup(FlagGroup.Kind.OUTPUT)
  @Option(
      names = {"-v", "--verbose"},
      description = "List the settings that are in effect, on stderr.")
  private boolean[] verbose = {};

  @Mixin private OutputFlags output = new OutputFlags();
  @Mixin private QuietFlag quiet = new QuietFlag();

  private final UnaryOperator<QueuePair> interceptor;

  /** Creates the command. */
  public Rperf() {
    this(UnaryOperator.identity());
  }

  /** Creates the command for a test, which wraps each queue pair to the agent to inject faults. */
  Rperf(UnaryOperator<QueuePair> interceptor) {
    this.interceptor = interceptor;
  }

  @Override
  public void run(Console console) {
    quiet.apply(console);
    Report report = output.open(console, "rperf", Machine.facts());
    report.run(
        () -> {
          flags.check();
          if (configFile == null && Files.exists(DEFAULT_CONFIG, LinkOption.NOFOLLOW_LINKS)) {
            configFile = DEFAULT_CONFIG;
          }
          Usage.require(
              configFile == null || !output.writes(configFile),
              "--csv or --report would overwrite the configuration " + configFile);
          Config config = configFile == null ? Config.empty() : ConfigFile.read(configFile);
          if (configFile != null && config.isEmpty()) {
            console.note("warning: " + configFile + " has no keys, so the defaults apply");
          }
          ConnectionPlan plan = plan(config);
          report.context().put(Key.ROLE, plan.role().toString());
          if (plan.role() == Role.SERVER) {
            runAgent(config, plan, console, report);
          } else {
            runProbe(config, plan, console, report);
          }
        });
  }

  private ConnectionPlan plan(Config config) {
    Usage.require(!both || !start.namesRole(), "--both takes no HOST, PORT or --server");
    if (configFile == null || both || start.namesRole()) {
      boolean portNamed = start.namedPort().isPresent();
      String reason =
          both
              ? "beside --both"
              : portNamed ? "beside a PORT on the command line" : "beside HOST or --server";
      config.ignoreIf(true, reason, ConfigKey.IS_AGENT, ConfigKey.SERVER_ADDR);
      config.ignoreIf(both || portNamed, reason, ConfigKey.SERVER_PORT);
      return start.plan(port(config));
    }
    if (config.flag(ConfigKey.IS_AGENT).orElse(false)) {
      return start.serverPlan(port(config));
    }
    var agent =
        HostAndPort.parse(
            config.where(ConfigKey.SERVER_ADDR),
            config.text(ConfigKey.SERVER_ADDR).orElse("0.0.0.0"));
    int port = agent.port().orElse(port(config));
    Usage.require(
        config.whole(ConfigKey.SERVER_PORT).isEmpty() || port == port(config),
        "%s is %s, but %s has the port %s"
            .formatted(
                config.where(ConfigKey.SERVER_PORT), port(config), ConfigKey.SERVER_ADDR, port));
    Usage.require(
        port > 0, config.where(ConfigKey.SERVER_PORT) + " must be the agent's port, not 0");
    if (agent.host().equals("0.0.0.0")) {
      agent = new HostAndPort(InetAddress.getLoopbackAddress().getHostAddress(), agent.port());
    }
    return start.clientPlan(agent, port, DEFAULT_WAIT);
  }

  private static int port(Config config) {
    return config.whole(ConfigKey.SERVER_PORT).orElse(DEFAULT_PORT).intValue();
  }

  private Device open(Config config, ConnectionPlan plan, Console console, Report report) {
    var choice = new DeviceChoice(config, deviceFlags.options());
    config.warnings().forEach(console::note);
    Device device = choice.open(plan.role() == Role.BOTH, console);
    report.context().putAll(ConnectionFields.describe(device.info()));
    return device;
  }

  private MemoryOptions memory() {
    return MemoryOptions.defaults().withHugePages(hugePages);
  }

  private static int depth(Config config, ConfigKey key, DeviceInfo device, Console console) {
    int most = Math.min(device.limits().queueDepth(), device.limits().completionQueueCapacity());
    if (config.whole(key).orElse(0L) > most) {
      console.note(
          "warning: %s is lowered to %s, the most that %s takes"
              .formatted(config.where(key), most, device.name()));
    }
    return (int) Math.min(most, config.whole(key).orElse(DEFAULT_DEPTH));
  }

  private void list(Fields settings, DeviceInfo device, Console console, Report report) {
    report.settings().put("Configuration", configFile == null ? "none" : configFile.toString());
    report
        .settings()
        .put("Device", device.name() + " port " + device.port())
        .putAll(settings)
        .put("Huge pages", hugePages ? "yes" : "no");
    if (verbose.length > 0) {
      report.settings().asMap().forEach((name, value) -> console.note(name + ": " + value));
    }
  }

  private void runAgent(Config config, ConnectionPlan plan, Console console, Report report) {
    Usage.require(
        flags.given().asMap().isEmpty(),
        "an agent follows its probes; give %s to the probe"
            .formatted(String.join(" and ", flags.given().asMap().keySet())));
    config.ignoreIf(true, "on an agent", ProbeSettings.PROBE_KEYS);
    try (Device device = open(config, plan, console, report)) {
      // If huge pages are missing, that should show now and not when a probe comes.
      device.allocate(1, memory()).close();
      int depth = depth(config, ConfigKey.RX_DEPTH, device.info(), console);
      list(
          new Fields()
              .put("Agent", "this process, on " + TextFormat.address(plan.address()))
              .put("Receive depth", depth),
          device.info(),
          console,
          report);
      try (var agent =
          new Agent(device, plan.address(), new ReceiveSink(depth, memory()), console)) {
        // Checking the signal earns a grace period, so that an early Ctrl-C still gets the report.
        var _ = console.stop().requested();
        SessionRunner.announce(console, agent.address());
        if (console.stop().awaitQuietly(agent.accepting())) {
          agent.accepting().join();
        }
        Fields result = report.add(agent.describe());
        report
            .text()
            .println(
                "Received %s over %s on device %s"
                    .formatted(
                        TextFormat.count(result.count(Key.MESSAGES), "message"),
                        TextFormat.count(result.count("connections"), "connection"),
                        result.text(Key.DEVICE)));
      }
    }
  }

  private void runProbe(Config config, ConnectionPlan plan, Console console, Report report) {
    ProbeSettings settings = ProbeSettings.of(config, flags);
    config.ignoreIf(
        !settings.subtract() && plan.role() == Role.CLIENT,
        "on a probe with test_switch = false",
        ConfigKey.RX_DEPTH);
    OutputFile.check("the samples", settings.file());
    Usage.require(
        configFile == null || !OutputFlags.same(settings.file(), configFile),
        "the samples would overwrite the configuration " + configFile);
    Usage.require(!output.writes(settings.file()), "the samples need a file of their own");
    if (!settings.fileIsNamed() && !settings.file().equals(ProbeSettings.DEFAULT_FILE)) {
      console.note(
          "warning: %s exists, so the samples go to %s; to replace a file, name it with --samples-file"
              .formatted(ProbeSettings.DEFAULT_FILE, settings.file()));
    }
    report.sections(ProbeView::sections);
    try (Device device = open(config, plan, console, report)) {
      int receiveDepth = depth(config, ConfigKey.RX_DEPTH, device.info(), console);
      var sink = new ReceiveSink(receiveDepth, memory());
      int sendDepth = depth(config, ConfigKey.TX_DEPTH, device.info(), console);
      boolean receives = settings.subtract() || plan.role() == Role.BOTH;
      list(
          new Fields()
              .put(
                  "Agent",
                  plan.role() == Role.CLIENT ? TextFormat.address(plan.address()) : "this process")
              .putAll(settings.describe())
              .put("Send depth", sendDepth)
              .put("Receive depth", receives ? receiveDepth : null),
          device.info(),
          console,
          report);
      if (plan.role() == Role.CLIENT) {
        try (var resources = new ProbeResources(device, plan, flags.path(), sendDepth, console)) {
          measure(settings, device, resources, sink, console, report);
        }
        return;
      }
      try (Device far = Device.open(samePort(device.info()));
          var agent = new Agent(far, ownAddress(plan, far.info()), sink, console.silent())) {
        var toAgent = new ConnectionPlan(Role.CLIENT, agent.address(), Duration.ZERO);
        try (var resources =
            new ProbeResources(device, toAgent, flags.path(), sendDepth, console)) {
          measure(settings, device, resources, sink, console, report);
        }
      }
    }
  }

  /**
   * Opens the same port for an agent in this process. The software device must then use TCP, or the
   * wire would be a second loopback.
   */
  private DeviceOptions samePort(DeviceInfo port) {
    return deviceFlags
        .options()
        .withName(port.name())
        .withPort(port.port())
        .withInProcessPath(false);
  }

  private static InetSocketAddress ownAddress(ConnectionPlan plan, DeviceInfo port) {
    InetAddress address = plan.address().getAddress();
    if (!address.isLoopbackAddress() && !address.isAnyLocalAddress()) {
      return plan.address();
    }
    return new InetSocketAddress(
        port.isIwarp() ? LocalConnection.addressOf(port) : InetAddress.getLoopbackAddress(), 0);
  }

  private void measure(
      ProbeSettings settings,
      Device device,
      ProbeResources resources,
      ReceiveSink sink,
      Console console,
      Report report) {
    long size = settings.messageBytes();
    var message = resources.message(size, memory());
    List<QueuePair> wires = new ArrayList<>();
    while (wires.size() < settings.queuePairs()) {
      wires.add(interceptor.apply(resources.wire(size)));
    }
    ConnectionFields.describe(List.of(wires.getFirst().connection()), report);
    QueuePair loopback =
        settings.subtract() ? resources.loopback(wires.getFirst(), sink, size) : null;
    var streams = new BackgroundStreams();
    if (flags.background > 0) {
      var load = resources.message(flags.backgroundSize, memory());
      var queuePairs = new ArrayList<QueuePair>();
      while (queuePairs.size() < flags.background) {
        queuePairs.add(resources.stream(flags.backgroundSize));
      }
      queuePairs.forEach(queuePair -> streams.start(queuePair, load));
    }

    var result =
        new Fields()
            .put(Key.MTU, wires.getFirst().connection().mtu())
            .put("poller_idle", resources.spins() ? "spin" : "adaptive")
            .put("background_streams", flags.background)
            .put("background_message_bytes", flags.background > 0 ? flags.backgroundSize : null);
    new Probe(settings, wires, loopback, message, console)
        .run(
            device.info(),
            streams,
            measured -> {
              result.putAll(report.add(measured.putAll(result)));
              if (settings.show()) {
                ProbeView.print(report.text(), result);
              }
            });
    streams.finish();
    if (flags.maxP99 != null && result.number(Key.P99_NS) > (double) flags.maxP99.toNanos()) {
      throw ToolException.missedThreshold(
          "the p99 of %s us is above --max-p99 %s us"
              .formatted(
                  Key.P99_NS.of(result),
                  TextFormat.decimal((double) flags.maxP99.toNanos() / 1000, 2)));
    }
  }
}
