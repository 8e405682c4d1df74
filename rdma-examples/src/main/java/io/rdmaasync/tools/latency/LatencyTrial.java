package io.rdmaasync.tools.latency;

import io.rdmaasync.MemoryRegion;
import io.rdmaasync.QueuePair;
import io.rdmaasync.QueuePairOptions;
import io.rdmaasync.RemoteMemory;
import io.rdmaasync.tools.cli.Progress;
import io.rdmaasync.tools.cli.Tasks;
import io.rdmaasync.tools.measure.CostMeter;
import io.rdmaasync.tools.measure.LatencyHistogram;
import io.rdmaasync.tools.measure.LoopLimit;
import io.rdmaasync.tools.measure.OperationKind;
import io.rdmaasync.tools.measure.WarmUp;
import io.rdmaasync.tools.peer.CallLink;
import io.rdmaasync.tools.peer.Session;
import io.rdmaasync.tools.report.Fields;
import io.rdmaasync.tools.sweep.Trial;
import java.util.List;
import java.util.concurrent.ExecutionException;
import java.util.function.UnaryOperator;
import org.jspecify.annotations.Nullable;

/** One message size at one end: connect, warm up, measure. Both ends get the client's figures. */
final class LatencyTrial implements Trial {

  private final Session session;
  private final LatencyFlags flags;
  private final OperationKind operation;
  private final long size;
  private final QueuePair queuePair;
  private final MemoryRegion memory;
  private final @Nullable CallLink calls;

  private Fields cost = new Fields();
  private CostMeter.CpuUse cpuUse = new CostMeter.CpuUse(0, 0, 0, 0);

  LatencyTrial(Session session, LatencyFlags flags, OperationKind operation, long size) {
    this.session = session;
    this.flags = flags;
    this.operation = operation;
    this.size = size;
    QueuePairOptions options = flags.path(size);
    if (operation == OperationKind.CALL) {
      memory = LatencyContext.allocateForCalls(session.device(), session.server(), size);
      calls = CallLatencyLoop.connect(session, options, size, memory);
      queuePair = calls.queuePair();
    } else {
      calls = null;
      queuePair = session.peer().openQueuePairs(List.of(options)).getFirst();
      memory = LatencyContext.allocate(session.device(), operation, size);
    }
  }

  @Override
  public Outcome run(UnaryOperator<QueuePair> interceptor)
      throws InterruptedException, ExecutionException {
    var context =
        new LatencyContext(
            session.server(),
            interceptor.apply(queuePair),
            memory,
            swapFirstBuffers(),
            size,
            flags.verify());
    LatencyLoop loop =
        calls == null
            ? LatencyLoop.of(operation, context)
            : session.server() ? LatencyLoop.idle() : new CallLatencyLoop(context, calls.client(0));
    WarmUp.Outcome warmUp =
        flags
            .warmUp()
            .run(
                session.console(),
                Long.MAX_VALUE,
                limit -> {
                  Fields summary = pass(loop, limit, false);
                  return new WarmUp.Totals(summary.count("samples"), summary.count("nanos"));
                },
                session::agreeToGoOn);
    Fields measured = pass(loop, flags.limit(), true);
    warmUp = warmUp.judgedBy(cpuUse);
    Fields peerCost = session.peer().exchange("cost", warmUp.addTo(new Fields().putAll(cost)));
    var figures =
        new Fields()
            .put("verified", flags.verify())
            .put("callbacks", flags.callbacks())
            .put("mtu", queuePair.connection().mtu())
            .putAll(LatencyHistogram.readSummary(measured))
            .put("seconds", measured.count("nanos") / 1e9)
            .put("warmup_samples", warmUp.done().iterations())
            .put("warmup_seconds", warmUp.done().nanos() / 1e9)
            .putAll(cost);
    if (!session.oneProcess()) {
      figures
          .put("peer_cpu_percent", peerCost.number("cpu_percent"))
          .put("peer_gc_pauses", peerCost.count("gc_pauses"))
          .put("peer_gc_pause_seconds", peerCost.number("gc_pause_seconds"));
    }
    warmUp
        .with(List.of(peerCost))
        .addTo(figures)
        .put("inline_bytes", queuePair.connection().inlineBytes());
    return new Outcome(figures, !measured.flag("cut_short"));
  }

  /**
   * Gives the peer this end's first buffer, and returns the peer's. Sends and calls need neither.
   */
  private RemoteMemory swapFirstBuffers() {
    if (operation == OperationKind.SEND || operation == OperationKind.CALL) {
      return RemoteMemory.of(0, 0, 0);
    }
    RemoteMemory remote = session.peer().exchange(memory.slice(0, size).remote());
    if (remote.length() != size) {
      throw new IllegalArgumentException("the peer's memory does not fit the agreed settings");
    }
    return remote;
  }

  /** Runs a pass, and returns the client's summary of it on both ends. */
  private Fields pass(LatencyLoop loop, LoopLimit limit, boolean measured)
      throws InterruptedException, ExecutionException {
    var sampler = new Sampler(loop, flags.callbacks());
    var device = session.device().info();
    CostMeter.prepare();
    session.barrier("start");
    var meter = CostMeter.start(device);
    var work =
        Tasks.start(
            loop.threads(),
            () -> session.server() ? serve(sampler) : measureRounds(loop, sampler, limit));
    try (var progress = session.console().progress().line()) {
      Fields summary = limit.watch(work, () -> tick(progress, sampler, limit, measured));
      cost = meter.read();
      cpuUse = meter.cpuUse();
      if (!session.server()) {
        session.peer().send("samples", summary.putAll(sampler.summary()));
      }
      return summary;
    }
  }

  private Fields measureRounds(LatencyLoop loop, Sampler sampler, LoopLimit limit) {
    long nanos = sampler.sample(limit);
    loop.endPass();
    return new Fields().put("nanos", nanos).put("cut_short", limit.wasCutShort());
  }

  private Fields serve(Sampler sampler) {
    sampler.answer(Long.MAX_VALUE);
    return session.peer().receive("samples");
  }

  private void tick(Progress.Line progress, Sampler sampler, LoopLimit limit, boolean measured) {
    if (measured) {
      progress.update(() -> session.server() ? "measuring" : sampler.progress(limit));
    }
    if (session.stopRequested()) {
      limit.cutShort();
    }
  }

  @Override
  public void close() {
    if (calls != null) {
      calls.close();
    }
    queuePair.close();
    memory.close();
    memory.closed().join();
  }
}
