package io.rdmaasync.tools.bandwidth;

import io.rdmaasync.tools.cli.Tasks;
import io.rdmaasync.tools.cli.TextFormat;
import io.rdmaasync.tools.measure.LoopLimit;
import io.rdmaasync.tools.measure.Payload;
import io.rdmaasync.tools.peer.Peer;
import io.rdmaasync.tools.peer.Session;
import io.rdmaasync.tools.sweep.Pass;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.concurrent.CompletableFuture;

/** One run of this end's workers with all the peers of a session. */
final class BandwidthPass implements Pass {
  private record WithPeer(
      Peer peer,
      PeerLink link,
      WorkerGroup initiators,
      WorkerGroup receivers,
      CompletableFuture<?> received) {}

  private final Workload load;
  private final boolean server;
  private final List<WithPeer> peers = new ArrayList<>();
  private final List<CompletableFuture<DirectionTotals>> directions = new ArrayList<>();
  private final BandwidthProgress progress;

  /**
   * Creates the workers and starts the receivers, so that receives are posted before a peer sends.
   */
  BandwidthPass(Session session, Workload load, List<? extends PeerLink> links, Payload payload) {
    this.load = load;
    server = session.server();
    for (PeerLink link : links) {
      WorkerGroup receivers = link.receivers(payload);
      peers.add(
          new WithPeer(
              session.peers().get(peers.size()),
              link,
              link.initiators(payload).paced(load),
              receivers,
              receivers.start(new LoopLimit(Long.MAX_VALUE, LoopLimit.NO_TIME_LIMIT))));
    }
    progress =
        new BandwidthProgress(
            load,
            peers.stream().mapToInt(each -> each.initiators.size() + each.receivers.size()).sum());
  }

  @Override
  public CompletableFuture<?> start(LoopLimit limit) {

    for (WithPeer each : peers) {
      if (load.initiates(server)) {
        directions.add(Tasks.start(Thread.ofVirtual(), () -> initiate(each, limit)));
      }
      if (load.initiates(!server)) {
        directions.add(Tasks.start(Thread.ofVirtual(), () -> respond(each)));
      }
    }
    return Tasks.all(directions);
  }

  @Override
  public long sample() {
    return peers.stream()
        .mapToLong(each -> each.initiators.sample() + each.receivers.finished())
        .sum();
  }

  @Override
  public String progress(LoopLimit limit, long soFar) {
    return progress.line(limit, soFar);
  }

  @Override
  public Result result() {
    return BandwidthFields.result(
        load,
        directions.stream()
            .map(CompletableFuture::join)
            .sorted(Comparator.comparing(DirectionTotals::direction))
            .toList());
  }

  private DirectionTotals initiate(WithPeer with, LoopLimit limit) {
    with.initiators.start(limit).join();
    long delivered = with.link.awaitDelivery() ? with.initiators.elapsedNanos() : 0;
    PassTotals totals = with.initiators.totals(delivered, limit.wasCutShort());
    with.link.endPass(totals);
    with.peer.send("tally", totals.toFields());
    return new DirectionTotals(DirectionTotals.address(with.peer), load.direction(server), totals);
  }

  private DirectionTotals respond(WithPeer with) {
    with.received.join();
    PassTotals totals = PassTotals.from(with.peer.receive("tally"), load);
    if (with.receivers.size() > 0) {
      with.link.requireAll(totals);
      if (with.receivers.finished() != totals.messages()) {
        throw Payload.failure(
            "%s were sent, but %s arrived"
                .formatted(
                    TextFormat.count(totals.messages(), "message"),
                    TextFormat.count(with.receivers.finished())));
      }
    }
    return new DirectionTotals(DirectionTotals.address(with.peer), load.direction(!server), totals);
  }
}
