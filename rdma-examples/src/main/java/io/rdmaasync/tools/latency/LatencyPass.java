package io.rdmaasync.tools.latency;

import io.rdmaasync.tools.cli.Tasks;
import io.rdmaasync.tools.measure.LatencyHistogram;
import io.rdmaasync.tools.measure.LoopLimit;
import io.rdmaasync.tools.measure.WarmUp;
import io.rdmaasync.tools.peer.Session;
import io.rdmaasync.tools.report.Fields;
import io.rdmaasync.tools.report.Key;
import io.rdmaasync.tools.sweep.Pass;
import java.util.concurrent.CompletableFuture;

/** One pass of a {@link LatencyLoop} in a session. Both ends get the client's figures. */
final class LatencyPass implements Pass {
  private final Session session;
  private final LatencyLoop loop;
  private final Sampler sampler;
  private CompletableFuture<Fields> work = new CompletableFuture<>();

  LatencyPass(Session session, LatencyLoop loop, boolean callbacks) {
    this.session = session;
    this.loop = loop;
    sampler = new Sampler(loop, callbacks);
  }

  @Override
  public CompletableFuture<?> start(LoopLimit limit) {
    work = Tasks.start(loop.threads(), () -> session.server() ? answer() : time(limit));
    return work;
  }

  private Fields time(LoopLimit limit) {
    long nanos = sampler.sample(limit);
    loop.endPass();
    return new Fields().put("nanos", nanos).put("cut_short", limit.wasCutShort());
  }

  private Fields answer() {
    sampler.answer(Long.MAX_VALUE);
    return session.peer().receive("samples");
  }

  @Override
  public String progress(LoopLimit limit, long soFar) {
    return session.server() ? "measuring" : sampler.progress(limit);
  }

  @Override
  public Result result() {
    Fields summary = work.join();
    if (!session.server()) {
      session.peer().send("samples", summary.putAll(sampler.summary()));
    }
    long nanos = summary.count("nanos");
    return new Result(
        new WarmUp.Totals(summary.count(Key.SAMPLES), nanos),
        summary.flag("cut_short"),
        () -> LatencyHistogram.readSummary(summary).put(Key.SECONDS, nanos / 1e9));
  }
}
