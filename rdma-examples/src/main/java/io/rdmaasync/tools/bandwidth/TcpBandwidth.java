package io.rdmaasync.tools.bandwidth;

import io.rdmaasync.QueuePair;
import io.rdmaasync.tools.measure.Payload;
import io.rdmaasync.tools.measure.WarmUp;
import io.rdmaasync.tools.peer.Peer;
import io.rdmaasync.tools.peer.PlainSocket;
import io.rdmaasync.tools.peer.PlainSockets;
import io.rdmaasync.tools.peer.Session;
import io.rdmaasync.tools.report.Fields;
import io.rdmaasync.tools.report.Key;
import io.rdmaasync.tools.sweep.Pass;
import io.rdmaasync.tools.sweep.SessionEnd;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutionException;
import java.util.function.IntFunction;
import java.util.function.UnaryOperator;
import org.jspecify.annotations.Nullable;

/**
 * The baseline of {@code send_bw --compare-tcp}. It does what {@code iperf3 -P WORKERS -l SIZE}
 * does: each worker is a platform thread that writes to a socket of its own.
 */
final class TcpBandwidth extends SessionEnd {
  /** Each worker needs a thread and a file descriptor on both ends. */
  static final int MAX_WORKERS = 1024;

  private static final CompletableFuture<?> DONE = CompletableFuture.completedFuture(true);

  private final BandwidthFlags flags;
  private final Workload load;
  private final PlainSockets sockets;
  private final List<Link> links = new ArrayList<>();
  private long passes;

  TcpBandwidth(Session session, BandwidthFlags flags, Workload load) {
    super(session, flags);
    this.flags = flags;
    this.load = load;
    sockets = new PlainSockets(session);
  }

  @Override
  public Ready connect(UnaryOperator<QueuePair> interceptor, WarmUp.Pass together)
      throws IOException, InterruptedException, ExecutionException {
    // The server sends on the first sockets. With --bidirectional, the client sends on as many
    // more.
    int workers = load.workers();
    int count = load.bidirectional() ? 2 * workers : workers;
    boolean server = session.server();
    for (Peer peer : session.peers()) {
      var all = sockets.open(peer, count, load.size(), index -> index < workers != server, false);
      var down = all.subList(0, workers);
      var up = all.subList(workers, count);
      links.add(server ? new Link(down, up, load.verify()) : new Link(up, down, load.verify()));
    }
    return new Ready(
        warmUp(together),
        new Fields().put(Key.VERIFIED, load.verify()),
        null,
        () -> flags.limit(load));
  }

  @Override
  protected Pass newPass() {
    return new BandwidthPass(session, load, links, new Payload(++passes));
  }

  @Override
  public void close() {
    sockets.close();
  }

  private record Link(List<PlainSocket> outgoing, List<PlainSocket> incoming, boolean verify)
      implements PeerLink {
    @Override
    public WorkerGroup initiators(Payload payload) {
      return group(
          outgoing,
          worker ->
              n -> {
                PlainSocket socket = outgoing.get(worker);
                if (verify) {
                  payload.fill(socket.content(), ReceivedIds.id(worker, n));
                }
                socket.send();
                return DONE;
              });
    }

    @Override
    public WorkerGroup receivers(Payload payload) {
      return group(
          incoming,
          worker ->
              new WorkerStep() {
                private final PlainSocket socket = incoming.get(worker);

                @Override
                public CompletableFuture<?> start(long n) {
                  return DONE;
                }

                @Override
                public boolean finish(long n, @Nullable Object result) {
                  boolean arrived = socket.receive();
                  if (arrived && verify) {
                    payload.check(socket.content(), ReceivedIds.id(worker, n));
                  }
                  return arrived;
                }
              });
    }

    private static WorkerGroup group(List<PlainSocket> sockets, IntFunction<WorkerStep> steps) {
      return new WorkerGroup(sockets.size(), 1, steps)
          .on(Thread.ofPlatform().daemon().name("tcp worker"));
    }

    /**
     * A write returns when the kernel has the bytes, so the clock runs until they have been read.
     */
    @Override
    public boolean awaitDelivery() {
      outgoing.forEach(PlainSocket::sendEnd);
      outgoing.forEach(PlainSocket::awaitEnd);
      return true;
    }
  }
}
