package io.rdmaasync.internal.soft;

import io.rdmaasync.RdmaException;
import io.rdmaasync.RdmaException.Kind;
import io.rdmaasync.internal.provider.Address;
import io.rdmaasync.internal.provider.Rendezvous;
import io.rdmaasync.internal.runtime.Descriptors;
import io.rdmaasync.internal.runtime.KeepAlive;
import io.rdmaasync.internal.runtime.LimitedLog;
import io.rdmaasync.internal.runtime.Shortage;
import java.io.Closeable;
import java.io.IOException;
import java.net.Inet4Address;
import java.net.Inet6Address;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.StandardProtocolFamily;
import java.net.StandardSocketOptions;
import java.net.UnknownHostException;
import java.nio.channels.SocketChannel;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;
import org.slf4j.event.Level;

/** Helpers for the device's sockets and addresses. */
final class Sockets {
  private static final Logger LOG = LoggerFactory.getLogger(SoftProvider.class);
  private static final LimitedLog WARNINGS = new LimitedLog(LOG, Level.WARN, 10);
  private static final LimitedLog DETAILS = new LimitedLog(LOG, Level.DEBUG, 1000);

  private static final int SAME_HOST_SEND_BUFFER = 512 << 10;

  private Sockets() {}

  /** Makes a socket or a selector. */
  interface Opener<T> {
    T open() throws IOException;
  }

  /**
   * Runs the opener, and throws {@code RESOURCES} if the process has no file descriptor or thread
   * for it.
   */
  static <T> T open(Opener<T> opener) {
    try {
      return opener.open();
    } catch (IOException e) {
      throw ranOut(e);
    } catch (OutOfMemoryError e) {
      throw Shortage.explain(e);
    }
  }

  static RdmaException ranOut(IOException cause) {
    return Descriptors.ranOut("the software device", cause);
  }

  /** Logs on another thread, so a poller or the holder of a lock may call it. */
  static void warn(String line) {
    WARNINGS.write(line, null);
  }

  /** Logs as {@link #warn} does, at debug level. */
  static void debug(String what, Object why) {
    if (DETAILS.isEnabled()) {
      DETAILS.write(what + ": " + why, null);
    }
  }

  static void close(@Nullable Closeable socket) {
    try {
      if (socket != null) {
        socket.close();
      }
    } catch (IOException e) {
      debug("Closing a socket failed", e);
    }
  }

  static void prepare(SocketChannel socket) throws IOException {
    socket.configureBlocking(false);
    socket.setOption(StandardSocketOptions.TCP_NODELAY, true);
    // An end that waits for credit or an acknowledgement writes nothing, so without keep-alive it
    // would never learn that the connection is gone.
    KeepAlive.DEFAULT.applyTo(socket);
  }

  /**
   * Limits the send buffer if the peer is on this host. There is no network delay to hide, and
   * bytes that wait in a large buffer have left the processor's cache by the time they are read.
   */
  static void fitToPath(SocketChannel socket) throws IOException {
    InetAddress peer = socket.socket().getInetAddress();
    if (peer != null
        && (peer.isLoopbackAddress() || peer.equals(socket.socket().getLocalAddress()))) {
      socket.setOption(StandardSocketOptions.SO_SNDBUF, SAME_HOST_SEND_BUFFER);
    }
  }

  static StandardProtocolFamily family(InetAddress address) {
    return address instanceof Inet4Address
        ? StandardProtocolFamily.INET
        : StandardProtocolFamily.INET6;
  }

  /** Returns the address to use at this end: loopback, unless the rendezvous names another. */
  static InetAddress local(Rendezvous rendezvous) {
    InetAddress address = rendezvous.localAddress();
    return address == null || address.isAnyLocalAddress()
        ? InetAddress.getLoopbackAddress()
        : address;
  }

  /** Returns a peer's socket address. A link-local one is on the interface of {@code local}. */
  static InetSocketAddress remote(Address peer, InetAddress local) {
    InetAddress address = peer.gid().toInetAddress();
    if (peer.gid().isLinkLocal() && local instanceof Inet6Address scoped) {
      try {
        address = Inet6Address.getByAddress(null, address.getAddress(), scoped.getScopeId());
      } catch (UnknownHostException e) {
        throw new AssertionError("16 bytes are an address", e);
      }
    }
    return new InetSocketAddress(address, peer.lid());
  }

  /** Returns whether two addresses name one queue pair. */
  static boolean same(Address a, Address b) {
    return a.queuePairNumber() == b.queuePairNumber()
        && a.lid() == b.lid()
        && a.gid().equals(b.gid());
  }

  static RdmaException cannotBind(InetAddress address, Exception cause) {
    return new RdmaException(
        Kind.UNREACHABLE,
        "the software device cannot open a socket on "
            + address.getHostAddress()
            + " ("
            + cause.getMessage()
            + "); check that the address is this host's",
        cause);
  }
}
