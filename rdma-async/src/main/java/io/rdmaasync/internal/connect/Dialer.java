package io.rdmaasync.internal.connect;

import io.netty.util.NetUtil;
import io.rdmaasync.QueuePair;
import io.rdmaasync.RdmaException;
import io.rdmaasync.RdmaException.Kind;
import io.rdmaasync.internal.runtime.Descriptors;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.SocketTimeoutException;
import java.net.UnknownHostException;
import java.nio.channels.Selector;
import java.nio.channels.SocketChannel;
import java.util.List;
import java.util.StringJoiner;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.Supplier;

/** Opens TCP connections, blocking the attempt's thread. */
public final class Dialer {
  private static final int LOOK_UP_DESCRIPTORS = 2;

  /** The JDK's socket poller takes up to one descriptor for each processor, and a few more. */
  private static final int JDK_POLLER_DESCRIPTORS =
      8 + Math.min(32, Runtime.getRuntime().availableProcessors());

  private static volatile boolean jdkPollerStarted;

  private Dialer() {}

  /** A connected socket and its two addresses. */
  record Dialed(SocketChannel socket, InetSocketAddress local, InetSocketAddress peer) {
    static Dialed of(SocketChannel socket) throws IOException {
      return new Dialed(
          socket,
          (InetSocketAddress) socket.getLocalAddress(),
          (InetSocketAddress) socket.getRemoteAddress());
    }

    /** Returns a connection that was agreed on over this socket, and so has its addresses. */
    Established.Rdma carrying(QueuePair queuePair) {
      return new Established.Rdma(queuePair, this);
    }
  }

  /** Returns the addresses to try. A wildcard, as an acceptor reports it, stands for loopback. */
  public static List<InetAddress> resolve(InetSocketAddress address, Attempt attempt) {
    attempt.step("looking up the host name");
    if (address.isUnresolved()) {
      prepareLookUp();
    }
    try {
      return (address.isUnresolved()
              ? List.of(InetAddress.getAllByName(address.getHostString()))
              : List.of(address.getAddress()))
          .stream()
              .map(host -> host.isAnyLocalAddress() ? InetAddress.getLoopbackAddress() : host)
              .toList();
    } catch (UnknownHostException e) {
      throw new RdmaException(Kind.UNREACHABLE, "unknown host (" + ErrorText.of(e) + ")", e);
    }
  }

  /**
   * Checks for free descriptors. A look-up that has none reports an unknown host, and the JDK
   * caches that for a while.
   */
  static void prepareLookUp() {
    Descriptors.require(LOOK_UP_DESCRIPTORS, "this process");
  }

  /** Returns a new socket. */
  public static SocketChannel open() {
    try {
      return SocketChannel.open();
    } catch (IOException e) {
      throw Descriptors.ranOut("this process", e);
    }
  }

  /** Tries each address, with an equal share of the time that is left. The caller must close. */
  static Dialed dial(List<InetAddress> hosts, int port, Attempt attempt) {
    return dial(hosts, port, attempt, Dialer::open);
  }

  /** The same, with the caller's own unconnected sockets. */
  static Dialed dial(
      List<InetAddress> hosts, int port, Attempt attempt, Supplier<SocketChannel> sockets) {
    var errors = new StringJoiner("; ");
    IOException last = null;
    for (int i = 0; i < hosts.size(); i++) {
      attempt.step("opening the TCP connection");
      int left = hosts.size() - i;
      long share = attempt.remaining().toMillis() / left;
      try {
        // The attempt's own deadline ends the last try.
        int millis = left == 1 ? 0 : Math.clamp(share, 1, Integer.MAX_VALUE);
        return dial(new InetSocketAddress(hosts.get(i), port), millis, attempt, sockets);
      } catch (IOException e) {
        last = e;
        String why = e instanceof SocketTimeoutException ? "no answer" : ErrorText.of(e);
        errors.add(hosts.size() == 1 ? why : NetUtil.toAddressString(hosts.get(i)) + ": " + why);
      }
    }
    throw new RdmaException(
        Kind.UNREACHABLE, errors + "; check that an acceptor listens on that host and port", last);
  }

  private static Dialed dial(
      InetSocketAddress address, int millis, Attempt attempt, Supplier<SocketChannel> sockets)
      throws IOException {
    startJdkPoller();
    var socket = sockets.get();
    try {
      AtomicBoolean dialing = closeOnFailure(socket, attempt);
      socket.socket().connect(address, millis);
      var dialed = Dialed.of(socket);
      if (dialed.local().equals(dialed.peer())) {
        throw new IOException("Connection refused"); // TCP's self-connect, with nobody listening
      }
      if (!dialing.getAndSet(false)) {
        throw new IOException("given up");
      }
      return dialed;
    } catch (IOException | RuntimeException | Error e) {
      close(socket);
      throw e;
    }
  }

  /** Closes the socket if the attempt fails, unless the caller has cleared the flag by then. */
  static AtomicBoolean closeOnFailure(SocketChannel socket, Attempt attempt) {
    var owned = new AtomicBoolean(true);
    attempt.onFailure(
        _ -> {
          if (owned.getAndSet(false)) {
            close(socket);
          }
        });
    return owned;
  }

  /**
   * The JDK starts the poller of all virtual threads' sockets when the first of them has to wait.
   * If it finds no descriptors then, no virtual thread of this JVM can ever wait for a socket. So
   * this starts it while there is known to be room.
   */
  static void startJdkPoller() {
    if (!jdkPollerStarted && Thread.currentThread().isVirtual()) {
      Descriptors.require(JDK_POLLER_DESCRIPTORS, "this process");
      try (var selector = Selector.open()) {
        selector.select(1);
      } catch (IOException e) {
        throw Descriptors.ranOut("this process", e);
      }
      jdkPollerStarted = true;
    }
  }

  static void close(AutoCloseable socket) {
    try {
      socket.close();
    } catch (Exception e) {
      FailureLog.debug("Closing a socket failed", e);
    }
  }
}
