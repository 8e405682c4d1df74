package io.rdmaasync.internal.connect;

import io.rdmaasync.ConnectionOptions;
import io.rdmaasync.DeviceInfo.LinkLayer;
import io.rdmaasync.RdmaException;
import io.rdmaasync.RdmaException.Kind;
import io.rdmaasync.internal.connect.Dialer.Dialed;
import io.rdmaasync.internal.connect.HandshakeFrame.Hello;
import io.rdmaasync.internal.engine.Connection;
import io.rdmaasync.internal.provider.Address;
import io.rdmaasync.internal.provider.Rendezvous;
import io.rdmaasync.internal.provider.Rendezvous.Role;
import io.rdmaasync.internal.runtime.LibraryThreads;
import io.rdmaasync.internal.runtime.SpinLock;
import java.time.Duration;
import java.util.Collections;
import java.util.List;
import java.util.concurrent.CompletionException;
import java.util.concurrent.CompletionStage;
import java.util.concurrent.TimeoutException;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * One run of the library's own handshake, in either role.
 *
 * <ol>
 *   <li>The connector creates its queue pair, and sends a hello with its address.
 *   <li>The acceptor admits it, creates and connects its own queue pair, and answers with a hello.
 *   <li>The connector connects its queue pair, and probes the RDMA path with an empty write.
 *   <li>The connector sends READY, and the acceptor answers with READY.
 *   <li>Each end keeps the socket as its {@link ControlSocket}.
 * </ol>
 */
final class Handshake {
  /** How long the acceptor's reason may lag behind the failure of the probe. */
  private static final Duration REASON_LAG = Duration.ofMillis(250);

  private final Dialed socket;
  private final Attempt attempt;
  private final HandshakeDecoder decoder = new HandshakeDecoder();
  private final FramedSocket<HandshakeFrame> frames;
  private @Nullable LinkLayer linkLayer;

  /** Keeps the magic ahead of every frame, since any thread may abort. */
  private final SpinLock lock = new SpinLock();

  private boolean magicSent;
  private volatile boolean helloReceived;

  Handshake(Dialed socket, Attempt attempt) {
    this.socket = socket;
    this.attempt = attempt;
    this.frames = new FramedSocket<>(socket.socket(), decoder);
  }

  /**
   * Writes this end's magic at once, unless TLS comes first. A peer that may fall back to TCP waits
   * only briefly for it, and making a queue pair can take longer.
   */
  static Handshake announced(Dialed socket, Attempt attempt, ConnectionOptions options) {
    boolean announces = options.tls().isEmpty();
    if (announces) {
      TcpFallback.announceHandshake(socket);
    }
    var handshake = new Handshake(socket, attempt);
    handshake.magicSent = announces;
    return handshake;
  }

  /** Goes on from a socket on which both ends' magic has passed. */
  static Handshake afterMagic(Dialed socket, Attempt attempt) {
    var handshake = new Handshake(socket, attempt);
    handshake.magicSent = true;
    handshake.decoder.skipMagic();
    return handshake;
  }

  /** Starts to read, once {@code secure} has had its chance to add TLS. Never blocks. */
  void start(Consumer<FramedSocket<HandshakeFrame>> secure) {
    try {
      secure.accept(frames);
    } catch (RuntimeException e) {
      attempt.fail(new RdmaException(Kind.REJECTED, "TLS cannot start: " + ErrorText.of(e), e));
    }
    frames.start();
    attempt.interruptOn(frames.ended());
    attempt.onFailure(this::abort);
  }

  /**
   * Tells the peer why. If it has sent no hello, the socket closes at once, since lingering sockets
   * do not count against the limit on handshakes.
   */
  private void abort(RdmaException cause) {
    try (var _ = lock.hold()) {
      frames.close(encode(HandshakeFrame.Abort.of(cause)), helloReceived);
    }
  }

  private CompletionStage<?> send(HandshakeFrame frame) {
    try (var _ = lock.hold()) {
      return frames.send(encode(frame));
    }
  }

  private byte[] encode(HandshakeFrame frame) {
    byte[] bytes = magicSent ? frame.encode() : frame.encodeFirst();
    magicSent = true;
    return bytes;
  }

