package io.rdmaasync.tools.load;

import io.rdmaasync.LocalMemory;
import io.rdmaasync.MemoryRegion;
import io.rdmaasync.QueuePair;
import io.rdmaasync.Received;
import io.rdmaasync.RemoteMemory;
import io.rdmaasync.tools.report.Fields;
import io.rdmaasync.tools.report.Key;
import java.util.ArrayDeque;
import java.util.Queue;
import java.util.concurrent.CompletableFuture;
import java.util.function.BooleanSupplier;

/**
 * The source of one direction. It keeps two writes in flight, each of which takes these steps:
 *
 * <ol>
 *   <li>Write a source buffer to one of the peer's two targets.
 *   <li>Send an empty message, because the peer is not told of a write. It arrives after the write.
 *   <li>The {@link PatternChecker} compares the target with the pattern, and sends an empty message
 *       back. Only then is that target written again.
 * </ol>
 *
 * <p>A message of one byte ends the run.
 */
final class PatternWriter {
  private final LoadPort port;
  private final QueuePair queuePair;
  private final WriteSchedule schedule;
  private final MemoryRegion sources;
  private final MemoryRegion reply;
  private final RemoteMemory targets;
  private final WriteStatistics statistics;

  PatternWriter(LoadPort port, QueuePair queuePair, WriteSchedule schedule, RemoteMemory targets) {
    this.port = port;
    this.queuePair = queuePair;
    this.schedule = schedule;
    this.targets = targets;
    sources = port.allocate(schedule.regionBytes());
    Prbs32.fill(sources.segment(), schedule.patternStart());
    reply = port.allocate(1); // Soft-iWARP refuses a receive with no memory.
    statistics = new WriteStatistics(schedule.bytes());
  }

  LoadPort port() {
    return port;
  }

  long bytesSoFar() {
    return statistics.bytes();
  }

  /** Writes at least once and until the run is over, drains, and describes what it did. */
  Fields run(long startNanos, BooleanSupplier over) {
    statistics.start(startNanos);
    Queue<CompletableFuture<?>> turns = new ArrayDeque<>();
    long pass = 0;
    do {
      turns.add(write(pass++));
      if (turns.size() == WriteSchedule.BUFFERS) {
        turns.remove().join();
      }
    } while (!over.getAsBoolean());
    turns.forEach(CompletableFuture::join);
    queuePair.send(sources.slice(0, 1)).join();
    return statistics
        .describe()
        .put("source_device", port.info().name())
        .put("source_port", port.info().port())
        .put(Key.GID, queuePair.connection().local().gid().toString())
        .put("gid_type", port.gidType(queuePair))
        .put(Key.MTU, queuePair.connection().mtu());
  }

  /** Starts a pass, and yields when its target may be written again. */
  private CompletableFuture<?> write(long pass) {
    CompletableFuture<Received> checked = queuePair.recv(reply);
    statistics.posted();
    var written =
        queuePair
            .write(
                sources.slice(schedule.sourceOffset(pass), schedule.bytes()),
                targets.slice(schedule.targetOffset(pass), schedule.bytes()))
            .thenRun(statistics::completed);
    var announced = queuePair.send(LocalMemory.empty());
    return written.thenCompose(_ -> announced).thenCompose(_ -> checked);
  }
}
