package io.rdmaasync.internal.soft;

import static java.util.Objects.requireNonNull;

import io.rdmaasync.ConnectionInfo;
import io.rdmaasync.Gid;
import io.rdmaasync.RdmaException;
import io.rdmaasync.RdmaException.Kind;
import io.rdmaasync.internal.provider.Address;
import io.rdmaasync.internal.provider.Rendezvous;
import io.rdmaasync.internal.provider.Route;
import io.rdmaasync.internal.runtime.SharedLoop;
import io.rdmaasync.internal.runtime.SpinLock;
import java.net.InetAddress;
import java.nio.ByteBuffer;
import java.nio.channels.SocketChannel;
import java.security.MessageDigest;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * Gives a reliable queue pair its {@link SoftLink}. With the library's handshake, the steps are:
 *
 * <ol>
 *   <li>The connector binds. The ticket in its address holds a version, a flag and a random token.
 *   <li>The acceptor binds. If a queue pair of this process has the connector's address and token,
 *       it sets the flag in its own ticket. Otherwise it starts to listen.
 *   <li>If the flag is set, the end that connects second makes an {@link InProcessLink}. Otherwise
 *       the connector dials and presents the acceptor's token, and each end makes a {@link
 *       FramedLink}.
 *   <li>Before that, if both ends allow shared memory, a {@link RingSetup} finds out whether they
 *       can use it.
 * </ol>
 *
 * <p>Queue pairs that are connected by hand have no tickets and no roles. Both listen and, unless
 * they are in one process, both dial. The connection from the lower address becomes the link. The
 * other end's tries serve only to find out whether its peer has gone.
 */
final class LinkSetup {
  private static final byte TICKET_VERSION = 1;
  private static final int TICKET_BYTES = 2 + LinkHello.TOKEN_BYTES;

  /** One lock guards all instances, since a setup within this process changes two of them. */
  private static final SpinLock LOCK = new SpinLock();

  private final ReliablePair pair;
  private final byte[] token = new byte[LinkHello.TOKEN_BYTES];

  /** Queue pairs of this process that have connected to this one, and wait for it. */
  private final List<ReliablePair> waitingPeers = new ArrayList<>();

  private Rendezvous.Role role = Rendezvous.Role.BY_HAND;
  private InetAddress localAddress = InetAddress.getLoopbackAddress();
  private @Nullable Address local;
  private @Nullable Route route;
  private LinkListeners.@Nullable Listener listener;
  private @Nullable LinkDialer dialer;
  private @Nullable RingSetup ringSetup;
  private boolean inProcess;
  private boolean cancelled;

  /** Whether a hello has been accepted, so that the link will be made of that socket. */
  private volatile boolean hasSocket;

  LinkSetup(ReliablePair pair) {
    this.pair = pair;
  }

  Address bind(Rendezvous rendezvous) {
    // No other thread uses this instance before it has an address. Listening and drawing a token
    // may block, so they are done without the lock.
    role = rendezvous.role();
    localAddress = Sockets.local(rendezvous);
    Address peer = rendezvous.peer();
    try (var _ = LOCK.hold()) {
      inProcess = role == Rendezvous.Role.ACCEPTOR && peer != null && localPeer(peer) != null;
    }
    byte[] ticket = new byte[0];
    if (role != Rendezvous.Role.BY_HAND) {
      SoftProvider.RANDOM.nextBytes(token);
      ticket =
          ByteBuffer.allocate(TICKET_BYTES)
              .put(TICKET_VERSION)
              .put((byte) (inProcess ? 1 : 0))
              .put(token)
              .array();
    }
    LinkListeners.Listener opened =
        role == Rendezvous.Role.CONNECTOR || inProcess
            ? null
            : pair.domain.device.listeners.acquire(localAddress, pair);
    try (var _ = LOCK.hold()) {
      listener = opened;
      local =
          new Address(
              opened == null ? 0 : opened.port, Gid.of(localAddress), pair.number(), ticket);
      return local;
    }
  }

  void connect(Route route) {
    Address peer = route.peer();
    ReliablePair partner = null;
    byte[] peerToken = tokenOf(peer);
    try (var _ = LOCK.hold()) {
      ReliablePair localPeer = localPeer(peer);
      this.route = route;
      if (role == Rendezvous.Role.CONNECTOR) {
        inProcess = peer.ticket()[1] == 1;
      } else if (role == Rendezvous.Role.BY_HAND) {
        inProcess = localPeer != null;
      }
      if (inProcess) {
        pair.path = ConnectionInfo.Path.IN_PROCESS;
        stopListeningAndDialing();
        partner = matchLocalPeer(localPeer);
      }
      failWaitingPeers();
    }
    if (partner != null) {
      InProcessLink.join(pair, partner);
    } else if (!inProcess && role != Rendezvous.Role.ACCEPTOR) {
      dial(peer, peerToken);
    }
  }

  /**
   * Returns the local peer if it has already connected to this queue pair. Otherwise this one waits
   * for it, or gives up if that peer has closed or connected elsewhere.
   */
  private @Nullable ReliablePair matchLocalPeer(@Nullable ReliablePair localPeer) {
    if (localPeer != null && (pair.equals(localPeer) || waitingPeers.remove(localPeer))) {
      return localPeer;
    }
    if (localPeer == null || localPeer.setup.cancelled || localPeer.setup.route != null) {
      pair.giveUp();
    } else {
      localPeer.setup.waitingPeers.add(pair);
    }
    return null;
  }

  private void failWaitingPeers() {
    waitingPeers.forEach(ReliablePair::giveUp);
    waitingPeers.clear();
  }