  Established.Rdma connect(ConnectionParameters parameters) {
    Connection connection = parameters.create(attempt);
    Hello request = ownHello(parameters, connection, Role.CONNECTOR, null);
    send(request);
    Hello reply = receiveHello("waiting for the acceptor's reply", parameters.options());
    if (reply.endpoint().equals(request.endpoint())) {
      // Without this check, an echo server would make the queue pair connect to itself.
      throw HandshakeDecoder.malformed(
          "this end's own hello back, so it is no acceptor; check the port");
    }
    checkCompatible(parameters, reply, Role.CONNECTOR);
    connectTo(connection, reply);
    probe(connection, parameters.options().probeTimeout());
    send(HandshakeFrame.Signal.READY);
    receiveReady("waiting for the acceptor to be ready");
    return establish(connection, parameters, reply, true);
  }

  void accept(AcceptorCore acceptor) {
    Hello request = receiveHello("waiting for the connector's request", acceptor.options());
    ConnectionParameters parameters =
        acceptor.admit(
            attempt,
            socket.peer(),
            Tls.peerCertificates(frames, acceptor.options()),
            request.userData());
    checkCompatible(parameters, request, Role.ACCEPTOR);
    Connection connection = parameters.create(attempt);
    Hello reply = ownHello(parameters, connection, Role.ACCEPTOR, request);
    connectTo(connection, request);
    send(reply);
    acceptor.awaitPeer(attempt, () -> receiveReady("waiting for the connector to be ready"));
    acceptor.deliver(
        attempt,
        () -> {
          // Wait until it is written, since a program may exit as soon as it has the connection.
          send(HandshakeFrame.Signal.READY).toCompletableFuture().join();
          return establish(connection, parameters, request, false);
        });
  }

  private Hello ownHello(
      ConnectionParameters parameters, Connection connection, Role role, @Nullable Hello request) {
    Address peer = null;
    if (request != null) {
      var at = request.endpoint();
      peer = new Address(at.lid(), at.gid(), at.queuePairNumber(), request.ticket());
    }
    var own = connection.bind(new Rendezvous(role, socket.local().getAddress(), peer));
    return new Hello(
        linkLayer(parameters),
        hasChannel(parameters),
        parameters.options().byteStream().isPresent(),
        parameters.options().livenessTimeout().orElse(Duration.ZERO),
        own.endpoint(),
        own.ticket(),
        parameters.options().userData());
  }

  private void connectTo(Connection connection, Hello peer) {
    attempt.awaitSlowCall(
        "connecting the queue pair",
        () -> connection.connect(peer.endpoint(), peer.ticket(), socket.peer(), peer.userData()));
  }

  private LinkLayer linkLayer(ConnectionParameters parameters) {
    if (linkLayer == null) {
      linkLayer = parameters.domain().device().info().linkLayer();
    }
    return linkLayer;
  }

  private static boolean hasChannel(ConnectionParameters parameters) {
    return parameters.options().queuePair().messageChannel().isPresent();
  }

  /**
   * Checks that the two ends can work together. The messages name them by role, since both ends
   * show the same text.
   */
  private void checkCompatible(ConnectionParameters parameters, Hello peer, Role role) {
    boolean connector = role == Role.CONNECTOR;
    LinkLayer own = linkLayer(parameters);
    if (own != peer.linkLayer()) {
      throw new RdmaException(
          Kind.REJECTED,
          "the connector is on %s and the acceptor on %s; open devices of the same link layer"
              .formatted(
                  name(connector ? own : peer.linkLayer()),
                  name(connector ? peer.linkLayer() : own)));
    }
    boolean hasStream = parameters.options().byteStream().isPresent();
    if (hasStream != peer.byteStream()) {
      throw new RdmaException(
          Kind.REJECTED,
          "only the %s has a byte stream, as a Netty channel does; use withByteStream on both ends or on neither"
              .formatted(hasStream == connector ? "connector" : "acceptor"));
    }
    if (hasChannel(parameters) != peer.messageChannel()) {
      throw new RdmaException(
          Kind.REJECTED,
          "only the %s has a message channel; use withMessageChannel on both ends or on neither"
              .formatted(hasChannel(parameters) == connector ? "connector" : "acceptor"));
    }
  }

