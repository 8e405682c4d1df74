package io.rdmaasync.tools.bandwidth;

import io.rdmaasync.Acceptor;
import io.rdmaasync.ConnectionOptions;
import io.rdmaasync.ConnectionOptions.Protocol;
import io.rdmaasync.Device;
import io.rdmaasync.DeviceInfo;
import io.rdmaasync.QueuePair;
import io.rdmaasync.tools.cli.Console;
import io.rdmaasync.tools.cli.ToolException;
import io.rdmaasync.tools.cli.Usage;
import io.rdmaasync.tools.measure.Limit;
import io.rdmaasync.tools.measure.Machine;
import io.rdmaasync.tools.measure.Meter;
import io.rdmaasync.tools.measure.OperationKind;
import io.rdmaasync.tools.measure.Payload;
import io.rdmaasync.tools.measure.Silence;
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

  private final Console console;
  private final Report report;
  private final Device device;
  private final BandwidthFlags flags;
  private final Workload load;
  private final Duration timeout;

  RdmappRun(Console console, Report report, Device device, BandwidthFlags flags, Duration timeout) {
    this.timeout = timeout;
    this.console = console;
    this.report = report;
    this.device = device;
    this.flags = flags;
    load = flags.workloads(OperationKind.SEND).getFirst();
  }

  static void check(Plan plan, BandwidthFlags flags) {
    Usage.require(plan.role() != Plan.Role.BOTH, "--rdmapp needs PORT, or HOST PORT");
    Usage.require(
        plan.clients() == 1 && !plan.forever() && plan.protocol() == Protocol.AUTO,
        "--rdmapp goes with none of --clients, --forever and -R");
    Usage.require(!flags.isSweep(), "--rdmapp cannot sweep, as rdmapp's send_bw runs once");
    for (String flag :
        List.of(
            "--verify",
            "--duration",
            "--warmup",
            "--bidirectional",
            "--qps",
            "--pollers",
            "--repeat")) {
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
        Session.describe(List.of(queuePair.connection()), report);
        report.context().putAll(load.describe());
        Session.listSettings(report, flags);
        BandwidthCommand.listSettings(report, List.of(load));
        report.settings().put("Length", flags.length()).put("Warm-up", "none");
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
            .withProtocol(plan.protocol())
            .withQueuePair(flags.queuePair(load, device.info()));
    if (plan.role() == Plan.Role.CLIENT) {
      return Caller.connect(device, plan, options, console);
    }
    try (var acceptor = Acceptor.bind(device, plan.address(), options)) {
      Sessions.announce(console, plan, acceptor.localAddress());
      return console.stop().await(acceptor.accept());
    }
  }

  private Fields measure(QueuePair queuePair, WorkerGroup group) throws InterruptedException {
    Limit limit = flags.limit(load);
    var meter = Meter.start(device.info());
    ToolException failure = null;
    var silence = new Silence(timeout, console.stop());
    try (var gauge = new Gauge(console, load, limit, load.workers())) {
      limit.watch(group.start(limit), () -> tick(group, gauge, silence));
    } catch (ExecutionException | ToolException e) {
      failure = ToolException.from(e);
    }
    var totals = failure == null ? group.totals(0, false) : group.totalsSoFar();
    Fields result =
        report.add(
            Figures.ofOneEnd(
                load, totals, queuePair.connection(), WarmUp.Outcome.NONE, meter.read()));
    BandwidthTables.print(report.text(), result);
    if (failure != null) {
      throw failure;
    }
    queuePair.shutdown(Duration.ofSeconds(5)).exceptionally(_ -> null).join();
    return result;
  }

  private void tick(WorkerGroup group, Gauge gauge, Silence silence) {
    group.sample();
    long finished = group.finished();
    gauge.show(finished);
    silence.check(finished, "the peer has gone, or has another --workers or --count");
  }
}
