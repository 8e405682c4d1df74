package io.rdmaasync.tools.sweep;

import io.rdmaasync.ConnectionOptions.Protocol;
import io.rdmaasync.Device;
import io.rdmaasync.QueuePair;
import io.rdmaasync.RdmaException;
import io.rdmaasync.tools.cli.Console;
import io.rdmaasync.tools.cli.FlagGroup;
import io.rdmaasync.tools.cli.QuietFlag;
import io.rdmaasync.tools.cli.Tool;
import io.rdmaasync.tools.cli.ToolException;
import io.rdmaasync.tools.cli.Usage;
import io.rdmaasync.tools.measure.Machine;
import io.rdmaasync.tools.measure.OperationKind;
import io.rdmaasync.tools.measure.Thresholds;
import io.rdmaasync.tools.peer.ConnectionFields;
import io.rdmaasync.tools.peer.ConnectionPlan;
import io.rdmaasync.tools.peer.DeviceFlags;
import io.rdmaasync.tools.peer.ServerFlags;
import io.rdmaasync.tools.peer.Session;
import io.rdmaasync.tools.peer.SessionRunner;
import io.rdmaasync.tools.peer.StartFlags;
import io.rdmaasync.tools.perftest.ForeignFlags;
import io.rdmaasync.tools.perftest.PerftestFlags;
import io.rdmaasync.tools.perftest.PerftestPeer;
import io.rdmaasync.tools.perftest.PerftestProgram;
import io.rdmaasync.tools.report.Fields;
import io.rdmaasync.tools.report.Key;
import io.rdmaasync.tools.report.OutputFlags;
import io.rdmaasync.tools.report.Report;
import io.rdmaasync.tools.report.Section;
import java.util.List;
import java.util.Optional;
import java.util.function.Consumer;
import java.util.function.Supplier;
import java.util.function.UnaryOperator;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Option;

/**
 * The base of the bandwidth and latency commands. It connects the ends, agrees on the settings,
 * runs the {@link SweepLoop}, and checks the threshold.
 */
public abstract class MeasuringCommand<F extends MeasuringFlags> implements Tool {
  /** The part of a command's help that says which flags reach the peer. */
  protected static final String EITHER_END =
      "Give the flags of 'What to run' to either end, and they reach the other. So do those of 'Device and network', except -d, -i and -x.";

  @Mixin private final StartFlags start = new StartFlags();
  @Mixin private final DeviceFlags deviceFlags = new DeviceFlags();

  @FlagGroup(FlagGroup.Kind.CONNECTION)
  @Option(
      names = {"-R", "--rdma-cm", "--rdma_cm"},
      description = "Connect through rdma_cm. Give it to both ends.")
  private boolean rdmaCm;

  @Mixin private final ServerFlags serverFlags = new ServerFlags();
  @Mixin private final PerftestFlags perftest = new PerftestFlags();
  @Mixin private final OutputFlags output = new OutputFlags();

  @FlagGroup(FlagGroup.Kind.OUTPUT)
  @Option(
      names = "--output",
      paramLabel = "FIGURE",
      description =
          "Print one bare number for each result, as perftest does: bandwidth (MiB/s), message_rate (millions a second) or latency (mean microseconds).")
  private @Nullable FigureOnly figureOnly;

  @Mixin private final QuietFlag quiet = new QuietFlag();

  private final PerftestProgram program;
  private final Supplier<F> newFlags;
  private final Thresholds thresholds = new Thresholds();
  private UnaryOperator<QueuePair> interceptor = UnaryOperator.identity();

  /** Creates the command that measures the same as this program of perftest. */
  protected MeasuringCommand(PerftestProgram program, Supplier<F> newFlags) {
    this.program = program;
    this.newFlags = newFlags;
  }

  /** Returns the settings that were given to this end. */
  protected abstract F flags();

  /** Checks that this machine can run the agreed settings, lists them, and returns the points. */
  protected abstract List<SweepPoint> prepare(Session session, F agreed);

  /** Returns how the results of these settings are shown. */
  protected abstract ResultView view(F agreed);

  /** Returns the tables and plots of the HTML page. */
  protected abstract List<Section> sections(List<Fields> results);

  /** Says how a result misses this end's threshold, if it does. */
  protected abstract Optional<String> miss(Fields result);

  /** Returns perftest as the far end. */
  protected abstract FarEnd farEnd(PerftestPeer peer);

  /** Wraps each measured queue pair, so that a test can inject faults and delays. */
  public final void intercept(UnaryOperator<QueuePair> interceptor) {
    this.interceptor = interceptor;
  }

  /** Returns what is measured. */
  protected final OperationKind operation() {
    return program.operation();
  }

  /** Returns the flags for perftest and other programs as the peer. */
  protected final PerftestFlags perftest() {
    return perftest;
  }

  @Override
  public final void run(Console console) {
    quiet.apply(console);
    Report report = output.open(console, program.command(), Machine.facts());
    report.sections(this::sections);
    report.sweep(flags().isSweep());
    report.run(
        () -> {
          ConnectionPlan plan = plan();
          flags().check(operation());
          checkFigureOnly();
          perftest.check(plan, flags(), flags().isSweep(), peerIsAnotherProgram());
          if (plan.forever()) {
            thresholds.reportAtOnce(console);
          }
          try (Device device = deviceFlags.open(plan, console)) {
            Usage.require(
                !rdmaCm || !device.info().isSoftware(),
                "-R needs an RDMA device, as the software device has no rdma_cm");
            measure(console, report, device, plan);
          }
          thresholds.check();
        });
  }