  /** Returns the queue pair at an address, if it is in this process and may be joined directly. */
  private @Nullable ReliablePair localPeer(Address peer) {
    byte[] peerToken = tokenOf(peer);
    if (QueuePairDirectory.find(peer.queuePairNumber()) instanceof ReliablePair other
        && other.setup.local != null
        && Sockets.same(other.setup.local, peer)
        && MessageDigest.isEqual(other.setup.token, peerToken)
        && (pair.equals(other)
            || (pair.domain.device.inProcessPath && other.domain.device.inProcessPath))) {
      return other;
    }
    return null;
  }

  /**
   * Returns the token in a peer's ticket. It is all zeros for a queue pair that is connected by
   * hand.
   */
  private byte[] tokenOf(Address peer) {
    if (role == Rendezvous.Role.BY_HAND) {
      return new byte[LinkHello.TOKEN_BYTES];
    }
    byte[] ticket = peer.ticket();
    if (ticket.length != TICKET_BYTES || ticket[0] != TICKET_VERSION) {
      throw new RdmaException(
          Kind.PROTOCOL,
          "the peer sent no ticket that this software device knows; use the software device at"
              + " both ends, and upgrade both ends to the same release of rdma-async");
    }
    return Arrays.copyOfRange(ticket, 2, TICKET_BYTES);
  }

  private void dial(Address peer, byte[] peerToken) {
    Address from = requireNonNull(local);
    var source = new Address(from.lid(), from.gid(), from.queuePairNumber(), peerToken);
    byte[] ringName = null;
    if (mayTryRings()) {
      ringName = new byte[LinkHello.NAME_BYTES];
      SoftProvider.RANDOM.nextBytes(ringName);
    }
    var hello = new LinkHello(pair.responder.isShared(), ringName, peer.queuePairNumber(), source);
    if (peer.lid() == 0) {
      pair.giveUp();
      return;
    }
    SharedLoop loop = SharedLoop.acquire();
    try (var _ = LOCK.hold()) {
      if (!cancelled && !hasSocket && pair.isWaiting()) {
        dialer = new LinkDialer(pair, Sockets.remote(peer, localAddress), hello, loop);
        dialer.start();
      }
    } finally {
      loop.release();
    }
  }

  private boolean mayTryRings() {
    RingFolder rings = pair.domain.device.rings;
    return rings != null && rings.quota.hasRoom();
  }

  /** Checks a hello that is addressed to this queue pair, and returns the byte to answer with. */
  byte answerTo(LinkListeners.Listener at, LinkHello hello) {
    try (var _ = LOCK.hold()) {
      Address source = hello.source();
      if (!at.equals(listener)
          || !MessageDigest.isEqual(token, source.ticket())
          || !pair.isWaiting()) {
        return LinkHello.REFUSED;
      }
      if (route == null) {
        return LinkHello.NOT_YET;
      }
      if (role == Rendezvous.Role.BY_HAND) {
        if (!Sockets.same(source, route.peer())) {
          return LinkHello.REFUSED;
        }
        if (compare(source, requireNonNull(local)) > 0) {
          return LinkHello.NOT_YET;
        }
      }
      int welcome = pair.responder.isShared() ? LinkHello.WELCOME_SHARED : LinkHello.WELCOME;
      boolean tryRings = hello.ringName() != null && mayTryRings();
      return (byte) (tryRings ? welcome | LinkHello.TRY_RINGS : welcome);
    }
  }

  /** Notes that the peer's hello has been welcomed, which is a moment before the link starts. */
  void noteWelcomed() {
    hasSocket = true;
  }

  /** Treats the peer as lost, unless it has only stopped listening because it has got through. */
  void noteUnreachable() {
    if (!hasSocket) {
      pair.giveUp();
    }
  }

  private static int compare(Address a, Address b) {
    int order = Arrays.compareUnsigned(a.gid().toBytes(), b.gid().toBytes());
    order = order != 0 ? order : Integer.compare(a.lid(), b.lid());
    return order != 0 ? order : Integer.compare(a.queuePairNumber(), b.queuePairNumber());
  }

  /**
   * Makes a link of a socket whose hello has been accepted. Only the loop's thread may call it.
   *
   * @param ringName the name for the link's files, if both ends are to try shared memory
   */
  void startLink(
      SocketChannel socket,
      SharedLoop loop,
      boolean peerShares,
      byte @Nullable [] ringName,
      boolean dialled) {
    try {
      Route agreed;
      try (var _ = LOCK.hold()) {
        agreed = requireNonNull(route);
        hasSocket = true;
        stopListeningAndDialing();
      }
      if (ringName == null) {
        FramedLink.start(pair, socket, null, loop, agreed.readDepth(), peerShares);
        return;
      }
      var rings =
          new RingSetup(
              pair,
              socket,
              loop,
              new RingFiles(requireNonNull(pair.domain.device.rings), ringName, dialled),
              files -> FramedLink.start(pair, socket, files, loop, agreed.readDepth(), peerShares));
      rings.start(token, tokenOf(agreed.peer()));
      try (var _ = LOCK.hold()) {
        ringSetup = rings;
        if (cancelled) {
          cancel();
        }
      }
    } catch (RuntimeException | Error e) {
      Sockets.close(socket);
      pair.breakFor(e);
    }
  }

  void cancel() {
    try (var _ = LOCK.hold()) {
      cancelled = true;
      if (ringSetup != null) {
        ringSetup.cancel();
        ringSetup = null;
      }
      stopListeningAndDialing();
      failWaitingPeers();
    }
  }

  private void stopListeningAndDialing() {
    if (listener != null) {
      listener.release(pair);
      listener = null;
    }
    if (dialer != null) {
      dialer.stop();
      dialer = null;
    }
  }
}
