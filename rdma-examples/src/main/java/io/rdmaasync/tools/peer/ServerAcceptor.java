package io.rdmaasync.tools.peer;

import io.rdmaasync.Acceptor;
import io.rdmaasync.Admission;
import io.rdmaasync.ConnectionOptions;
import io.rdmaasync.ConnectionOptions.Protocol;
import io.rdmaasync.ConnectionRequest;
import io.rdmaasync.Device;
import io.rdmaasync.QueuePair;
import io.rdmaasync.QueuePairOptions;
import io.rdmaasync.tools.cli.Tasks;
import io.rdmaasync.tools.report.Fields;
import java.net.InetSocketAddress;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.concurrent.ConcurrentHashMap;

/**
 * Accepts all of a server's connections on one port. Each carries a {@link ConnectionTag}, which
 * marks it as a new client's control connection or as a queue pair that a run is waiting for.
 */
final class ServerAcceptor implements Peer.QueuePairOpener, AutoCloseable {
  private static final int MAX_WAITING_CLIENTS = 256;

  private record Expected(QueuePairOptions options, CompletableFuture<QueuePair> arrival) {}

  private final Map<ConnectionTag, Expected> expected = new ConcurrentHashMap<>();
  private final FutureQueue<QueuePair> clients = new FutureQueue<>(MAX_WAITING_CLIENTS);
  private final ConnectionTag controlTag;
  private final Protocol protocol;
  private final Acceptor acceptor;
  private volatile boolean full;

  ServerAcceptor(
      Device device,
      InetSocketAddress address,
      ConnectionOptions control,
      ConnectionTag controlTag) {
    this.controlTag = controlTag;
    protocol = control.protocol();
    var options =
        control.withAdmission(request -> CompletableFuture.completedFuture(admit(request)));
    acceptor = Acceptor.bind(device, address, options);
    Thread.startVirtualThread(this::dispatch);
  }

  @Override
  public Protocol protocol() {
    return protocol;
  }

  @Override
  public InetSocketAddress address() {
    return acceptor.localAddress();
  }

  /** Yields the next control connection. */
  CompletableFuture<QueuePair> nextClient() {
    return clients.take();
  }

  /** Rejects all further clients. */
  void takeNoMoreClients() {
    full = true;
  }

  @Override
  public List<QueuePair> open(Peer peer, List<QueuePairOptions> options) {
    long token = ConnectionTag.newToken();
    var arrivals = new ArrayList<CompletableFuture<QueuePair>>();
    for (QueuePairOptions each : options) {
      var arrival = new CompletableFuture<QueuePair>();
      expected.put(new ConnectionTag(token, arrivals.size()), new Expected(each, arrival));
      arrivals.add(arrival.thenApply(peer::own));
    }
    try {
      peer.send("connect", new Fields().put("token", token));
      return peer.await(Tasks.all(arrivals));
    } finally {
      expected.keySet().removeIf(tag -> tag.token() == token);
    }
  }

  private Admission admit(ConnectionRequest request) {
    ConnectionTag tag = ConnectionTag.fromBytes(request.userData()).orElse(null);
    if (tag == null) {
      return Admission.reject("this is a measuring tool; use the same command and version");
    }
    if (tag.equals(controlTag)) {
      return full ? Admission.reject("the server has all its --clients") : Admission.accept();
    }
    Expected match = expected.get(tag);
    return match == null
        ? Admission.reject("the server does not expect this queue pair")
        : Admission.accept().withQueuePair(match.options());
  }

  private void dispatch() {
    try {
      while (true) {
        QueuePair queuePair = acceptor.accept().join();
        if (!deliver(queuePair)) {
          queuePair.close();
        }
      }
    } catch (CompletionException closed) {
      clients.fail(closed);
    }
  }

  private boolean deliver(QueuePair queuePair) {
    ConnectionTag tag =
        ConnectionTag.fromBytes(queuePair.connection().peerUserData()).orElseThrow();
    if (tag.equals(controlTag)) {
      return clients.offer(queuePair);
    }
    Expected match = expected.remove(tag);
    return match != null && match.arrival().complete(queuePair);
  }

  @Override
  public void close() {
    acceptor.close();
  }
}
