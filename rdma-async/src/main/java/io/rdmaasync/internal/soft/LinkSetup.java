package io.rdmaasync.internal.soft;

import static java.util.Objects.requireNonNull;

import io.rdmaasync.ConnectionInfo;
import io.rdmaasync.Gid;
import io.rdmaasync.RdmaException;
import io.rdmaasync.RdmaException.Kind;
import io.rdmaasync.internal.provider.Address;
import io.rdmaasync.internal.provider.Rendezvous;
import io.rdmaasync.internal.provider.Route;
import java.net.InetAddress;
import java.nio.ByteBuffer;
import java.nio.channels.SocketChannel;
import java.security.MessageDigest;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * Brings a reliable queue pair and its peer together, and gives them a {@link SoftLink}.
 *
 * <p>In the library's handshake a ticket is a version, a flag and a random token. An acceptor that
 * finds the connector's token in this process sets the flag; otherwise it listens, and the
 * connector dials. By hand both ends listen and dial, and the call from the lower address becomes
 * the link; the other call only learns whether the peer is still there.
 */
final class LinkSetup {
  private static final byte TICKET_VERSION = 1;
  private static final int TICKET_BYTES = 2 + LinkHello.TOKEN_BYTES;

  /** Guards all meetings, since one in this process involves two. */
  private static final Object LOCK = new Object();

  private final ReliablePair pair;
  private final byte[] token = new byte[LinkHello.TOKEN_BYTES];

  /** Queue pairs of this process that have connected to this one, and wait for it. */
  private final List<ReliablePair> suitors = new ArrayList<>();

  private Rendezvous.Role role = Rendezvous.Role.BY_HAND;
  private InetAddress localAddress = InetAddress.getLoopbackAddress();
  private @Nullable Address local;
  private @Nullable Route route;
  private Listeners.@Nullable Listener listener;
  private @Nullable LinkDialer dialler;
  private boolean inProcess;
  private boolean cancelled;

  LinkSetup(ReliablePair pair) {
    this.pair = pair;
  }

