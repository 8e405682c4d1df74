package io.rdmaasync.internal.connect;

import io.rdmaasync.RdmaException;
import io.rdmaasync.RdmaException.Kind;
import io.rdmaasync.internal.base.LibraryThreads;
import io.rdmaasync.internal.engine.Connection;
import io.rdmaasync.internal.engine.PeerLink;
import java.net.InetSocketAddress;
import java.time.Duration;

/**
 * The socket of an established connection: heartbeats, goodbyes, and news of the peer's end. The
 * engine hears the news off the event loop, since it may then post work, and on a platform thread,
 * since the application's virtual threads may hold every carrier.
 */
final class ControlSocket implements PeerLink {
  /** Heartbeats are looked for this many times in the listening side's time-out. */
  private static final int TICKS = 10;

  /** A lost peer is reported after 8 to 9 ticks of silence, which is within the time-out. */
  private static final int SILENT_TICKS = 8;

  private static final int TICKS_PER_HEARTBEAT = 3;

  private static final Duration SHORTEST_TICK = Duration.ofMillis(10);

  private static final byte[] HEARTBEAT = HandshakeFrame.Signal.HEARTBEAT.encode();

  private final Wire<HandshakeFrame> wire;
  private final Connection connection;
  private final InetSocketAddress peer;
  private volatile boolean saidGoodbye;
  private volatile boolean heardGoodbye;
  private volatile boolean over;
  private int silentTicks;

  ControlSocket(Wire<HandshakeFrame> wire, Connection connection, InetSocketAddress peer) {
    this.wire = wire;
    this.connection = connection;
    this.peer = peer;
  }

  /** Starts to listen and to beat. A time-out of zero means that its side does not listen. */
  void start(Duration ownTimeout, Duration peerTimeout) {
    wire.subscribe(this::receive, end -> lose(end.kind(), ErrorText.of(end)));
    if (!peerTimeout.isZero()) {
      wire.repeat(tick(peerTimeout).multipliedBy(TICKS_PER_HEARTBEAT), () -> wire.offer(HEARTBEAT));
    }
    if (!ownTimeout.isZero()) {
      wire.repeat(tick(ownTimeout), () -> listen(ownTimeout));
    }
  }

  private static Duration tick(Duration timeout) {
    Duration tick = timeout.dividedBy(TICKS);
    return tick.compareTo(SHORTEST_TICK) < 0 ? SHORTEST_TICK : tick;
  }

  /** Counts ticks, not time: a pause of this process, however long, is one tick. */
  private void listen(Duration timeout) {
    silentTicks = wire.pollHeard() ? 0 : silentTicks + 1;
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
      LibraryThreads.peerNews().execute(connection::peerSaidGoodbye);
    } else {
      lose(Kind.PROTOCOL, "it sent a frame out of turn");
    }
  }

  private void lose(Kind kind, String why) {
    if (!over && !endedInOrder()) {
      var cause =
          new RdmaException(
              kind == Kind.PROTOCOL || kind == Kind.RESOURCES ? kind : Kind.PEER_LOST,
              "lost the peer at " + ErrorText.of(peer) + ": " + why);
      LibraryThreads.peerNews().execute(() -> connection.peerLost(cause));
      over = true;
    }
  }

  private boolean endedInOrder() {
    return saidGoodbye && heardGoodbye;
  }

  @Override
  public boolean sayGoodbye(Runnable sent) {
    saidGoodbye = true;
    LibraryThreads.whenDone(
        wire.send(HandshakeFrame.Signal.GOODBYE.encode()),
        (_, _) -> LibraryThreads.peerNews().execute(sent));
    return true;
  }

  @Override
  public void close(RdmaException cause) {
    over = true;
    wire.close(endedInOrder() ? new byte[0] : HandshakeFrame.Abort.of(cause).encode(), true);
  }
}
