package io.rdmaasync.tools.bandwidth;

import io.rdmaasync.Device;
import io.rdmaasync.MemoryRegion;
import io.rdmaasync.MemorySlice;
import io.rdmaasync.QueuePair;
import io.rdmaasync.QueuePairOptions;
import io.rdmaasync.RemoteMemory;
import io.rdmaasync.tools.cli.TextFormat;
import io.rdmaasync.tools.measure.LoopLimit;
import io.rdmaasync.tools.measure.Machine;
import io.rdmaasync.tools.measure.OperationKind;
import io.rdmaasync.tools.measure.Payload;
import io.rdmaasync.tools.measure.WarmUp;
import io.rdmaasync.tools.perftest.PerftestPeer;
import io.rdmaasync.tools.perftest.PerftestProgram;
import io.rdmaasync.tools.report.Fields;
import io.rdmaasync.tools.report.Key;
import io.rdmaasync.tools.report.Report;
import io.rdmaasync.tools.sweep.FarEnd;
import io.rdmaasync.tools.sweep.Pass;
import java.io.IOException;
import java.util.Collections;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.function.IntFunction;
import java.util.function.LongSupplier;
import java.util.function.Supplier;
import java.util.function.UnaryOperator;
import java.util.stream.IntStream;

/**
 * A bandwidth run with perftest as the peer. It follows perftest in two ways: the client starts
 * every operation, even sends, and the count is that of each queue pair, which its workers share.
 */
final class PerftestBandwidth implements FarEnd {
  private static final RemoteMemory NOTHING = RemoteMemory.of(0, 0, 0);
  private static final long WARM_UP_PASS_BYTES = 16 << 20;
  private static final long MAX_IN_A_WARM_UP_PASS = 5000;

  private final PerftestPeer peer;
  private final BandwidthFlags flags;
  private final Workload load;
  private final long count;
  private final long offerBytes;
  private final MemoryRegion memory;
  private final QueuePairOptions options;
  private List<QueuePair> queuePairs = List.of();
  private List<RemoteMemory> targets = List.of();

  PerftestBandwidth(PerftestPeer peer, BandwidthFlags flags) {
    this.peer = peer;
    this.flags = flags;
    load = flags.perftestWorkload(peer.program());
    count = flags.count(peer.program().defaultCount());
    Device device = peer.device();
    options = flags.queuePair(load, device.info());
    load.operation().requireSupport(device.info(), load.size());
    offerBytes = Math.max(load.stride(), PerftestPeer.MIN_OFFER_BYTES);
    long bytes = peer.idle() ? load.qps() * offerBytes : load.bufferBytes();
    Machine.requireMemory((double) bytes, "lower --workers, --qps or --size");
    memory = device.allocate(bytes, load.operation().remoteAccess());
    memory.segment().fill((byte) 0x5a);
  }

  @Override
  public Ready connect(UnaryOperator<QueuePair> interceptor, WarmUp.Pass together)
      throws IOException, InterruptedException {
    Report report = peer.report();
    report.context().putAll(load.describe()).put(Key.DIRECTION, load.direction(false));
    BandwidthCommand.listSettings(report, List.of(load));
    report
        .settings()
        .put("Direction", load.direction(false))
        .put("Length", TextFormat.count(count, "message") + " on each queue pair");
    long inFlight = (long) load.depth() * load.workersOn(0);
    peer.open(
        load.size(),
        count,
        (load.qps() > 1 ? " -q " + load.qps() : "")
            + (inFlight == PerftestProgram.DEFAULT_DEPTH || !peer.server()
                ? ""
                : " -t " + inFlight));
    WarmUp.Outcome warmUp =
        peer.warmUp(flags.warmUp(), options, (near, far) -> _ -> warmUpPass(near, far));
    List<RemoteMemory> offers =
        IntStream.range(0, load.qps())
            .mapToObj(
                q -> peer.idle() ? memory.slice(q * offerBytes, offerBytes).remote() : NOTHING)
            .toList();
    queuePairs = peer.createQueuePairs(options, offers);
    targets = peer.connect(flags, load.size());
    // This limit only shows the progress, since each worker stops at its own share.
    var average =
        new LoopLimit(Math.ceilDiv(count * load.qps(), load.workers()), LoopLimit.NO_TIME_LIMIT);
    return new Ready(
        warmUp,
        BandwidthFields.settings(load, options, 1),
        queuePairs.getFirst().connection(),
        () -> average);
  }

