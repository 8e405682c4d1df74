package io.rdmaasync.internal.connect;

import io.rdmaasync.RdmaException;
import io.rdmaasync.RdmaException.Kind;
import io.rdmaasync.internal.engine.Connection;
import io.rdmaasync.internal.engine.PeerLink;
import io.rdmaasync.internal.runtime.LibraryThreads;
import io.rdmaasync.internal.runtime.PrintableText;
import java.net.InetSocketAddress;
import java.time.Duration;

/**
 * The handshake's socket, once the connection is established. RDMA alone may never report that a
 * peer is gone. This socket closes with a dead process, and its keep-alive finds a dead host. It
 * carries any heartbeats, the goodbye of an orderly end, and the reason for any other end.
 *
 * <p>The engine is told on a platform thread. It may then post work, which must not hold up the
 * event loop, and an application's virtual threads may hold every carrier.
 */
final class ControlSocket implements PeerLink {
  /** The socket is checked so many times within one liveness time-out. Each check is a tick. */
  private static final int TICKS = 10;

  private static final int TICKS_PER_HEARTBEAT = 3;

  /**
   * A peer may pause just before its next heartbeat, and a tick that follows a late one comes
   * early. So this many let no pause that is shorter than the time-out end the connection.
   */
  private static final int SILENT_TICKS = TICKS + TICKS_PER_HEARTBEAT + 1;

  private static final Duration SHORTEST_TICK = Duration.ofMillis(10);

  private static final byte[] HEARTBEAT = HandshakeFrame.Signal.HEARTBEAT.encode();

  private final FramedSocket<HandshakeFrame> frames;
  private final Connection connection;
  private final InetSocketAddress peer;
  private volatile boolean saidGoodbye;
  private volatile boolean heardGoodbye;
  private volatile boolean ended;
  private int silentTicks;

  ControlSocket(
      FramedSocket<HandshakeFrame> frames, Connection connection, InetSocketAddress peer) {
    this.frames = frames;
    this.connection = connection;
    this.peer = peer;
  }

  /** Starts to send and to expect heartbeats. An end whose time-out is zero expects none. */
  void start(Duration ownTimeout, Duration peerTimeout) {
    frames.subscribe(this::receive, end -> lose(end.kind(), ErrorText.of(end)));
    if (!peerTimeout.isZero()) {
      frames.repeat(
          tick(peerTimeout).multipliedBy(TICKS_PER_HEARTBEAT), () -> frames.offer(HEARTBEAT));
    }
    if (!ownTimeout.isZero()) {
      frames.repeat(tick(ownTimeout), () -> checkForHeartbeat(ownTimeout));
    }
  }

  private static Duration tick(Duration timeout) {
    Duration tick = timeout.dividedBy(TICKS);
    return tick.compareTo(SHORTEST_TICK) < 0 ? SHORTEST_TICK : tick;
  }

  /**
   * This counts ticks and not time, so that a long pause of this process is not blamed on the peer.
   */
  private void checkForHeartbeat(Duration timeout) {
    silentTicks = frames.pollHeard() ? 0 : silentTicks + 1;
    if (silentTicks >= SILENT_TICKS) {
      lose(
          Kind.PEER_LOST,
          "no heartbeat came within the liveness time-out of %s; it is frozen or cut off"
              .formatted(ErrorText.of(timeout)));
    }
  }

  private void receive(HandshakeFrame frame) {
    if (frame instanceof HandshakeFrame.Abort abort) {
      lose(Kind.PEER_LOST, "it ended the connection, saying: " + abort.reason());
    } else if (frame == HandshakeFrame.Signal.GOODBYE && !heardGoodbye) {
      heardGoodbye = true;
      LibraryThreads.peerEvents().execute(connection::peerSaidGoodbye);
    } else {
      lose(Kind.PROTOCOL, "it sent a frame out of turn");
    }
  }

  private void lose(Kind kind, String why) {
    if (!ended && !endedInOrder()) {
      var cause =
          new RdmaException(
              kind == Kind.PROTOCOL || kind == Kind.RESOURCES || kind == Kind.BROKEN
                  ? kind
                  : Kind.PEER_LOST,
              "lost the peer at " + PrintableText.of(peer) + ": " + why);
      LibraryThreads.peerEvents().execute(() -> connection.peerLost(cause));
      ended = true;
    }
  }

  private boolean endedInOrder() {
    return saidGoodbye && heardGoodbye;
  }

  @Override
  public boolean sayGoodbye(Runnable sent) {
    saidGoodbye = true;
    LibraryThreads.whenDone(
        frames.send(HandshakeFrame.Signal.GOODBYE.encode()),
        (_, _) -> LibraryThreads.peerEvents().execute(sent));
    return true;
  }

  @Override
  public void close(RdmaException cause) {
    ended = true;
    frames.close(endedInOrder() ? new byte[0] : HandshakeFrame.Abort.of(cause).encode(), true);
  }
}
