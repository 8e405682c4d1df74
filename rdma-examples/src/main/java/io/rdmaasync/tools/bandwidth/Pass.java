package io.rdmaasync.tools.bandwidth;

import io.rdmaasync.tools.cli.Tasks;
import io.rdmaasync.tools.cli.Text;
import io.rdmaasync.tools.measure.Limit;
import io.rdmaasync.tools.measure.OperationKind;
import io.rdmaasync.tools.measure.Payload;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.concurrent.CompletableFuture;

/** The warm-up or the measured window on one {@link PeerResources}, at one end. */
final class Pass {
  private final PeerResources resources;
  private final Workload load;
  private final List<Messages> outgoing;
  private final List<Messages> incoming;
  private final WorkerGroup initiators;
  private final WorkerGroup receivers;
  private final CompletableFuture<?> received;

  /** Gets ready, and starts the receivers. */
  Pass(PeerResources resources, Payload payload) {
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
    received = receivers.start(new Limit(Long.MAX_VALUE, Limit.NO_TIME_LIMIT));
  }

  /** Runs the workers, and yields this end's flow and the peer's, where there is one. */
  CompletableFuture<List<Flow>> start(Limit limit) {
    var flows = new ArrayList<CompletableFuture<Flow>>();
    if (resources.initiates()) {
      flows.add(Tasks.start(Thread.ofVirtual(), () -> initiate(limit)));
    }
    if (resources.responds()) {
      flows.add(Tasks.start(Thread.ofVirtual(), this::respond));
    }
    return Tasks.all(flows)
        .thenApply(all -> all.stream().sorted(Comparator.comparing(Flow::direction)).toList());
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

  private Flow initiate(Limit limit) {
    initiators.start(limit).join();
    long delivered = resources.awaitDelivery() ? initiators.elapsedNanos() : 0;
    PassTotals totals = initiators.totals(delivered, limit.wasCutShort());
    resources.remember(totals);
    for (int q = 0; q < outgoing.size(); q++) {
      outgoing.get(q).sendEnd(load.workersOn(q));
    }
    resources.peer().send("tally", totals.toFields());
    return new Flow(Flow.address(resources.peer()), load.direction(resources.server()), totals);
  }

  private Flow respond() {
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
                    Text.count(totals.messages(), "message"), Text.count(receivers.finished())));
      }
    }
    return new Flow(Flow.address(resources.peer()), load.direction(!resources.server()), totals);
  }
}