  Address bind(Rendezvous rendezvous) {
    synchronized (LOCK) {
      role = rendezvous.role();
      localAddress = Sockets.local(rendezvous);
      Address peer = rendezvous.peer();
      inProcess = role == Rendezvous.Role.ACCEPTOR && peer != null && neighbour(peer) != null;
      if (role != Rendezvous.Role.CONNECTOR && !inProcess) {
        listener = pair.domain.device.listeners.acquire(localAddress, pair);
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
      local =
          new Address(
              listener == null ? 0 : listener.port, Gid.of(localAddress), pair.number(), ticket);
      return local;
    }
  }

  ConnectionInfo.Path connect(Route route) {
    Address peer = route.peer();
    ReliablePair partner = null;
    synchronized (LOCK) {
      byte[] peerToken = tokenOf(peer);
      ReliablePair neighbour = neighbour(peer);
      this.route = route;
      if (role == Rendezvous.Role.CONNECTOR) {
        inProcess = peer.ticket()[1] == 1;
      } else if (role == Rendezvous.Role.BY_HAND) {
        inProcess = neighbour != null;
      }
      if (inProcess) {
        stopCalls();
        partner = court(neighbour);
      } else if (role != Rendezvous.Role.ACCEPTOR) {
        dial(peer, peerToken);
      }
      dismissSuitors();
    }
    if (partner != null) {
      InProcessLink.join(pair, partner);
    }
    return inProcess ? ConnectionInfo.Path.IN_PROCESS : ConnectionInfo.Path.TCP;
  }

  /** Returns the neighbour if it has connected to this queue pair already. */
  private @Nullable ReliablePair court(@Nullable ReliablePair neighbour) {
    if (neighbour != null && (pair.equals(neighbour) || suitors.remove(neighbour))) {
      return neighbour;
    }
    if (neighbour == null || neighbour.meeting.cancelled || neighbour.meeting.route != null) {
      pair.giveUp();
    } else {
      neighbour.meeting.suitors.add(pair);
    }
    return null;
  }

  private void dismissSuitors() {
    suitors.forEach(ReliablePair::giveUp);
    suitors.clear();
  }

  /** Returns the queue pair at an address, if it is in this process and may be joined directly. */
  private @Nullable ReliablePair neighbour(Address peer) {
    byte[] peerToken = tokenOf(peer);
    if (Directory.find(peer.queuePairNumber()) instanceof ReliablePair other
        && other.meeting.local != null
        && Sockets.same(other.meeting.local, peer)
        && MessageDigest.isEqual(other.meeting.token, peerToken)
        && (pair.equals(other)
            || (pair.domain.device.inProcessPath && other.domain.device.inProcessPath))) {
      return other;
    }
    return null;
  }

  /** By hand the token is all zeros. */
  private byte[] tokenOf(Address peer) {
    if (role == Rendezvous.Role.BY_HAND) {
      return new byte[LinkHello.TOKEN_BYTES];
    }
    byte[] ticket = peer.ticket();
    if (ticket.length != TICKET_BYTES || ticket[0] != TICKET_VERSION) {
      throw new RdmaException(
          Kind.PROTOCOL,
          "the peer sent no ticket that this software device knows; use the software device, and"
              + " the same version of the library, at both ends");
    }
    return Arrays.copyOfRange(ticket, 2, TICKET_BYTES);
  }

  private void dial(Address peer, byte[] peerToken) {
    Address from = requireNonNull(local);
    var source = new Address(from.lid(), from.gid(), from.queuePairNumber(), peerToken);
    var greeting = new LinkHello(pair.responder.isShared(), peer.queuePairNumber(), source);
    dialler = new LinkDialer(pair, Sockets.remote(peer, localAddress), greeting);
    Sockets.open(pair.domain.device.loop::start);
    if (peer.lid() == 0 || !pair.domain.device.loop.execute(dialler::dial)) {
      pair.giveUp();
    }
  }

  /** Returns the answer to a caller. */
  byte judge(Listeners.Listener at, LinkHello greeting) {
    synchronized (LOCK) {
      Address caller = greeting.source();
      if (!at.equals(listener)
          || !MessageDigest.isEqual(token, caller.ticket())
          || !pair.isWaiting()) {
        return LinkHello.REFUSED;
      }
      if (route == null) {
        return LinkHello.NOT_YET;
      }
      if (role == Rendezvous.Role.BY_HAND) {
        if (!Sockets.same(caller, route.peer())) {
          return LinkHello.REFUSED;
        }
        if (compare(caller, requireNonNull(local)) > 0) {
          return LinkHello.NOT_YET;
        }
      }
      return pair.responder.isShared() ? LinkHello.WELCOME_SHARED : LinkHello.WELCOME;
    }
  }

  private static int compare(Address a, Address b) {
    int order = Arrays.compareUnsigned(a.gid().toBytes(), b.gid().toBytes());
    order = order != 0 ? order : Integer.compare(a.lid(), b.lid());
    return order != 0 ? order : Integer.compare(a.queuePairNumber(), b.queuePairNumber());
  }

  /** Makes a link of a socket on which one end has welcomed the other. */
  void met(SocketChannel socket, boolean peerShares) {
    int readDepth;
    synchronized (LOCK) {
      readDepth = requireNonNull(route).readDepth();
      stopCalls();
    }
    TcpLink.start(pair, socket, readDepth, peerShares);
  }

  void cancel() {
    synchronized (LOCK) {
      cancelled = true;
      stopCalls();
      dismissSuitors();
    }
  }

  private void stopCalls() {
    if (listener != null) {
      listener.release(pair);
      listener = null;
    }
    if (dialler != null) {
      pair.domain.device.loop.execute(dialler::hangUp);
      dialler = null;
    }
  }
}
