package io.rdmaasync.tools.latency;

import io.rdmaasync.tools.cli.Durations;
import io.rdmaasync.tools.cli.FlagGroup;
import io.rdmaasync.tools.cli.Sizes;
import io.rdmaasync.tools.cli.SweepValues;
import io.rdmaasync.tools.cli.TextFormat;
import io.rdmaasync.tools.cli.Usage;
import io.rdmaasync.tools.measure.Machine;
import io.rdmaasync.tools.measure.OperationKind;
import io.rdmaasync.tools.peer.Session;
import io.rdmaasync.tools.perftest.PerftestPeer;
import io.rdmaasync.tools.perftest.PerftestProgram;
import io.rdmaasync.tools.report.Fields;
import io.rdmaasync.tools.report.Key;
import io.rdmaasync.tools.report.Section;
import io.rdmaasync.tools.sweep.FarEnd;
import io.rdmaasync.tools.sweep.MeasuringCommand;
import io.rdmaasync.tools.sweep.ResultView;
import io.rdmaasync.tools.sweep.SweepPoint;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;

/** The base of the latency commands. */
@FlagGroup(FlagGroup.Kind.OUTPUT)
abstract class LatencyCommand extends MeasuringCommand<LatencyFlags> {
  static final String SWEEPS =
      "To sweep, give --size a list (8,64,4k) or a range that doubles (8..64k). Each size is a point, and is measured on its own. "
          + EITHER_END;

  @Mixin private final LatencyFlags flags = new LatencyFlags();

  @Option(
      names = "--max-p99",
      paramLabel = "MICROSECONDS",
      converter = Durations.Microseconds.class,
      description =
          "Exit with 3 if the 99th percentile is above this. A unit may follow: 800ns, 2ms.")
  private @Nullable Duration maxP99;

  LatencyCommand(OperationKind operation) {
    super(new PerftestProgram(operation, true), LatencyFlags::new);
  }

  @Override
  protected LatencyFlags flags() {
    return flags;
  }

  @Override
  protected List<SweepPoint> prepare(Session session, LatencyFlags agreed) {
    SweepValues sizes = agreed.sizes(Long.BYTES);
    requireCapacity(session, sizes.max());
    return sizes.values().stream()
        .map(
            size ->
                new SweepPoint(
                    describe(operation(), size),
                    () -> new OwnLatency(session, agreed, operation(), size),
                    agreed.comparesTcp() ? () -> new TcpLatency(session, agreed, size) : null))
        .toList();
  }

  private void requireCapacity(Session session, long size) {
    operation().requireSupport(session.device().info(), size);
    int ends = session.sharesMachine() ? 2 : 1;
    Machine.requireMemory((double) ends * LatencyContext.memoryBytes(size), "lower --size");
    session.barrier("room");
  }

  static Fields describe(OperationKind operation, long size) {
    boolean pingPong = operation == OperationKind.SEND || operation == OperationKind.WRITE;
    return new Fields()
        .put(Key.MESSAGE_BYTES, size)
        .put(Key.MEASURES, pingPong ? "half_round_trip" : "round_trip")
        .put(Key.VERIFIED, false);
  }

  @Override
  protected ResultView view(LatencyFlags agreed) {
    return new LatencyView();
  }

  @Override
  protected List<Section> sections(List<Fields> results) {
    return new LatencyView().sections(results);
  }

  @Override
  protected Optional<String> miss(Fields result) {
    if (maxP99 == null || !result.has(Key.P99_NS) || result.count(Key.P99_NS) <= maxP99.toNanos()) {
      return Optional.empty();
    }
    return Optional.of(
        "a p99 of %s us at %s is above --max-p99 %s us"
            .formatted(
                TextFormat.decimal(result.number(Key.P99_NS) / 1000, 3),
                Sizes.exact(result.count(Key.MESSAGE_BYTES)),
                TextFormat.decimal(maxP99.toNanos() / 1e3, 3)));
  }

  @Override
  protected FarEnd farEnd(PerftestPeer peer) {
    Usage.require(
        maxP99 == null || !peer.server() || operation() == OperationKind.WRITE,
        "only the client takes the times with --perftest, so a server has none for --max-p99");
    return new PerftestLatency(peer, flags);
  }
}
