package io.rdmaasync.tools.bandwidth;

import io.rdmaasync.ConnectionInfo;
import io.rdmaasync.Device;
import io.rdmaasync.MemorySlice;
import io.rdmaasync.QueuePair;
import io.rdmaasync.QueuePairOptions;
import io.rdmaasync.RemoteMemory;
import io.rdmaasync.tools.cli.TextFormat;
import io.rdmaasync.tools.cli.ToolException;
import io.rdmaasync.tools.measure.CostMeter;
import io.rdmaasync.tools.measure.LoopLimit;
import io.rdmaasync.tools.measure.Machine;
import io.rdmaasync.tools.measure.OperationKind;
import io.rdmaasync.tools.measure.Payload;
import io.rdmaasync.tools.measure.WarmUp;
import io.rdmaasync.tools.perftest.PerftestPeer;
import io.rdmaasync.tools.perftest.PerftestProgram;
import io.rdmaasync.tools.report.Fields;
import io.rdmaasync.tools.report.Report;
import java.io.IOException;
import java.util.Collections;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.function.IntFunction;
import java.util.stream.IntStream;

/**
 * A bandwidth run with perftest as the peer. It follows perftest in two ways: the client starts
 * every operation, even sends, and the count is that of each queue pair, which its workers share.
 */
final class PerftestBandwidth {
  private static final RemoteMemory NOTHING = RemoteMemory.of(0, 0, 0);
  private static final long WARM_UP_PASS_BYTES = 16 << 20;
  private static final long MAX_IN_A_WARM_UP_PASS = 5000;

  private final PerftestPeer peer;
  private final BandwidthFlags flags;
  private final Workload load;
  private final long count;
  private final Report report;

  PerftestBandwidth(PerftestPeer peer, BandwidthFlags flags) {
    this.peer = peer;
    this.flags = flags;
    load = flags.perftestWorkload(peer.program());
    count = flags.count(peer.program().defaultCount());
    report = peer.report();
  }

  /** Runs to the end, and returns the result that it has added to the report. */
  Fields run() throws IOException, InterruptedException {
    Device device = peer.device();
    load.operation().requireSupport(device.info(), load.size());
    long offerBytes = Math.max(load.stride(), PerftestPeer.MIN_OFFER_BYTES);
    long bytes = peer.idle() ? load.qps() * offerBytes : load.bufferBytes();
    Machine.requireMemory((double) bytes, "lower --workers, --qps or --size");
    describe();
    try (var memory = device.allocate(bytes, load.operation().remoteAccess())) {
      memory.segment().fill((byte) 0x5a);
      long inFlight = (long) load.depth() * load.workersOn(0);
      peer.open(
          load.size(),
          count,
          (load.qps() > 1 ? " -q " + load.qps() : "")
              + (inFlight == PerftestProgram.DEFAULT_DEPTH || !peer.server()
                  ? ""
                  : " -t " + inFlight));
      QueuePairOptions options = flags.queuePair(load, device.info());
      WarmUp.Outcome warmUp =
          peer.warmUp(flags.warmUp(), options, (near, far) -> _ -> warmUpPass(near, far, memory));
      List<RemoteMemory> offers =
          IntStream.range(0, load.qps())
              .mapToObj(
                  q -> peer.idle() ? memory.slice(q * offerBytes, offerBytes).remote() : NOTHING)
              .toList();
      List<QueuePair> queuePairs = peer.createQueuePairs(options, offers);
      List<RemoteMemory> targets = peer.connect(flags, load.size());
      ConnectionInfo connection = queuePairs.getFirst().connection();
      if (peer.idle()) {
        return serveOneSided(connection);
      }
      return measure(
          peer.server() ? receivers(queuePairs, memory) : initiators(queuePairs, memory, targets),
          connection,
          warmUp);
    }
  }

  private void describe() {
    String direction = load.direction(false);
    report.context().putAll(load.describe()).put("direction", direction);
    BandwidthCommand.listSettings(report, List.of(load));
    report
        .settings()
        .put("Direction", direction)
        .put("Length", TextFormat.count(count, "message") + " on each queue pair");
  }

  private WorkerGroup initiators(
      List<QueuePair> queuePairs, MemorySlice memory, List<RemoteMemory> targets) {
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

  private WorkerGroup receivers(List<QueuePair> queuePairs, MemorySlice memory) {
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
  private WarmUp.Totals warmUpPass(QueuePair near, QueuePair far, MemorySlice memory) {
    long each = Math.clamp(WARM_UP_PASS_BYTES / load.size() / load.qps(), 1, MAX_IN_A_WARM_UP_PASS);
    boolean sends = load.operation() == OperationKind.SEND;
    RemoteMemory target = sends ? NOTHING : memory.slice(0, load.size()).remote();
    var group =
        initiators(
            Collections.nCopies(load.qps(), near), memory, Collections.nCopies(load.qps(), target));
    var received =
        receivers(Collections.nCopies(load.qps(), far), memory).start(shares(sends ? each : 0));
    group.start(shares(each)).join();
    received.join();
    return new WarmUp.Totals(group.finished(), group.elapsedNanos());
  }

  private Fields measure(WorkerGroup group, ConnectionInfo connection, WarmUp.Outcome warmUp)
      throws InterruptedException {
    CompletableFuture<?> receiving = peer.server() ? group.start(shares(count)) : null;
    var meter = new CompletableFuture<CostMeter>();
    peer.start(
        () -> {
          meter.complete(CostMeter.start(peer.device().info()));
          group.restartClock();
        });
    CompletableFuture<?> work = receiving != null ? receiving : group.start(shares(count));
    var limit =
        new LoopLimit(Math.ceilDiv(count * load.qps(), load.workers()), LoopLimit.NO_TIME_LIMIT);
    ToolException failure = null;
    try (var progress = new BandwidthProgress(peer.console(), load, limit, load.workers())) {
      peer.watch(
          limit,
          work,
          () -> {
            group.sample();
            progress.show(group.finished());
            return group.finished();
          });
    } catch (ToolException e) {
      failure = e;
    }
    PassTotals totals = failure == null ? group.totals(0, false) : group.totalsSoFar();
    Fields result =
        publish(BandwidthFields.ofOneEnd(load, totals, connection, warmUp, meter.join()));
    if (failure != null) {
      throw failure;
    }
    if (load.operation() == OperationKind.SEND) {
      peer.finish();
    } else {
      peer.finish(
          new PerftestPeer.Summary(
              load.size(), totals.messages(), result.number("messages_per_second")));
    }
    return result;
  }

  /**
   * Serves writes, reads or atomics. This end sees none of them, so it reports the client's
   * figures.
   */
  private Fields serveOneSided(ConnectionInfo connection) {
    peer.start(() -> {});
    var meter = CostMeter.start(peer.device().info());
    peer.awaitClient();
    Fields cost = meter.read();
    PerftestPeer.Summary client = peer.finish(new PerftestPeer.Summary(0, 0, 0));
    long messages = client.count();
    Fields result =
        publish(
            BandwidthFields.ofConnection(connection)
                .put("message_bytes", client.size())
                .putAll(
                    BandwidthFields.rates(
                        client.size(), messages, (double) messages / client.messagesPerSecond()))
                .putAll(BandwidthFields.warmUp(WarmUp.Totals.NOTHING))
                .putAll(cost));
    report.text().println("The rates are those that the client reported");
    return result;
  }

  private Fields publish(Fields figures) {
    Fields result = report.add(figures);
    BandwidthTables.print(report.text(), result);
    return result;
  }
}
