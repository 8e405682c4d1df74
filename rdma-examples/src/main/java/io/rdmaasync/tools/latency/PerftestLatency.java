package io.rdmaasync.tools.latency;

import io.rdmaasync.ConnectionInfo;
import io.rdmaasync.Device;
import io.rdmaasync.MemorySlice;
import io.rdmaasync.QueuePair;
import io.rdmaasync.RemoteMemory;
import io.rdmaasync.tools.cli.Tasks;
import io.rdmaasync.tools.cli.TextFormat;
import io.rdmaasync.tools.measure.CostMeter;
import io.rdmaasync.tools.measure.LoopLimit;
import io.rdmaasync.tools.measure.Machine;
import io.rdmaasync.tools.measure.OperationKind;
import io.rdmaasync.tools.measure.WarmUp;
import io.rdmaasync.tools.peer.ConnectionFields;
import io.rdmaasync.tools.perftest.PerftestPeer;
import io.rdmaasync.tools.report.Fields;
import io.rdmaasync.tools.report.Origin;
import io.rdmaasync.tools.report.Report;
import java.io.IOException;
import java.util.List;
import java.util.concurrent.CompletableFuture;

/** A latency run with perftest. Each end has only the times that it has taken itself. */
final class PerftestLatency {
  private static final long WARM_UP_PASS_BYTES = 4 << 20;
  private static final long MAX_IN_A_WARM_UP_PASS = 500;

  /** One end of the ping-pong, with its loop. */
  private record End(LatencyLoop loop, boolean server) {}

  private final PerftestPeer peer;
  private final LatencyFlags flags;
  private final OperationKind operation;
  private final long size;
  private final long count;

  PerftestLatency(PerftestPeer peer, LatencyFlags flags) {
    this.peer = peer;
    this.flags = flags;
    operation = peer.program().operation();
    size = flags.sizes(peer.program().defaultSize()).max();
    count = flags.count(peer.program().defaultCount());
  }

  /** Runs to the end, and returns the result that it has added to the report. */
  Fields run() throws IOException, InterruptedException {
    Device device = peer.device();
    operation.requireSupport(device.info(), size);
    Machine.requireMemory(2.0 * LatencyContext.memoryBytes(size), "lower --size");
    peer.report().context().putAll(LatencyCommand.describe(operation, size));
    peer.report().settings().put("Length", TextFormat.count(count, "round"));
    try (var memory = LatencyContext.allocate(device, operation, size)) {
      peer.open(size, count, "");
      WarmUp.Outcome warmUp = warmUp(memory);
      QueuePair queuePair =
          peer.createQueuePairs(flags.path(size), List.of(offer(memory))).getFirst();
      RemoteMemory remote = peer.connect(flags, size).getFirst();
      return measure(end(peer.server(), queuePair, memory, remote), queuePair.connection(), warmUp);
    }
  }

  private RemoteMemory offer(MemorySlice memory) {
    return operation == OperationKind.SEND
        ? RemoteMemory.of(0, 0, 0)
        : memory.slice(0, size).remote();
  }

  private End end(boolean server, QueuePair queuePair, MemorySlice memory, RemoteMemory remote) {
    var context = new LatencyContext(server, queuePair, memory, remote, size, false);
    return new End(
        operation == OperationKind.WRITE
            ? new PerftestWriteLoop(context)
            : LatencyLoop.of(operation, context),
        server);
  }

  private WarmUp.Outcome warmUp(MemorySlice memory) throws InterruptedException {
    long rounds = Math.clamp(WARM_UP_PASS_BYTES / size, 2, MAX_IN_A_WARM_UP_PASS);
    try (var other = LatencyContext.allocate(peer.device(), operation, size)) {
      return peer.warmUp(
          flags.warmUp(),
          flags.path(size),
          (near, far) -> {
            End client = end(false, near, memory, offer(other));
            End server = end(true, far, other, offer(memory));
            return _ -> {
              var ends =
                  List.of(
                      start(client, sampler(client), rounds),
                      start(server, sampler(server), rounds));
              return new WarmUp.Totals(rounds, Tasks.all(ends).get().getFirst());
            };
          });
    }
  }

  private Sampler sampler(End end) {
    return new Sampler(end.loop(), flags.callbacks());
  }

  /** Runs one end for so many rounds, and yields the nanoseconds of those that it timed. */
  private CompletableFuture<Long> start(End end, Sampler sampler, long rounds) {
    boolean bothTime = operation == OperationKind.WRITE;
    return Tasks.start(
        end.loop().threads(),
        () -> {
          if (end.server() && !bothTime) {
            sampler.answer(rounds);
            return 0L;
          }
          boolean answersLast = bothTime && !end.server();
          long nanos =
              sampler.sample(
                  new LoopLimit(answersLast ? rounds - 1 : rounds, LoopLimit.NO_TIME_LIMIT));
          if (answersLast) {
            end.loop().endPass();
          }
          return nanos;
        });
  }

  private Fields measure(End end, ConnectionInfo connection, WarmUp.Outcome warmUp)
      throws InterruptedException {
    Sampler sampler = sampler(end);
    peer.start(() -> {});
    var meter = CostMeter.start(peer.device().info());
    long nanos = peer.idle() ? awaitClient() : watch(start(end, sampler, count), sampler);
    WarmUp.Outcome judged = warmUp.judgedBy(meter.cpuUse());
    var figures =
        new Fields()
            .put("callbacks", flags.callbacks())
            .put("mtu", connection.mtu())
            .putAll(sampler.summary())
            .put("seconds", nanos / 1e9)
            .put("warmup_samples", warmUp.done().iterations())
            .put("warmup_seconds", warmUp.done().nanos() / 1e9)
            .putAll(meter.read());
    // The result is added only after this, because an idle server learns from the client's last
    // message that the run succeeded.
    peer.finish();
    Report report = peer.report();
    Fields result = report.add(judged.addTo(figures).put("inline_bytes", connection.inlineBytes()));
    if (result.count("samples") > 0) {
      new LatencyView(flags).print(report.text(), result, true);
    } else {
      report
          .text()
          .printf(
              "%s: %s%n%s%nThe client has finished, and has the times%n",
              report.command(), ConnectionFields.where(result), Origin.describe(result));
    }
    return result;
  }

  private long awaitClient() {
    peer.awaitClient();
    return 0;
  }

  private long watch(CompletableFuture<Long> work, Sampler sampler) throws InterruptedException {
    var limit = new LoopLimit(count, LoopLimit.NO_TIME_LIMIT);
    try (var progress = peer.console().progress().line()) {
      return peer.watch(
          limit,
          work,
          () -> {
            progress.update(() -> sampler.progress(limit));
            return sampler.rounds();
          });
    }
  }
}
