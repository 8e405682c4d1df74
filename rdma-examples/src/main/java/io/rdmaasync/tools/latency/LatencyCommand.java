package io.rdmaasync.tools.latency;

import io.rdmaasync.Device;
import io.rdmaasync.QueuePair;
import io.rdmaasync.tools.cli.Console;
import io.rdmaasync.tools.cli.Durations;
import io.rdmaasync.tools.cli.Sizes;
import io.rdmaasync.tools.cli.Text;
import io.rdmaasync.tools.cli.Tool;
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
import java.time.Duration;
import java.util.List;
import java.util.concurrent.ExecutionException;
import java.util.function.UnaryOperator;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;

/** What the four latency commands share: flags, the sweep, and the reporting. */
abstract class LatencyCommand implements Tool {
  static final String SWEEPS =
      "--size takes a list (8,64,4k) or a range that doubles (8..64k). "
          + "Settings given on one end reach the other; the device, port, GID, outputs and --max-p99 stay local.%n";

  @Mixin private final LatencyFlags flags = new LatencyFlags();
  @Mixin private final DeviceFlags deviceFlags = new DeviceFlags();
  @Mixin private final StartFlags start = new StartFlags();
  @Mixin private final ServerFlags serverFlags = new ServerFlags();
  @Mixin private final OutputFlags output = new OutputFlags();

  @Option(
      names = "--max-p99",
      paramLabel = "MICROSECONDS",
      converter = Durations.Microseconds.class,
      description = "Exit with 3 if a p99 is above this. A unit may follow: 800ns, 2ms.")
  private @Nullable Duration mostP99;

  private final OperationKind operation;
  private final Thresholds thresholds = new Thresholds();

  /** Stands between the measurement and its queue pair. Tests put faults and delays here. */
  UnaryOperator<QueuePair> tap = UnaryOperator.identity();

  LatencyCommand(OperationKind operation) {
    this.operation = operation;
  }

  @Override
  public void run(Console console) {
    Report report = output.open(console, operation + "_lat");
    report.sections(LatencyViews::sections);
    report.sweep(flags.sizes().several());
    report.run(
        () -> {
          Plan plan = serverFlags.apply(start.plan());
          flags.check(operation);
          if (plan.forever()) {
            thresholds.tellAtOnce(console);
          }
          try (Device device = deviceFlags.open(plan, console)) {
            Sessions.run(console, report, device, plan, flags.path(), this::sweep);
          }
          thresholds.check();
        });
  }

  private void sweep(Session session) throws InterruptedException, ExecutionException {
    LatencyFlags agreed = session.agree(flags, LatencyFlags::new);
    agreed.check(operation);
    Report report = session.report();
    report.sweep(agreed.sizes().several());
    requireRoom(session, agreed.sizes().max());
    Session.listSettings(report, agreed);
    report.settings().put("Length", agreed.length()).put("Warm-up", agreed.warmUp().toString());
    session.console().note("Measuring on " + session.where() + ": " + agreed.length());
    List<Long> sizes = agreed.sizes().values();
    for (int i = 0; i < sizes.size(); i++) {
      report.context().putAll(describe(sizes.get(i)));
      try (var trial = new LatencyTrial(session, agreed, operation, sizes.get(i))) {
        LatencyTrial.Outcome outcome = trial.run(tap);
        Fields result = report.add(outcome.figures());
        if (!outcome.complete()) {
          Report.mark(result, session.interruption());
        } else if (!(session.oneProcess() && session.server())) {
          judge(result);
        }
        LatencyViews.printRow(report.text(), result, i == 0, agreed.warmUp().toString());
        boolean stop = session.agreeToStop();
        if (!outcome.complete() || (stop && i < sizes.size() - 1)) {
          throw session.interruption();
        }
      }
    }
  }

  private void requireRoom(Session session, long size) {
    operation.requireSupport(session.device().info(), size);
    int ends = session.sharesMachine() ? 2 : 1;
    Machine.requireMemory((double) ends * LatencyContext.memoryBytes(size), "lower --size");
    session.barrier("room");
  }

  private Fields describe(long size) {
    boolean pingPong = operation == OperationKind.SEND || operation == OperationKind.WRITE;
    return new Fields()
        .put("message_bytes", size)
        .put("measures", pingPong ? "half_round_trip" : "round_trip")
        .put("verified", false);
  }

  private void judge(Fields result) {
    if (mostP99 != null && result.has("p99_ns") && result.count("p99_ns") > mostP99.toNanos()) {
      thresholds.miss(
          result,
          "a p99 of %s us at %s is above --max-p99 %s us"
              .formatted(
                  Text.decimal(result.number("p99_ns") / 1000, 3),
                  Sizes.exact(result.count("message_bytes")),
                  Text.decimal(mostP99.toNanos() / 1e3, 3)));
    }
  }
}
