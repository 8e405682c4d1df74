package io.rdmaasync.tools.sweep;

import io.rdmaasync.ConnectionInfo;
import io.rdmaasync.DeviceInfo;
import io.rdmaasync.QueuePair;
import io.rdmaasync.tools.cli.Console;
import io.rdmaasync.tools.cli.ToolException;
import io.rdmaasync.tools.measure.CostMeter;
import io.rdmaasync.tools.measure.LoopLimit;
import io.rdmaasync.tools.measure.WarmUp;
import io.rdmaasync.tools.report.Fields;
import io.rdmaasync.tools.report.Key;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.ExecutionException;
import java.util.function.UnaryOperator;
import org.jspecify.annotations.Nullable;

/**
 * One run of one point at one end: connect, warm up, measure. It is the same with every far end.
 */
final class Trial {
  /**
   * The figures of a measured pass.
   *
   * @param complete whether it ran to its end
   * @param failure what ended it, if it failed and has figures all the same
   */
  record Outcome(Fields figures, boolean complete, @Nullable ToolException failure) {}

  private final Console console;
  private final DeviceInfo device;
  private final FarEnd farEnd;
  private final FarEnd.Ready ready;

  /** Connects and warms up. Each measured queue pair is wrapped by {@code interceptor}. */
  Trial(Console console, DeviceInfo device, FarEnd farEnd, UnaryOperator<QueuePair> interceptor)
      throws Exception {
    this.console = console;
    this.device = device;
    this.farEnd = farEnd;
    CostMeter.prepare();
    ready =
        farEnd.connect(
            interceptor,
            limit -> {
              Pass pass = farEnd.nextPass();
              farEnd.watch(limit, pass.start(limit), pass::sample);
              return pass.result().done();
            });
  }

  /** Measures one pass. */
  Outcome measure() throws InterruptedException {
    LoopLimit limit = ready.limits().get();
    Pass pass = farEnd.nextPass();
    var meter = CostMeter.start(device);
    Fields figures = null;
    WarmUp.Outcome judged = ready.warmUp();
    ToolException failure = null;
    boolean complete = false;
    try (var line = console.progress().line()) {
      farEnd.watch(
          limit,
          pass.start(limit),
          () -> {
            long soFar = pass.sample();
            line.update(() -> pass.progress(limit, soFar));
            return soFar;
          });
      Fields cost = meter.read();
      judged = judged.judgedBy(meter.cpuUse());
      Pass.Result result = pass.result();
      figures = figures(result.figures().get(), cost);
      Fields theirs = farEnd.finish(judged.addTo(new Fields().putAll(figures)));
      figures.putAll(theirs);
      judged = judged.with(List.of(theirs));
      complete = !result.cutShort();
    } catch (ExecutionException | ToolException e) {
      failure = ToolException.from(e);
      Fields soFar = pass.figuresSoFar().orElse(null);
      if (soFar == null) {
        throw failure;
      }
      figures = figures != null ? figures : figures(soFar, meter.read());
    }
    judged
        .addTo(figures)
        .put(
            Key.INLINE_BYTES,
            Optional.ofNullable(ready.connection()).map(ConnectionInfo::inlineBytes).orElse(null));
    return new Outcome(figures, complete, failure);
  }

  private Fields figures(Fields measured, Fields cost) {
    return new Fields()
        .putAll(ready.settings())
        .put(Key.MTU, Optional.ofNullable(ready.connection()).map(ConnectionInfo::mtu).orElse(null))
        .putAll(measured)
        .put(
            measured.has(Key.SAMPLES) ? Key.WARMUP_SAMPLES : Key.WARMUP_MESSAGES,
            ready.warmUp().done().iterations())
        .put(Key.WARMUP_SECONDS, ready.warmUp().done().nanos() / 1e9)
        .putAll(cost);
  }
}
