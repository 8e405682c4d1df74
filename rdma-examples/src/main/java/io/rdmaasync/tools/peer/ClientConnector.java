package io.rdmaasync.tools.peer;

import io.rdmaasync.ConnectionOptions;
import io.rdmaasync.ConnectionOptions.Protocol;
import io.rdmaasync.Connector;
import io.rdmaasync.Device;
import io.rdmaasync.QueuePair;
import io.rdmaasync.QueuePairOptions;
import io.rdmaasync.RdmaException;
import io.rdmaasync.tools.cli.Console;
import io.rdmaasync.tools.cli.Tasks;
import io.rdmaasync.tools.cli.TextFormat;
import io.rdmaasync.tools.cli.ToolException;
import java.io.IOException;
import java.net.ConnectException;
import java.net.InetSocketAddress;
import java.net.Socket;
import java.net.UnknownHostException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.EnumSet;
import java.util.List;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.concurrent.TimeUnit;
import java.util.function.Supplier;

/** Connects a client to its server: first the control connection, then the queue pairs of a run. */
public final class ClientConnector implements Peer.QueuePairOpener {
  private static final Duration RETRY_PAUSE = Duration.ofMillis(200);

  /**
   * After this long without an answer, the client suggests another protocol. Our own server answers
   * sooner, while rdmapp's waits for more bytes and never answers.
   */
  private static final Duration SLOW_ANSWER = Duration.ofSeconds(3);

  /** A handshake fails in one of these ways when the server speaks another protocol. */
  private static final Set<RdmaException.Kind> WRONG_PROTOCOL_KINDS =
      EnumSet.of(
          RdmaException.Kind.PROTOCOL, RdmaException.Kind.TIMEOUT, RdmaException.Kind.PEER_LOST);

  private final Device device;
  private final InetSocketAddress server;
  private final Protocol protocol;

  ClientConnector(Device device, InetSocketAddress server, Protocol protocol) {
    this.protocol = protocol;
    this.device = device;
    this.server = server;
  }

  /** Connects to the plan's address, and retries for the plan's retry time while nobody listens. */
  public static QueuePair connect(
      Device device, ConnectionPlan plan, ConnectionOptions options, Console console) {
    var connector = Connector.to(device, plan.address(), options);
    return retry(plan, console, () -> attempt(connector, plan, console));
  }

  /** Opens a plain TCP connection to the plan's address, and retries as {@link #connect} does. */
  public static Socket dial(ConnectionPlan plan, Duration timeout, Console console) {
    return retry(
        plan,
        console,
        () -> console.stop().await(Tasks.start("dial", () -> dial(plan.address(), timeout))));
  }

  private static Socket dial(InetSocketAddress server, Duration timeout) throws IOException {
    var socket = new Socket();
    try {
      socket.connect(
          new InetSocketAddress(server.getHostString(), server.getPort()),
          Math.clamp(timeout.toMillis(), 1, Integer.MAX_VALUE));
      return socket;
    } catch (IOException e) {
      socket.close();
      String reason = e instanceof UnknownHostException ? "there is no such host" : e.getMessage();
      throw new RdmaException(
          RdmaException.Kind.UNREACHABLE,
          "cannot connect to " + TextFormat.address(server) + ": " + reason,
          e);
    }
  }

  private static QueuePair attempt(Connector connector, ConnectionPlan plan, Console console) {
    CompletableFuture<QueuePair> connection = connector.connect();
    if (plan.protocolAdvice().isEmpty()) {
      return console.stop().await(connection);
    }
    var soon =
        connection
            .handle((_, _) -> true)
            .completeOnTimeout(false, SLOW_ANSWER.toNanos(), TimeUnit.NANOSECONDS);
    if (!console.stop().await(soon)) {
      console.note(
          "No answer yet from "
              + TextFormat.address(plan.address())
              + ". "
              + plan.protocolAdvice());
    }
    try {
      return console.stop().await(connection);
    } catch (CompletionException e) {
      if (e.getCause() instanceof RdmaException cause
          && WRONG_PROTOCOL_KINDS.contains(cause.kind())) {
        throw new ToolException(
            ToolException.Kind.FAILED, cause.getMessage() + ". " + plan.protocolAdvice(), cause);
      }
      throw e;
    }
  }

  /** Makes the attempt again while it finds no server, for as long as the plan says. */
  public static <T> T retry(ConnectionPlan plan, Console console, Supplier<T> attempt) {
    long start = System.nanoTime();
    for (boolean first = true; ; first = false) {
      try {
        return attempt.get();
      } catch (CompletionException e) {
        if (!(e.getCause() instanceof RdmaException cause
            && cause.kind() == RdmaException.Kind.UNREACHABLE)) {
          throw e;
        }
        if (System.nanoTime() - start >= plan.retryTime().toNanos()) {
          throw new ToolException(
              ToolException.Kind.FAILED, cause.getMessage() + cure(plan, cause), cause);
        }
      }
      if (first) {
        console.note("Waiting for a server at " + TextFormat.address(plan.address()));
      }
      if (!console.stop().sleep(RETRY_PAUSE)) {
        throw ToolException.interrupted();
      }
    }
  }

  private static String cure(ConnectionPlan plan, RdmaException cause) {
    return plan.retryTime().isZero() && cause.getCause() instanceof ConnectException
        ? " (a server of ours needs --server or PORT; --wait SECONDS waits for it)"
        : "";
  }

  static ConnectionOptions options(QueuePairOptions queuePair, ConnectionTag tag) {
    return ConnectionOptions.defaults().withQueuePair(queuePair).withUserData(tag.toBytes());
  }

  @Override
  public InetSocketAddress address() {
    return server;
  }

  @Override
  public Protocol protocol() {
    return protocol;
  }

  @Override
  public List<QueuePair> open(Peer peer, List<QueuePairOptions> options) {
    long token = peer.receive("connect").count("token");
    var queuePairs = new ArrayList<QueuePair>();
    for (QueuePairOptions each : options) {
      var tag = new ConnectionTag(token, queuePairs.size());
      var connection =
          Connector.to(device, server, options(each, tag).withProtocol(protocol)).connect();
      queuePairs.add(peer.await(connection.thenApply(peer::own)));
    }
    return queuePairs;
  }
}
