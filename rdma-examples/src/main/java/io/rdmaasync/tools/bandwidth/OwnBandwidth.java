package io.rdmaasync.tools.bandwidth;

import io.rdmaasync.CompletionQueue;
import io.rdmaasync.CqPoller;
import io.rdmaasync.QueuePair;
import io.rdmaasync.QueuePairOptions;
import io.rdmaasync.tools.measure.Payload;
import io.rdmaasync.tools.measure.WarmUp;
import io.rdmaasync.tools.peer.Peer;
import io.rdmaasync.tools.peer.Session;
import io.rdmaasync.tools.sweep.Pass;
import io.rdmaasync.tools.sweep.SessionEnd;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.ExecutionException;
import java.util.function.UnaryOperator;

/** The queue pairs of one workload, to all the peers of a session. */
final class OwnBandwidth extends SessionEnd {
  private final BandwidthFlags flags;
  private final Workload load;
  private final QueuePairOptions options;
  private final List<CqPoller> furtherPollers = new ArrayList<>();
  private final List<PeerResources> perPeer = new ArrayList<>();
  private long passes;

  OwnBandwidth(Session session, BandwidthFlags flags, Workload load) {
    super(session, flags);
    this.flags = flags;
    this.load = load;
    options = flags.queuePair(load, session.device().info());
  }

  @Override
  public Ready connect(UnaryOperator<QueuePair> interceptor, WarmUp.Pass together)
      throws InterruptedException, ExecutionException {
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
    return new Ready(
        warmUp(together),
        BandwidthFields.settings(load, options, pollers),
        perPeer.getFirst().connection(),
        () -> flags.limit(load));
  }

  private QueuePairOptions servedBy(CqPoller poller) {
    CompletionQueue sends = poller.createCompletionQueue(options.sendDepth());
    CompletionQueue receives = poller.createCompletionQueue(options.receiveDepth());
    return options.withSendCompletionQueue(sends).withReceiveCompletionQueue(receives);
  }

  @Override
  protected Pass newPass() {
    return new BandwidthPass(session, load, perPeer, new Payload(++passes));
  }

  @Override
  public void close() {
    perPeer.forEach(PeerResources::close);
    furtherPollers.forEach(CqPoller::close);
  }
}
