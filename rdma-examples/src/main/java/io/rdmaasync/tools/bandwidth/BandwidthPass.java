package io.rdmaasync.tools.bandwidth;

import io.rdmaasync.tools.cli.Tasks;
import io.rdmaasync.tools.cli.TextFormat;
import io.rdmaasync.tools.measure.LoopLimit;
import io.rdmaasync.tools.measure.OperationKind;
import io.rdmaasync.tools.measure.Payload;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.concurrent.CompletableFuture;

/** One run of this end's workers with one peer: a pass of the warm-up, or the measured one. */
final class BandwidthPass {
  private final PeerResources resources;
  private final Workload load;
  private final List<TwoSidedSteps> outgoing;
  private final List<TwoSidedSteps> incoming;
  private final WorkerGroup initiators;
  private final WorkerGroup receivers;
  private final CompletableFuture<?> received;

  /**
   * Creates the workers and starts the receivers, so that receives are posted before the peer
   * sends.
   */
  BandwidthPass(PeerResources resources, Payload payload) {
    this.resources = resources;
    load = resources.load();
    outgoing = resources.outgoing(payload);
    incoming = resources.incoming(payload);
    initiators =
        new WorkerGroup(
            resources.initiates() ? load.workers() : 0,
            load.depth(),
            worker -> resources.step(worker, outgoing, payload));
    receivers =
        new WorkerGroup(
            receives() ? load.workers() : 0,
            load.receiveDepth(),
            worker -> incoming.get(worker % load.qps()).receiver(worker));
    received = receivers.start(new LoopLimit(Long.MAX_VALUE, LoopLimit.NO_TIME_LIMIT));
  }

  /** Runs the workers, and yields the totals of each direction that is in use. */
  CompletableFuture<List<DirectionTotals>> start(LoopLimit limit) {
    var directions = new ArrayList<CompletableFuture<DirectionTotals>>();
    if (resources.initiates()) {
      directions.add(Tasks.start(Thread.ofVirtual(), () -> initiate(limit)));
    }
    if (resources.responds()) {
      directions.add(Tasks.start(Thread.ofVirtual(), this::respond));
    }
    return Tasks.all(directions)
        .thenApply(
            all -> all.stream().sorted(Comparator.comparing(DirectionTotals::direction)).toList());
  }

  /** Returns the messages that this end has seen so far, and adds them to the timeline. */
  long sample() {
    initiators.sample();
    return initiators.finished() + receivers.finished();
  }

  /** Returns how many workers {@link #sample} adds up. */
  int workers() {
    return (resources.initiates() ? load.workers() : 0) + (receives() ? load.workers() : 0);
  }

  private boolean receives() {
    return resources.responds() && load.operation() == OperationKind.SEND;
  }

  private DirectionTotals initiate(LoopLimit limit) {
    initiators.start(limit).join();
    long delivered = resources.awaitDelivery() ? initiators.elapsedNanos() : 0;
    PassTotals totals = initiators.totals(delivered, limit.wasCutShort());
    resources.remember(totals);
    for (int q = 0; q < outgoing.size(); q++) {
      outgoing.get(q).sendEnd(load.workersOn(q));
    }
    resources.peer().send("tally", totals.toFields());
    return new DirectionTotals(
        DirectionTotals.address(resources.peer()), load.direction(resources.server()), totals);
  }

  private DirectionTotals respond() {
    received.join();
    PassTotals totals = PassTotals.from(resources.peer().receive("tally"), load);
    if (receives()) {
      for (int worker = 0; worker < load.workers(); worker++) {
        incoming.get(worker % load.qps()).requireAll(worker, totals.messages(worker));
      }
      if (receivers.finished() != totals.messages()) {
        throw Payload.failure(
            "%s were sent, but %s arrived"
                .formatted(
                    TextFormat.count(totals.messages(), "message"),
                    TextFormat.count(receivers.finished())));
      }
    }
    return new DirectionTotals(
        DirectionTotals.address(resources.peer()), load.direction(!resources.server()), totals);
  }
}