  private WorkerGroup initiators(List<QueuePair> queuePairs, List<RemoteMemory> targets) {
    return new WorkerGroup(
        load.workers(),
        load.depth(),
        worker -> {
          QueuePair queuePair = queuePairs.get(worker % load.qps());
          RemoteMemory target = targets.get(worker % load.qps());
          MemorySlice buffer = memory.slice(load.offset(worker, 0), load.size());
          return switch (load.operation()) {
            case SEND -> _ -> queuePair.send(buffer);
            case WRITE -> _ -> queuePair.write(buffer, target);
            case READ -> _ -> queuePair.read(buffer, target);
            case ATOMIC -> _ -> queuePair.fetchAndAdd(target, 1);
            case CALL -> throw new IllegalStateException("perftest has no calls");
          };
        });
  }

  private WorkerGroup receivers(List<QueuePair> queuePairs) {
    return new WorkerGroup(
        load.workers(),
        load.receiveDepth(),
        worker -> {
          QueuePair queuePair = queuePairs.get(worker % load.qps());
          return new TwoSidedSteps(queuePair, load, memory, new Payload(0)).receiver(worker);
        });
  }

  /** Divides each queue pair's messages among its workers. */
  private IntFunction<LoopLimit> shares(long perQueuePair) {
    return worker -> {
      int sharers = load.workersOn(worker % load.qps());
      return new LoopLimit(
          Math.ceilDiv(perQueuePair - worker / load.qps(), sharers), LoopLimit.NO_TIME_LIMIT);
    };
  }

  /** Runs both ends of a short pass in this process, on one buffer. */
  private WarmUp.Totals warmUpPass(QueuePair near, QueuePair far) {
    long each = Math.clamp(WARM_UP_PASS_BYTES / load.size() / load.qps(), 1, MAX_IN_A_WARM_UP_PASS);
    boolean sends = load.operation() == OperationKind.SEND;
    RemoteMemory target = sends ? NOTHING : memory.slice(0, load.size()).remote();
    var group =
        initiators(Collections.nCopies(load.qps(), near), Collections.nCopies(load.qps(), target));
    var received = receivers(Collections.nCopies(load.qps(), far)).start(shares(sends ? each : 0));
    group.start(shares(each)).join();
    received.join();
    return new WarmUp.Totals(group.finished(), group.elapsedNanos());
  }

  @Override
  public Pass nextPass() {
    if (peer.idle()) {
      peer.start(() -> {});
      return new IdlePass(this::clientsFigures);
    }
    WorkerGroup group =
        peer.server() ? receivers(queuePairs) : initiators(queuePairs, targets).paced(load);
    CompletableFuture<?> receiving = peer.server() ? group.start(shares(count)) : null;
    peer.start(group::restartClock);
    return new OneEndPass(
        load, group, _ -> receiving != null ? receiving : group.start(shares(count)));
  }

  /** A server sees no write, read or atomic, so it reports what its client measured. */
  private Fields clientsFigures() {
    PerftestPeer.Summary client = peer.finish(new PerftestPeer.Summary(0, 0, 0));
    double seconds = (double) client.count() / client.messagesPerSecond();
    return BandwidthFields.rates(client.size(), client.count(), seconds)
        .put(Key.MESSAGE_BYTES, client.size());
  }

  @Override
  public void watch(LoopLimit limit, CompletableFuture<?> work, LongSupplier tick)
      throws InterruptedException {
    peer.watch(limit, work, tick);
  }

  @Override
  public Fields finish(Fields figures) {
    if (load.operation() == OperationKind.SEND) {
      peer.finish();
    } else if (!peer.idle()) {
      peer.finish(
          new PerftestPeer.Summary(
              load.size(), figures.count(Key.MESSAGES), figures.number(Key.MESSAGES_PER_SECOND)));
    }
    return new Fields();
  }

  @Override
  public void close() {
    memory.close();
  }

  /** The pass of a server that has no workers. */
  private record IdlePass(Supplier<Fields> figures) implements Pass {
    @Override
    public CompletableFuture<?> start(LoopLimit limit) {
      return CompletableFuture.completedFuture(null);
    }

    @Override
    public Result result() {
      return new Result(WarmUp.Totals.NOTHING, false, figures);
    }
  }
}
