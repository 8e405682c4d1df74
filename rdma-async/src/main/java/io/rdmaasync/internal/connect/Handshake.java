package io.rdmaasync.internal.connect;

import io.rdmaasync.ConnectionOptions;
import io.rdmaasync.DeviceInfo.LinkLayer;
import io.rdmaasync.RdmaException;
import io.rdmaasync.RdmaException.Kind;
import io.rdmaasync.internal.base.LibraryThreads;
import io.rdmaasync.internal.connect.Dialer.Dialed;
import io.rdmaasync.internal.connect.HandshakeFrame.Hello;
import io.rdmaasync.internal.engine.Connection;
import io.rdmaasync.internal.provider.Address;
import io.rdmaasync.internal.provider.Rendezvous;
import io.rdmaasync.internal.provider.Rendezvous.Role;
import java.time.Duration;
import java.util.Collections;
import java.util.List;
import java.util.concurrent.CompletionException;
import java.util.concurrent.CompletionStage;
import java.util.concurrent.TimeoutException;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * One run of the native handshake, in either role: hello, hello, the connector's probe, ready,
 * ready.
 */
final class Handshake {
  /** How long the acceptor's reason may lag behind the failure of the probe. */
  private static final Duration REASON_LAG = Duration.ofMillis(250);

  private final Dialed socket;
  private final Attempt attempt;
  private final FrameDecoder decoder = new FrameDecoder();
  private final Wire<HandshakeFrame> wire;
  private @Nullable LinkLayer linkLayer;
  private boolean spoken;
  private volatile boolean greeted;

  Handshake(Dialed socket, Attempt attempt) {
    this.socket = socket;
    this.attempt = attempt;
    this.wire = new Wire<>(socket.socket(), decoder);
  }

  /** Before {@link #start}: this end's magic has been written to the socket already. */
  synchronized void noteMagicSent() {
    spoken = true;
  }

  /** Before {@link #start}: the peer's magic has been read from the socket already. */
  void noteMagicRead() {
    decoder.skipMagic();
  }

  /** Starts to read, once {@code secure} has had its chance to add TLS. Never blocks. */
  void start(Consumer<Wire<HandshakeFrame>> secure) {
    try {
      secure.accept(wire);
    } catch (RuntimeException e) {
      attempt.fail(new RdmaException(Kind.REJECTED, "TLS cannot start: " + ErrorText.of(e), e));
    }
    wire.start();
    attempt.interruptOn(wire.ended());
    attempt.onFailure(this::abort);
  }

  /** A stranger's socket does not linger: it would escape the limit on handshakes. */
  private synchronized void abort(RdmaException cause) {
    wire.close(encode(HandshakeFrame.Abort.of(cause)), greeted);
  }

  private synchronized CompletionStage<?> send(HandshakeFrame frame) {
    return wire.send(encode(frame));
  }

  private byte[] encode(HandshakeFrame frame) {
    byte[] bytes = spoken ? frame.encode() : frame.encodeFirst();
    spoken = true;
    return bytes;
  }

  Established.Rdma connect(ConnectionParameters terms) {
    Connection connection = terms.create(attempt);
    Hello request = offer(terms, connection, Role.CONNECTOR, null);
    send(request);
    Hello reply = receiveHello("waiting for the acceptor's reply", terms.options());
    if (reply.endpoint().equals(request.endpoint())) {
      // Or an echo server would have this queue pair connect to itself.
      throw FrameDecoder.malformed(
          "this end's own hello back, so it is no acceptor; check the port");
    }
    checkFit(terms, reply, Role.CONNECTOR);
    connectTo(connection, reply);
    probe(connection, terms.options().probeTimeout());
    send(HandshakeFrame.Signal.READY);
    receiveReady("waiting for the acceptor to be ready");
    return establish(connection, terms, reply, true);
  }

  void accept(AcceptorCore reception) {
    Hello request = receiveHello("waiting for the connector's request", reception.options());
    ConnectionParameters terms =
        reception.admit(
            attempt,
            socket.peer(),
            Tls.peerCertificates(wire, reception.options()),
            request.userData());
    checkFit(terms, request, Role.ACCEPTOR);
    Connection connection = terms.create(attempt);
    Hello reply = offer(terms, connection, Role.ACCEPTOR, request);
    connectTo(connection, request);
    send(reply);
    receiveReady("waiting for the connector to be ready");
    reception.deliver(
        attempt,
        () -> {
          // Awaited, since a program may exit as soon as it has the connection.
          send(HandshakeFrame.Signal.READY).toCompletableFuture().join();
          return establish(connection, terms, request, false);
        });
  }

