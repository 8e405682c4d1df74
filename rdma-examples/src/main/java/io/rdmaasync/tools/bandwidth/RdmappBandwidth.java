package io.rdmaasync.tools.bandwidth;

import static java.util.Objects.requireNonNull;

import io.rdmaasync.Acceptor;
import io.rdmaasync.ConnectionInfo;
import io.rdmaasync.ConnectionOptions;
import io.rdmaasync.ConnectionOptions.Protocol;
import io.rdmaasync.Device;
import io.rdmaasync.MemoryRegion;
import io.rdmaasync.QueuePair;
import io.rdmaasync.tools.cli.Console;
import io.rdmaasync.tools.cli.Usage;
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
import io.rdmaasync.tools.sweep.FarEnd;
import io.rdmaasync.tools.sweep.Pass;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutionException;
import java.util.function.LongSupplier;
import java.util.function.UnaryOperator;
import org.jspecify.annotations.Nullable;

/**
 * A run of {@code send_bw --rdmapp}. The server's workers send their count of messages, and the
 * client's receive theirs. There is no control connection, so each end reports its own workers.
 */
final class RdmappBandwidth implements FarEnd {
  private final Console console;
  private final Report report;
  private final Device device;
  private final ConnectionPlan plan;
  private final BandwidthFlags flags;
  private final Workload load;
  private final Duration timeout;
  private final MemoryRegion memory;
  private @Nullable QueuePair queuePair;

  RdmappBandwidth(
      Console console,
      Report report,
      Device device,
      ConnectionPlan plan,
      BandwidthFlags flags,
      Duration timeout) {
    this.console = console;
    this.report = report;
    this.device = device;
    this.plan = plan;
    this.flags = flags;
    this.timeout = timeout;
    load = flags.workloads(OperationKind.SEND).getFirst();
    ConnectionFields.describe(plan.role(), device.info(), report);
    OperationKind.SEND.requireSupport(device.info(), load.size());
    Machine.requireMemory((double) load.bufferBytes(), BandwidthCommand.MEMORY_CURE);
    memory = device.allocate(load.bufferBytes());
    memory.segment().fill((byte) 0x5a);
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
            "--repeat",
            "--run_infinitely",
            "--compare-tcp")) {
      Usage.require(
          !flags.given().has(flag),
          flag + " does not go with --rdmapp, as rdmapp has no such thing");
    }
  }

  @Override
  public Ready connect(UnaryOperator<QueuePair> interceptor, WarmUp.Pass together) {
    queuePair = meet();
    ConnectionFields.describe(List.of(queuePair.connection()), report);
    report.context().putAll(load.describe());
    ConnectionFields.listSettings(report, flags);
    BandwidthCommand.listSettings(report, List.of(load));
    report.settings().put("Length", flags.length()).put("Warm-up", "none");
    ConnectionInfo connection = queuePair.connection();
    return new Ready(
        WarmUp.Outcome.NONE,
        BandwidthFields.settings(load, connection.options(), 1),
        connection,
        () -> flags.limit(load));
  }

  private QueuePair meet() {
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

  @Override
  public Pass nextPass() {
    var steps = new TwoSidedSteps(requireNonNull(queuePair), load, memory, new Payload(0));
    boolean sends = plan.role() == ConnectionPlan.Role.SERVER;
    var group =
        new WorkerGroup(load.workers(), load.depth(), sends ? steps::sender : steps::receiver);
    return new OneEndPass(load, sends ? group.paced(load) : group, group::start);
  }

  @Override
  public void watch(LoopLimit limit, CompletableFuture<?> work, LongSupplier tick)
      throws InterruptedException, ExecutionException {
    var stalls = new StallDetector(timeout, console.stop());
    limit.watch(
        work,
        () ->
            stalls.check(
                tick.getAsLong(), "the peer has gone, or has another --workers or --count"));
  }

  @Override
  public Fields finish(Fields figures) {
    requireNonNull(queuePair).shutdown(Duration.ofSeconds(5)).exceptionally(_ -> null).join();
    return new Fields();
  }

  @Override
  public void close() {
    if (queuePair != null) {
      queuePair.close();
    }
    memory.close();
  }
}
