package io.rdmaasync.tools.bandwidth;

import io.rdmaasync.tools.measure.LoopLimit;
import io.rdmaasync.tools.report.Fields;
import io.rdmaasync.tools.sweep.Pass;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.function.Function;

/** A pass with another program, in which each end knows only its own workers. */
final class OneEndPass implements Pass {
  private final Workload load;
  private final WorkerGroup group;
  private final Function<LoopLimit, CompletableFuture<?>> starter;
  private final BandwidthProgress progress;

  OneEndPass(Workload load, WorkerGroup group, Function<LoopLimit, CompletableFuture<?>> starter) {
    this.load = load;
    this.group = group;
    this.starter = starter;
    progress = new BandwidthProgress(load, group.size());
  }

  @Override
  public CompletableFuture<?> start(LoopLimit limit) {
    return starter.apply(limit);
  }

  @Override
  public long sample() {
    return group.sample();
  }

  @Override
  public String progress(LoopLimit limit, long soFar) {
    return progress.line(limit, soFar);
  }

  @Override
  public Result result() {
    return result(group.totals(0, false));
  }

  @Override
  public Optional<Fields> figuresSoFar() {
    return Optional.of(result(group.totalsSoFar()).figures().get());
  }

  private Result result(PassTotals totals) {
    return BandwidthFields.result(load, List.of(new DirectionTotals("", "", totals)));
  }
}