  private Hello offer(
      ConnectionParameters terms, Connection connection, Role role, @Nullable Hello request) {
    Address peer = null;
    if (request != null) {
      var at = request.endpoint();
      peer = new Address(at.lid(), at.gid(), at.queuePairNumber(), request.ticket());
    }
    var offer = connection.bind(new Rendezvous(role, socket.local().getAddress(), peer));
    return new Hello(
        linkLayer(terms),
        hasChannel(terms),
        terms.options().byteStream().isPresent(),
        terms.options().livenessTimeout(),
        offer.endpoint(),
        offer.ticket(),
        terms.options().userData());
  }

  private void connectTo(Connection connection, Hello peer) {
    attempt.awaitSlowCall(
        "connecting the queue pair",
        () -> connection.connect(peer.endpoint(), peer.ticket(), socket.peer(), peer.userData()));
  }

  private LinkLayer linkLayer(ConnectionParameters terms) {
    if (linkLayer == null) {
      linkLayer = terms.domain().device().info().linkLayer();
    }
    return linkLayer;
  }

  private static boolean hasChannel(ConnectionParameters terms) {
    return terms.options().queuePair().messageChannel().isPresent();
  }

  /** Its messages name the ends by role, since both will show them. */
  private void checkFit(ConnectionParameters terms, Hello peer, Role role) {
    boolean connector = role == Role.CONNECTOR;
    LinkLayer own = linkLayer(terms);
    if (own != peer.linkLayer()) {
      throw new RdmaException(
          Kind.REJECTED,
          "the connector is on %s and the acceptor on %s; open devices of the same link layer"
              .formatted(
                  name(connector ? own : peer.linkLayer()),
                  name(connector ? peer.linkLayer() : own)));
    }
    boolean hasStream = terms.options().byteStream().isPresent();
    if (hasStream != peer.byteStream()) {
      throw new RdmaException(
          Kind.REJECTED,
          "only the %s has a byte stream, as a Netty channel does; use withByteStream on both ends or on neither, and upgrade an rdma-async that lacks it"
              .formatted(hasStream == connector ? "connector" : "acceptor"));
    }
    if (hasChannel(terms) != peer.messageChannel()) {
      throw new RdmaException(
          Kind.REJECTED,
          "only the %s has a message channel; use withMessageChannel on both ends or on neither"
              .formatted(hasChannel(terms) == connector ? "connector" : "acceptor"));
    }
  }

  private static String name(LinkLayer linkLayer) {
    return switch (linkLayer) {
      case INFINIBAND -> "InfiniBand";
      case ETHERNET -> "Ethernet (RoCE)";
      case SOFTWARE -> "the software device";
    };
  }

  /** The write's acknowledgement proves the way back too, so the acceptor needs no probe. */
  private void probe(Connection connection, Duration timeout) {
    attempt.step("probing the RDMA path");
    // Ending before the attempt does keeps the better explanation.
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
        Attempt.awaitAtMost(wire.ended(), REASON_LAG);
      }
      if (wire.hasEnded()) {
        receiveReady("probing the RDMA path"); // throws the acceptor's reason, if it gave one
      }
      throw e.kind() == Kind.CLOSED || !probe.isCompletedExceptionally()
          ? e
          : deadPath(connection, "failed", e);
    } finally {
      timer.cancel(false);
    }
  }

  private static RdmaException deadPath(
      Connection connection, String outcome, @Nullable RdmaException cause) {
    return new RdmaException(
        Kind.UNREACHABLE,
        ("TCP works, but the RDMA path does not: a test write %s (%s). Likely causes: a device or"
                + " GID index that is not on the peer's network, RoCE v1 against v2, a firewall"
                + " (RoCE v2 uses UDP port 4791, the software device a TCP port of its own), or"
                + " address translation between the hosts")
            .formatted(outcome, connection.describePath()),
        cause);
  }

  private Established.Rdma establish(
      Connection connection, ConnectionParameters terms, Hello peer, boolean initiator) {
    var link = new ControlSocket(wire, connection, socket.peer());
    connection.establish(link, initiator);
    link.start(terms.options().livenessTimeout(), peer.livenessTimeout());
    return socket.carrying(connection.handOver());
  }

  private Hello receiveHello(String step, ConnectionOptions options) {
    try {
      // The decoder lets no other frame come first.
      var hello = (Hello) receive(step);
      greeted = true;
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
      throw FrameDecoder.malformed("a frame out of turn");
    }
  }

  private HandshakeFrame receive(String step) {
    attempt.step(step);
    HandshakeFrame frame = attempt.await(wire.next());
    if (frame instanceof HandshakeFrame.Abort abort) {
      throw abort.unreachable()
          ? new RdmaException(Kind.UNREACHABLE, "the peer cannot reach this end: " + abort.reason())
          : new RdmaException(Kind.REJECTED, "the peer refused: " + abort.reason());
    }
    return frame;
  }
}