  private static String name(LinkLayer linkLayer) {
    return switch (linkLayer) {
      case INFINIBAND -> "InfiniBand";
      case ETHERNET -> "Ethernet (RoCE)";
      case SOFTWARE -> "the software device";
    };
  }

  /**
   * Tests the RDMA path with a write. Its acknowledgement tests the way back too, so the acceptor
   * needs no probe.
   */
  private void probe(Connection connection, Duration timeout) {
    attempt.step("probing the RDMA path");
    // The probe times out before the attempt does, since its error says more.
    Duration limit =
        Collections.min(List.of(timeout, attempt.remaining().dividedBy(10).multipliedBy(9)));
    var probe = connection.probe().copy();
    var timer =
        LibraryThreads.schedule(() -> probe.completeExceptionally(new TimeoutException()), limit);
    try {
      attempt.await(probe);
    } catch (CompletionException _) {
      throw deadPath(connection, "got no answer in " + ErrorText.of(limit), null);
    } catch (RdmaException e) {
      if (e.kind() == Kind.RESOURCES) {
        throw e;
      }
      if (e.kind() != Kind.CLOSED
          && attempt.remaining().compareTo(REASON_LAG.multipliedBy(2)) > 0) {
        // An acceptor that gives up breaks the RDMA path before it says why.
        Attempt.awaitAtMost(frames.ended(), REASON_LAG);
      }
      if (frames.hasEnded()) {
        receiveReady("probing the RDMA path"); // throws the acceptor's reason, if it gave one
      }
      throw e.kind() == Kind.CLOSED || !probe.isCompletedExceptionally()
          ? e
          : deadPath(connection, "failed", e);
    } finally {
      timer.cancel();
    }
  }

  private static RdmaException deadPath(
      Connection connection, String outcome, @Nullable RdmaException cause) {
    return new RdmaException(
        Kind.UNREACHABLE,
        "TCP works, but the RDMA path does not: a test write %s (%s). Either addresses are translated between the hosts, or %s"
            .formatted(outcome, connection.describePath(), connection.pathFaults()),
        cause);
  }

  private Established.Rdma establish(
      Connection connection, ConnectionParameters parameters, Hello peer, boolean initiator) {
    var link = new ControlSocket(frames, connection, socket.peer());
    if (peer.byteStream() || peer.messageChannel()) {
      connection.notePeerHasLayer();
    }
    connection.establish(link, initiator);
    link.start(
        parameters.options().livenessTimeout().orElse(Duration.ZERO), peer.livenessTimeout());
    return socket.carrying(connection.handOver());
  }

  private Hello receiveHello(String step, ConnectionOptions options) {
    try {
      // The decoder lets no other frame come first.
      var hello = (Hello) receive(step);
      helloReceived = true;
      return hello;
    } catch (RdmaException e) {
      if (e.kind() != Kind.PEER_LOST) {
        throw e;
      }
      throw new RdmaException(
          Kind.PEER_LOST,
          "the peer hung up before its hello; check that both ends use the same protocol"
              + (options.tls().isPresent()
                  ? ", use TLS, and trust each other's certificates, and whether the acceptor is busy (maxHandshakes) or out of file descriptors"
                  : ", and whether it expects TLS"),
          e);
    }
  }

  private void receiveReady(String step) {
    if (receive(step) != HandshakeFrame.Signal.READY) {
      throw HandshakeDecoder.malformed("a frame out of turn");
    }
  }

  private HandshakeFrame receive(String step) {
    attempt.step(step);
    HandshakeFrame frame = attempt.await(frames.next());
    if (frame instanceof HandshakeFrame.Abort abort) {
      throw abort.unreachable()
          ? new RdmaException(Kind.UNREACHABLE, "the peer cannot reach this end: " + abort.reason())
          : new RdmaException(Kind.REJECTED, "the peer refused: " + abort.reason());
    }
    return frame;
  }
}
