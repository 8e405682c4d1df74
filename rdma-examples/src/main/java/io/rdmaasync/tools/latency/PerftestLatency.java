package io.rdmaasync.tools.latency;

import io.rdmaasync.MemoryRegion;
import io.rdmaasync.MemorySlice;
import io.rdmaasync.QueuePair;
import io.rdmaasync.RemoteMemory;
import io.rdmaasync.tools.cli.Tasks;
import io.rdmaasync.tools.cli.TextFormat;
import io.rdmaasync.tools.measure.LoopLimit;
import io.rdmaasync.tools.measure.Machine;
import io.rdmaasync.tools.measure.OperationKind;
import io.rdmaasync.tools.measure.WarmUp;
import io.rdmaasync.tools.perftest.PerftestPeer;
import io.rdmaasync.tools.report.Fields;
import io.rdmaasync.tools.report.Key;
import io.rdmaasync.tools.sweep.FarEnd;
import io.rdmaasync.tools.sweep.Pass;
import java.io.IOException;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.function.LongSupplier;
import java.util.function.UnaryOperator;

/** A latency run with perftest. Each end has only the times that it has taken itself. */
final class PerftestLatency implements FarEnd {
  private static final long WARM_UP_PASS_BYTES = 4 << 20;
  private static final long MAX_IN_A_WARM_UP_PASS = 500;

  /** One end of the ping-pong, with its loop. */
  private record End(LatencyLoop loop, boolean server) {}

  private final PerftestPeer peer;
  private final LatencyFlags flags;
  private final OperationKind operation;
  private final long size;
  private final long count;
  private final MemoryRegion memory;
  private End end = new End(LatencyLoop.idle(), true);

  PerftestLatency(PerftestPeer peer, LatencyFlags flags) {
    this.peer = peer;
    this.flags = flags;
    operation = peer.program().operation();
    size = flags.sizes(peer.program().defaultSize()).max();
    count = flags.count(peer.program().defaultCount());
    operation.requireSupport(peer.device().info(), size);
    Machine.requireMemory(2.0 * LatencyContext.memoryBytes(size), "lower --size");
    memory = LatencyContext.allocate(peer.device(), operation, size);
  }

  @Override
  public Ready connect(UnaryOperator<QueuePair> interceptor, WarmUp.Pass together)
      throws IOException, InterruptedException {
    peer.report().context().putAll(LatencyCommand.describe(operation, size));
    peer.report().settings().put("Length", TextFormat.count(count, "round"));
    peer.open(size, count, "");
    WarmUp.Outcome warmUp = warmUp();
    QueuePair queuePair =
        peer.createQueuePairs(flags.path(size), List.of(offer(memory))).getFirst();
    end = end(peer.server(), queuePair, memory, peer.connect(flags, size).getFirst());
    return new Ready(
        warmUp,
        new Fields().put(Key.CALLBACKS, flags.callbacks()),
        queuePair.connection(),
        () -> new LoopLimit(count, LoopLimit.NO_TIME_LIMIT));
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

  private WarmUp.Outcome warmUp() throws InterruptedException {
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
                      run(client, sampler(client), rounds), run(server, sampler(server), rounds));
              return new WarmUp.Totals(rounds, Tasks.all(ends).get().getFirst());
            };
          });
    }
  }

  private Sampler sampler(End end) {
    return new Sampler(end.loop(), flags.callbacks());
  }

  /** Runs one end for so many rounds, and yields the nanoseconds of those that it timed. */
  private CompletableFuture<Long> run(End end, Sampler sampler, long rounds) {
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

  @Override
  public Pass nextPass() {
    Sampler sampler = sampler(end);
    peer.start(() -> {});
    return new Pass() {
      private CompletableFuture<Long> nanos = CompletableFuture.completedFuture(0L);

      @Override
      public CompletableFuture<?> start(LoopLimit limit) {
        if (!peer.idle()) {
          nanos = run(end, sampler, count);
        }
        return nanos;
      }

      @Override
      public long sample() {
        return sampler.rounds();
      }

      @Override
      public String progress(LoopLimit limit, long soFar) {
        return sampler.progress(limit);
      }

      @Override
      public Result result() {
        return new Result(
            WarmUp.Totals.NOTHING,
            false,
            () -> sampler.summary().put(Key.SECONDS, nanos.join() / 1e9));
      }
    };
  }

  @Override
  public void watch(LoopLimit limit, CompletableFuture<?> work, LongSupplier tick)
      throws InterruptedException {
    peer.watch(limit, work, tick);
  }

  @Override
  public Fields finish(Fields figures) {
    peer.finish();
    return new Fields();
  }

  @Override
  public void close() {
    memory.close();
  }
}
