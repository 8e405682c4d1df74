package io.rdmaasync.tools.bandwidth;

import io.rdmaasync.Acceptor;
import io.rdmaasync.ConnectionOptions;
import io.rdmaasync.Device;
import io.rdmaasync.DeviceInfo;
import io.rdmaasync.QueuePair;
import io.rdmaasync.tools.cli.Console;
import io.rdmaasync.tools.cli.Text;
import io.rdmaasync.tools.cli.ToolException;
import io.rdmaasync.tools.cli.Usage;
import io.rdmaasync.tools.measure.Limit;
import io.rdmaasync.tools.measure.Machine;
import io.rdmaasync.tools.measure.Meter;
import io.rdmaasync.tools.measure.OperationKind;
import io.rdmaasync.tools.measure.Payload;
import io.rdmaasync.tools.measure.WarmUp;
import io.rdmaasync.tools.peer.Caller;
import io.rdmaasync.tools.peer.Plan;
import io.rdmaasync.tools.peer.Session;
import io.rdmaasync.tools.peer.Sessions;
import io.rdmaasync.tools.report.Fields;
import io.rdmaasync.tools.report.Report;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.ExecutionException;

/**
 * {@code send_bw --rdmapp}: the server's workers send their count, the client's receive theirs, and
 * nothing else crosses. Each end reports its own workers.
 */
final class RdmappRun {
  /** Nothing watches such a peer, so silence is the only sign that it has gone. */
  private static final Duration SILENCE = Duration.ofSeconds(30);

  private final Console console;
  private final Report report;
  private final Device device;
  private final BandwidthFlags flags;
  private final Workload load;
  private long seen;
  private long seenNanos;

  RdmappRun(Console console, Report report, Device device, BandwidthFlags flags) {
    this.console = console;
    this.report = report;
    this.device = device;
    this.flags = flags;
    load = flags.workloads(OperationKind.SEND).getFirst();
  }

  static void check(Plan plan, BandwidthFlags flags) {
    Usage.require(plan.role() != Plan.Role.BOTH, "--rdmapp needs PORT, or HOST PORT");
    Usage.require(
        plan.clients() == 1 && !plan.forever(),
        "--rdmapp goes with neither --clients nor --forever");
    Usage.require(!flags.isSweep(), "--rdmapp cannot sweep, as rdmapp's send_bw runs once");
    for (String flag :
        List.of("--verify", "--duration", "--warmup", "--bidirectional", "--qps", "--pollers")) {
      Usage.require(
          !flags.given().has(flag),
          flag + " does not go with --rdmapp, as rdmapp has no such thing");
    }
  }

  /** Runs to the end, and returns the result that it has added to the report. */
  Fields run(Plan plan) throws InterruptedException {
    DeviceInfo info = device.info();
    report.context().put("role", plan.role().toString()).putAll(Session.describe(info));
    OperationKind.SEND.requireSupport(info, load.size());
    Machine.requireMemory((double) load.bufferBytes(), BandwidthCommand.MEMORY_CURE);
    boolean sends = plan.role() == Plan.Role.SERVER;
    try (var memory = device.allocate(load.bufferBytes())) {
      memory.segment().fill((byte) 0x5a);
      try (QueuePair queuePair = connect(plan)) {
        report.context().put("path", Session.describe(queuePair.connection().path()));
        report.context().putAll(load.describe());
        BandwidthCommand.listSettings(report, flags, List.of(load));
        report.settings().put("Warm-up", "none");
        var messages = new Messages(new Pipe.Direct(queuePair), load, memory, new Payload(0));
        return measure(
            queuePair,
            new WorkerGroup(
                load.workers(), load.depth(), sends ? messages::sender : messages::receiver));
      }
    }
  }

  private QueuePair connect(Plan plan) {
    var options =
        ConnectionOptions.defaults()
            .withProtocol(ConnectionOptions.Protocol.RDMAPP)
            .withQueuePair(flags.queuePair(load, device.info()));
    if (plan.role() == Plan.Role.CLIENT) {
      return Caller.connect(device, plan, options, console);
    }
    try (var acceptor = Acceptor.bind(device, plan.address(), options)) {
      Sessions.announce(console, acceptor.localAddress());
      return console.stop().await(acceptor.accept());
    }
  }

  private Fields measure(QueuePair queuePair, WorkerGroup group) throws InterruptedException {
    Limit limit = flags.limit(load);
    var meter = Meter.start(device.info());
    ToolException failure = null;
    seenNanos = System.nanoTime();
    try (var gauge = new Gauge(console, load, limit, load.workers())) {
      limit.watch(group.start(limit), () -> tick(group, gauge));
    } catch (ExecutionException | ToolException e) {
      failure = ToolException.from(e);
    }
    var totals = failure == null ? group.totals(0, false) : group.totalsSoFar();
    var flows = List.of(new Flow("", load.direction(true), totals));
    Fields result =
        report.add(
            new Fields()
                .put("queue_depth", queuePair.connection().options().sendDepth())
                .put("pollers", 1)
                .put("mtu", queuePair.connection().mtu())
                .putAll(Figures.totals(load, flows))
                .putAll(Figures.warmUp(WarmUp.Done.NOTHING))
                .putAll(meter.read())
                .putAll(Figures.details(load, flows)));
    BandwidthTables.print(report.text(), result);
    if (failure != null) {
      throw failure;
    }
    queuePair.shutdown(Duration.ofSeconds(5)).exceptionally(_ -> null).join();
    return result;
  }

  private void tick(WorkerGroup group, Gauge gauge) {
    group.sample();
    long finished = group.finished();
    gauge.show(finished);
    if (console.stop().requested()) {
      throw ToolException.interrupted();
    }
    if (finished != seen) {
      seen = finished;
      seenNanos = System.nanoTime();
    } else if (System.nanoTime() - seenNanos > SILENCE.toNanos()) {
      throw ToolException.failed(
          "nothing has moved for %s s after %s: the peer has gone, or has another --workers or --count"
              .formatted(SILENCE.toSeconds(), Text.count(finished, "message")));
    }
  }
}
