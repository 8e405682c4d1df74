package io.rdmaasync.tools.latency;

import io.rdmaasync.Access;
import io.rdmaasync.MemoryRegion;
import io.rdmaasync.QueuePair;
import io.rdmaasync.tools.cli.Tasks;
import io.rdmaasync.tools.cli.Text;
import io.rdmaasync.tools.measure.Latencies;
import io.rdmaasync.tools.measure.Limit;
import io.rdmaasync.tools.measure.Meter;
import io.rdmaasync.tools.measure.OperationKind;
import io.rdmaasync.tools.measure.Progress;
import io.rdmaasync.tools.measure.WarmUp;
import io.rdmaasync.tools.peer.Session;
import io.rdmaasync.tools.report.Fields;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.UnaryOperator;

/** One message size at one end: connect, warm up, measure. Both ends get the client's figures. */
final class LatencyTrial implements AutoCloseable {
  /** The figures of a trial, and whether it ran to its end. */
  record Outcome(Fields figures, boolean complete) {}

  private final Session session;
  private final LatencyFlags flags;
  private final OperationKind operation;
  private final long size;
  private final QueuePair queuePair;
  private final MemoryRegion memory;
  private final AtomicLong rounds = new AtomicLong();
  private Fields cost = new Fields();

  LatencyTrial(Session session, LatencyFlags flags, OperationKind operation, long size) {
    this.session = session;
    this.flags = flags;
    this.operation = operation;
    this.size = size;
    queuePair = session.peer().openQueuePairs(List.of(flags.path(size))).getFirst();
    Access[] access =
        switch (operation) {
          case SEND -> new Access[0];
          case WRITE -> new Access[] {Access.REMOTE_WRITE};
          case READ -> new Access[] {Access.REMOTE_READ};
          case ATOMIC -> new Access[] {Access.REMOTE_ATOMIC};
        };
    memory = session.device().allocate(LatencyContext.memoryBytes(size), access);
    memory.segment().fill((byte) 0x5a);
  }

  Outcome run(UnaryOperator<QueuePair> tap) throws InterruptedException, ExecutionException {
    var context =
        new LatencyContext(
            session.peer(), session.server(), tap.apply(queuePair), memory, size, flags.verify());
    LatencyLoop loop =
        switch (operation) {
          case SEND -> new SendLatencyLoop(context);
          case WRITE -> new WriteLatencyLoop(context);
          case READ -> new ReadLatencyLoop(context);
          case ATOMIC -> new AtomicLatencyLoop(context);
        };
    WarmUp.Done warmUp =
        flags
            .warmUp()
            .run(
                session,
                Long.MAX_VALUE,
                limit -> {
                  Fields account = pass(loop, limit, false);
                  return new WarmUp.Done(account.count("samples"), account.count("nanos"));
                });
    Fields measured = pass(loop, flags.limit(), true);
    Fields peerCost = session.peer().exchange("cost", cost);
    var figures =
        new Fields()
            .put("verified", flags.verify())
            .put("callbacks", flags.callbacks())
            .put("mtu", queuePair.connection().mtu())
            .putAll(Latencies.readSummary(measured))
            .put("seconds", measured.count("nanos") / 1e9)
            .put("warmup_samples", warmUp.turns())
            .put("warmup_seconds", warmUp.nanos() / 1e9)
            .putAll(cost);
    if (!session.oneProcess()) {
      figures
          .put("peer_cpu_percent", peerCost.number("cpu_percent"))
          .put("peer_gc_pauses", peerCost.count("gc_pauses"))
          .put("peer_gc_pause_seconds", peerCost.number("gc_pause_seconds"));
    }
    return new Outcome(figures, !measured.flag("cut_short"));
  }

  /** Plays a pass, and returns the client's account of it. */
  private Fields pass(LatencyLoop loop, Limit limit, boolean measured)
      throws InterruptedException, ExecutionException {
    var latencies = new Latencies();
    var device = session.device().info();
    Meter.prepare();
    session.barrier("start");
    var meter = Meter.start(device);
    var threads = loop.spins() ? Thread.ofPlatform().daemon() : Thread.ofVirtual();
    var work =
        Tasks.start(threads, () -> session.server() ? serve(loop) : play(loop, limit, latencies));
    try (var progress = new Progress(session.console())) {
      Fields account = limit.watch(work, () -> tick(progress, limit, measured));
      cost = meter.read();
      if (!session.server()) {
        session.peer().send("samples", account.putAll(latencies.summary()));
      }
      return account;
    }
  }

  private Fields play(LatencyLoop loop, Limit limit, Latencies latencies) {
    long start = System.nanoTime();
    rounds.set(0);
    if (flags.callbacks()) {
      Relay.run(
          () ->
              limit.allows(rounds.getPlain())
                  ? loop.startRound().thenApply(nanos -> record(latencies, nanos))
                  : CompletableFuture.completedFuture(false));
    } else {
      while (limit.allows(rounds.getPlain())) {
        record(latencies, loop.round());
      }
    }
    long nanos = System.nanoTime() - start;
    loop.endPass();
    return new Fields().put("nanos", nanos).put("cut_short", limit.wasCutShort());
  }

  private boolean record(Latencies latencies, long nanos) {
    latencies.record(nanos);
    rounds.setRelease(rounds.getPlain() + 1);
    return true;
  }

  private Fields serve(LatencyLoop loop) {
    if (flags.callbacks()) {
      loop.answerInStages();
    } else {
      loop.answer();
    }
    return session.peer().receive("samples");
  }

  private void tick(Progress progress, Limit limit, boolean measured) {
    if (measured) {
      progress.update(
          () ->
              session.server()
                  ? "measuring"
                  : "measuring, %d%%: %s"
                      .formatted(
                          limit.percent((double) rounds.get()),
                          Text.count(rounds.get(), "sample")));
    }
    if (session.stopRequested()) {
      limit.cutShort();
    }
  }

  @Override
  public void close() {
    queuePair.close();
    memory.close();
    memory.closed().join();
  }
}