  private void checkFigureOnly() {
    if (figureOnly != null) {
      Usage.require(
          (figureOnly == FigureOnly.LATENCY) == program.latency(),
          "--output must be "
              + (program.latency() ? "latency" : "bandwidth or message_rate")
              + " for "
              + program.command());
      Usage.require(
          !output.takesStdout(),
          "--output takes stdout, so leave out --json, and give --csv and --report a file");
    }
  }

  @Override
  public final Optional<String> whyNot(String flag) {
    return ForeignFlags.whyNot(flag);
  }

  @Override
  public final void addFlags(CommandSpec command) {
    ForeignFlags.addTo(command);
  }

  /** Returns how to connect to the peer. It refuses bad usage before any device is opened. */
  protected ConnectionPlan plan() {
    boolean perftestHasIt = operation() != OperationKind.CALL;
    Usage.require(
        perftestHasIt || !perftest.isPeer(), "perftest has no calls, so leave out --perftest");
    // As in perftest, the end without a host is the server.
    ConnectionPlan plan =
        perftest.isPeer() && !start.namesRole()
            ? start.serverPlan(StartFlags.DEFAULT_PORT)
            : start.plan();
    return serverFlags
        .apply(plan)
        .withProtocol(
            rdmaCm ? Protocol.RDMA_CM : Protocol.AUTO,
            perftestHasIt ? "If the peer is " + program + ", add --perftest" : "");
  }

  /** Returns whether the peer is a program that sends no heartbeat. */
  protected boolean peerIsAnotherProgram() {
    return perftest.isPeer();
  }

  /** Connects to the peer, and measures. */
  protected void measure(Console console, Report report, Device device, ConnectionPlan plan)
      throws Exception {
    if (perftest.isPeer()) {
      ConnectionFields.describe(plan.role(), device.info(), report);
      boolean gidNamed = deviceFlags.options().gidIndex().isPresent();
      try (var peer =
          new PerftestPeer(program, perftest, plan, device, gidNamed, console, report)) {
        measureOnce(console, report, device, farEnd(peer));
      }
      return;
    }
    try {
      SessionRunner.run(console, report, device, plan, flags().path(), this::sweep);
    } catch (ToolException e) {
      // A server that listens through rdma_cm has no TCP port, and the other way round. So -R on
      // one end alone looks like a missing server.
      boolean hasChoice = !device.info().isSoftware() && !device.info().isIwarp();
      boolean neverMet =
          plan.role() == ConnectionPlan.Role.CLIENT && !report.context().has(Key.PATH);
      if (hasChoice
          && neverMet
          && e.getCause() instanceof RdmaException cause
          && cause.kind() == RdmaException.Kind.UNREACHABLE) {
        throw new ToolException(
            e.kind(), e.getMessage() + ". Give -R to both ends or to neither", cause);
      }
      throw e;
    }
  }

  /** Runs one trial with another program, which knows nothing of sweeps and repeats. */
  protected final void measureOnce(Console console, Report report, Device device, FarEnd farEnd)
      throws Exception {
    try (farEnd) {
      Trial.Outcome outcome = new Trial(console, device.info(), farEnd, interceptor).measure();
      Fields result = report.add(outcome.figures());
      printer(report, flags(), List.of(result)).print(result);
      if (outcome.failure() != null) {
        throw outcome.failure();
      }
      checkThreshold(result);
    }
  }

  /** Marks a result that misses its threshold, and remembers that for the exit code. */
  private void checkThreshold(Fields result) {
    miss(result).ifPresent(how -> thresholds.miss(result, how));
  }

  private void sweep(Session session) throws Exception {
    F agreed = session.agree(flags(), newFlags);
    agreed.check(operation());
    Report report = session.report();
    report.sweep(agreed.isSweep());
    ConnectionFields.listSettings(report, agreed);
    List<SweepPoint> points = prepare(session, agreed);
    Usage.require(
        (long) points.size() * agreed.repeat() <= MeasuringFlags.MAX_RUNS,
        "the points of a sweep times --repeat must be at most " + MeasuringFlags.MAX_RUNS);
    report
        .settings()
        .put("Length", agreed.length())
        .put("Warm-up", agreed.warmUp().toString())
        .put(
            "Runs of each point",
            agreed.repeat() == 1
                ? "1"
                : agreed.repeat() + ", in turn; the median is shown, and bars span all of them");
    String alone =
        session.oneProcess() ? ", both ends in this process (--server waits for another)" : "";
    session
        .console()
        .progress()
        .begin("Measuring on " + session.where() + alone + ": " + agreed.length());
    // In one process both ends get every result, so only the client checks the threshold.
    Consumer<Fields> checkThreshold =
        session.oneProcess() && session.server() ? _ -> {} : this::checkThreshold;
    ResultPrinter printer =
        printer(report, agreed, points.stream().map(SweepPoint::settings).toList());
    var loop =
        new SweepLoop(session, points, agreed.repeat(), view(agreed), printer, checkThreshold);
    if (!agreed.endless()) {
      loop.run(interceptor);
      return;
    }
    if (!(session.oneProcess() && session.server())) {
      thresholds.reportAtOnce(session.console());
    }
    loop.runUntilStopped(interceptor);
  }

  private ResultPrinter printer(Report report, F agreed, List<Fields> points) {
    return figureOnly != null
        ? figureOnly.printer(report.text(), perftest.gigabits())
        : new TextResults(report.text(), view(agreed), agreed, points);
  }
}
