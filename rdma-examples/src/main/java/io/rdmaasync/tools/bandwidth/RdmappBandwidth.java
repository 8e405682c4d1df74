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
import io.rdmaasync.tools.measure.CostMeter;
import io.rdmaasync.tools.measure.LoopLimit;
import io.rdmaasync.tools.measure.Machine;
import io.rdmaasync.tools.measure.OperationKind;
import io.rdmaasync.tools.measure.Payload;
import io.rdmaasync.tools.measure.StallDetector;
import io.rdmaasync.tools.measure.WarmUp;
import io.rdmaasync.tools.peer.ClientConnector;
import io.rdmaasync.tools.peer.ConnectionFields;
import io.rdmaasync.tools.peer.ConnectionPlan;
import io.rdmaasync.tools.peer.SessionRunner;
import io.rdmaasync.tools.report.Fields;
import io.rdmaasync.tools.report.Report;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.ExecutionException;

/**
 * A run of {@code send_bw --rdmapp}. The server's workers send their count of messages, and the
 * client's receive theirs. There is no control connection, so each end reports its own workers.
 */
final class RdmappBandwidth {

  private final Console console;
  private final Report report;
  private final Device device;
  private final BandwidthFlags flags;
  private final Workload load;
  private final Duration timeout;

  RdmappBandwidth(
      Console console, Report report, Device device, BandwidthFlags flags, Duration timeout) {
    this.timeout = timeout;
    this.console = console;
    this.report = report;
    this.device = device;
    this.flags = flags;
    load = flags.workloads(OperationKind.SEND).getFirst();
  }

  static void check(ConnectionPlan plan, BandwidthFlags flags) {
    Usage.require(plan.role() != ConnectionPlan.Role.BOTH, "--rdmapp needs PORT, or HOST PORT");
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
  Fields run(ConnectionPlan plan) throws InterruptedException {
    DeviceInfo info = device.info();
    ConnectionFields.describe(plan.role(), info, report);
    OperationKind.SEND.requireSupport(info, load.size());
    Machine.requireMemory((double) load.bufferBytes(), BandwidthCommand.MEMORY_CURE);
    boolean sends = plan.role() == ConnectionPlan.Role.SERVER;
    try (var memory = device.allocate(load.bufferBytes())) {
      memory.segment().fill((byte) 0x5a);
      try (QueuePair queuePair = connect(plan)) {
        ConnectionFields.describe(List.of(queuePair.connection()), report);
        report.context().putAll(load.describe());
        ConnectionFields.listSettings(report, flags);
        BandwidthCommand.listSettings(report, List.of(load));
        report.settings().put("Length", flags.length()).put("Warm-up", "none");
        var messages = new TwoSidedSteps(queuePair, load, memory, new Payload(0));
        return measure(
            queuePair,
            new WorkerGroup(
                load.workers(), load.depth(), sends ? messages::sender : messages::receiver));
      }
    }
  }

  private QueuePair connect(ConnectionPlan plan) {
    var options =
        ConnectionOptions.defaults()
            .withProtocol(plan.protocol())
            .withQueuePair(flags.queuePair(load, device.info()));
    if (plan.role() == ConnectionPlan.Role.CLIENT) {
      return ClientConnector.connect(device, plan, options, console);
    }
    try (var acceptor = Acceptor.bind(device, plan.address(), options)) {
      SessionRunner.announce(console, plan, acceptor.localAddress());
      return console.stop().await(acceptor.accept());
    }
  }

  private Fields measure(QueuePair queuePair, WorkerGroup group) throws InterruptedException {
    LoopLimit limit = flags.limit(load);
    var meter = CostMeter.start(device.info());
    ToolException failure = null;
    var stalls = new StallDetector(timeout, console.stop());
    try (var progress = new BandwidthProgress(console, load, limit, load.workers())) {
      limit.watch(group.start(limit), () -> tick(group, progress, stalls));
    } catch (ExecutionException | ToolException e) {
      failure = ToolException.from(e);
    }
    var totals = failure == null ? group.totals(0, false) : group.totalsSoFar();
    Fields result =
        report.add(
            BandwidthFields.ofOneEnd(
                load, totals, queuePair.connection(), WarmUp.Outcome.NONE, meter));
    BandwidthTables.print(report.text(), result);
    if (failure != null) {
      throw failure;
    }
    queuePair.shutdown(Duration.ofSeconds(5)).exceptionally(_ -> null).join();
    return result;
  }

  private void tick(WorkerGroup group, BandwidthProgress progress, StallDetector stalls) {
    group.sample();
    long finished = group.finished();
    progress.show(finished);
    stalls.check(finished, "the peer has gone, or has another --workers or --count");
  }
}
