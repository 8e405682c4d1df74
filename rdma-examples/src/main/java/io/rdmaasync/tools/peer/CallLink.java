package io.rdmaasync.tools.peer;

import io.rdmaasync.Admission;
import io.rdmaasync.CallClient;
import io.rdmaasync.CallHandler;
import io.rdmaasync.CallOptions;
import io.rdmaasync.CallServer;
import io.rdmaasync.ConnectionOptions;
import io.rdmaasync.ConnectionRequest;
import io.rdmaasync.Device;
import io.rdmaasync.QueuePair;
import io.rdmaasync.QueuePairOptions;
import io.rdmaasync.tools.report.Fields;
import java.net.InetSocketAddress;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/**
 * The calls of one run with one peer: a {@link CallServer} on the server, and a {@link CallClient}
 * for each queue pair on the client. The server listens on a free port of the control connection's
 * address, and admits only the peer that was told its random token.
 */
public final class CallLink implements AutoCloseable {
  private final Peer peer;
  private final List<CallClient> clients = new ArrayList<>();
  private final List<QueuePair> queuePairs = new CopyOnWriteArrayList<>();
  private @Nullable CallServer server;

  private CallLink(Peer peer) {
    this.peer = peer;
  }

  /**
   * Returns once all are connected. The peer must ask for as many queue pairs.
   *
   * @param handler serves the requests that are not empty, if this is the server
   */
  public static CallLink open(
      Session session,
      Peer peer,
      List<QueuePairOptions> each,
      CallOptions limits,
      CallHandler handler) {
    var link = new CallLink(peer);
    try {
      if (session.server()) {
        link.serve(session.device(), each, limits, handler);
      } else {
        link.connect(session.device(), each, limits);
      }
      peer.barrier("connected");
      return link;
    } catch (RuntimeException e) {
      link.close();
      throw e;
    }
  }

  private void serve(
      Device device, List<QueuePairOptions> each, CallOptions limits, CallHandler handler) {
    long token = ConnectionTag.newToken();
    Function<ConnectionRequest, Admission> admit =
        request ->
            ConnectionTag.fromBytes(request.userData())
                .filter(
                    tag -> tag.token() == token && tag.index() >= 0 && tag.index() < each.size())
                .map(tag -> Admission.accept().withQueuePair(each.get(tag.index())))
                .orElseGet(() -> Admission.reject("this port is private to one run"));
    var options =
        connectionOptions().withAdmission(admit.andThen(CompletableFuture::completedFuture));
    server =
        CallServer.bind(
            device,
            new InetSocketAddress(peer.opener.address().getAddress(), 0),
            limits.withConnection(options),
            call -> {
              if (call.requestLength() > 0) {
                handler.handle(call);
              } else {
                call.reply();
              }
            });
    peer.send(
        "calls", new Fields().put("port", server.localAddress().getPort()).put("token", token));
  }

  private void connect(Device device, List<QueuePairOptions> each, CallOptions limits) {
    Fields told = peer.receive("calls");
    var address =
        new InetSocketAddress(peer.opener.address().getAddress(), (int) told.count("port"));
    for (QueuePairOptions queuePair : each) {
      var tag = new ConnectionTag(told.count("token"), clients.size());
      var options = connectionOptions().withQueuePair(queuePair).withUserData(tag.toBytes());
      clients.add(CallClient.to(device, address, limits.withConnection(options)));
      // A client connects at its first call, which must not be a measured one.
      peer.await(clients.getLast().call(new byte[0]));
    }
  }

  private ConnectionOptions connectionOptions() {
    return ConnectionOptions.defaults()
        .withProtocol(peer.opener.protocol())
        .withBeforeConnect(queuePair -> queuePairs.add(peer.own(queuePair)));
  }

  /** Returns the client of a queue pair. The server has none. */
  public CallClient client(int queuePair) {
    return clients.get(queuePair);
  }

  /** Returns the first connection, to describe it. */
  public QueuePair queuePair() {
    return queuePairs.getFirst();
  }

  @Override
  public void close() {
    clients.forEach(CallClient::close);
    if (server != null) {
      server.close();
    }
  }
}
