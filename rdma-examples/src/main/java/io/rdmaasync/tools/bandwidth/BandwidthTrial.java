package io.rdmaasync.tools.bandwidth;

import io.rdmaasync.CompletionQueue;
import io.rdmaasync.CqPoller;
import io.rdmaasync.QueuePair;
import io.rdmaasync.QueuePairOptions;
import io.rdmaasync.tools.cli.Tasks;
import io.rdmaasync.tools.measure.CostMeter;
import io.rdmaasync.tools.measure.LoopLimit;
import io.rdmaasync.tools.measure.Payload;
import io.rdmaasync.tools.measure.WarmUp;
import io.rdmaasync.tools.peer.Peer;
import io.rdmaasync.tools.peer.Session;
import io.rdmaasync.tools.report.Fields;
import io.rdmaasync.tools.sweep.Trial;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.ExecutionException;
import java.util.function.UnaryOperator;

/** One workload at one end, with all its peers: connect, warm up, measure. */
final class BandwidthTrial implements Trial {

  private final Session session;
  private final BandwidthFlags flags;
  private final Workload load;
  private final QueuePairOptions options;
  private final List<CqPoller> furtherPollers = new ArrayList<>();
  private final List<PeerResources> perPeer = new ArrayList<>();
  private Fields cost = new Fields();
  private CostMeter.CpuUse cpuUse = new CostMeter.CpuUse(0, 0, 0, 0);

  BandwidthTrial(Session session, BandwidthFlags flags, Workload load) {
    this.session = session;
    this.flags = flags;
    this.load = load;
    options = flags.queuePair(load, session.device().info());
  }

  @Override
  public Outcome run(UnaryOperator<QueuePair> interceptor)
      throws InterruptedException, ExecutionException {
    connect(interceptor);
    WarmUp.Outcome warmUp =
        flags
            .warmUp()
            .run(
                session.console(),
                load.maxPerWorker(),
                limit -> BandwidthFields.done(pass(limit, false)),
                session::agreeToGoOn);
    List<DirectionTotals> directions = pass(flags.limit(load), true);
    warmUp = warmUp.judgedBy(cpuUse);
    // This exchange also confirms --verify: a peer that found a wrong byte fails, and sends
    // nothing.
    var mine = warmUp.addTo(new Fields().put("cpu_percent", cost.number("cpu_percent")));
    session.peers().forEach(peer -> peer.send("checked", mine));
    var theirs = session.peers().stream().map(peer -> peer.receive("checked")).toList();
    var figures =
        new Fields()
            .put("verified", load.verify())
            .put("queue_depth", options.sendDepth())
            .put("pollers", 1 + furtherPollers.size())
            .put("mtu", perPeer.getFirst().connection().mtu())
            .putAll(BandwidthFields.totals(load, directions))
            .putAll(BandwidthFields.warmUp(warmUp.done()))
            .putAll(cost);
    if (!session.oneProcess() && theirs.size() == 1) {
      figures.put("peer_cpu_percent", theirs.getFirst().number("cpu_percent"));
    }
    warmUp
        .with(theirs)
        .addTo(figures)
        .put("inline_bytes", perPeer.getFirst().connection().inlineBytes());
    return new Outcome(
        figures.putAll(BandwidthFields.details(load, directions)),
        directions.stream().noneMatch(direction -> direction.totals().cutShort()));
  }

  private void connect(UnaryOperator<QueuePair> interceptor) {
    int pollers = Math.min(flags.pollers(), load.qps() * session.peers().size());
    while (1 + furtherPollers.size() < pollers) {
      furtherPollers.add(session.device().createPoller());
    }
    for (Peer peer : session.peers()) {
      var each = new ArrayList<QueuePairOptions>();
      for (int q = 0; q < load.qps(); q++) {
        int poller = (perPeer.size() * load.qps() + q) % pollers;
        each.add(poller == 0 ? options : servedBy(furtherPollers.get(poller - 1)));
      }
      perPeer.add(new PeerResources(load, session, peer));
      perPeer.getLast().connect(session, each, interceptor);
    }
  }

  private QueuePairOptions servedBy(CqPoller poller) {
    CompletionQueue sends = poller.createCompletionQueue(options.sendDepth());
    CompletionQueue receives = poller.createCompletionQueue(options.receiveDepth());
    return options.withSendCompletionQueue(sends).withReceiveCompletionQueue(receives);
  }

  private List<DirectionTotals> pass(LoopLimit limit, boolean measured)
      throws InterruptedException, ExecutionException {
    var payload = new Payload(measured ? 2 : 1);
    var passes = perPeer.stream().map(resources -> new BandwidthPass(resources, payload)).toList();
    var device = session.device().info();
    CostMeter.prepare();
    session.barrier("start");
    var meter = CostMeter.start(device);
    int workers = passes.stream().mapToInt(BandwidthPass::workers).sum();
    try (var progress = new BandwidthProgress(session.console(), load, limit, workers)) {
      var directions =
          limit.watch(
              Tasks.all(passes.stream().map(pass -> pass.start(limit)).toList()),
              () -> {
                if (measured) {
                  progress.show(passes.stream().mapToLong(BandwidthPass::sample).sum());
                }
                if (session.stopRequested()) {
                  limit.cutShort();
                }
              });
      cost = meter.read();
      cpuUse = meter.cpuUse();
      return directions.stream().flatMap(List::stream).toList();
    }
  }

  @Override
  public void close() {
    perPeer.forEach(PeerResources::close);
    furtherPollers.forEach(CqPoller::close);
  }
}
