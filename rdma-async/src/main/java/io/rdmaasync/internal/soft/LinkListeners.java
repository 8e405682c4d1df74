package io.rdmaasync.internal.soft;

import io.rdmaasync.RdmaException;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.nio.ByteBuffer;
import java.nio.channels.SelectionKey;
import java.nio.channels.ServerSocketChannel;
import java.nio.channels.SocketChannel;
import java.util.HashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.SequencedSet;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * A device's listening sockets: one for each local address at which a queue pair awaits its peer.
 * Until its hello has been checked, a peer is <em>pending</em>, and gets no queue pair and no
 * staging buffer.
 */
final class LinkListeners {
  /** The most pending peers. At this limit, the oldest is dropped for a new one. */
  static final int MAX_PENDING_PEERS = 256;

  static final long HELLO_NANOS = TimeUnit.SECONDS.toNanos(5);

  private static final Logger LOG = LoggerFactory.getLogger(LinkListeners.class);
  private static final int BACKLOG = 4096;
  private static final int ACCEPTS_AT_ONCE = 64;
  private static final long ACCEPT_PAUSE_NANOS = TimeUnit.MILLISECONDS.toNanos(50);

  private static final int FAILURES_BEFORE_SHEDDING = 6;

  private final ControlLoop loop;
  private final Map<InetAddress, Listener> open = new HashMap<>();

  /** Only the loop's thread uses it. */
  private final LinkedHashSet<PendingPeer> pending = new LinkedHashSet<>();

  LinkListeners(ControlLoop loop) {
    this.loop = loop;
  }

  /** Listens at an address until {@link Listener#release}. */
  synchronized Listener acquire(InetAddress address, ReliablePair pair) {
    Listener listener = open.get(address);
    if (listener == null) {
      ServerSocketChannel server = null;
      try {
        Sockets.open(loop::start);
        server = Sockets.open(() -> ServerSocketChannel.open(Sockets.family(address)));
        server.bind(new InetSocketAddress(address, 0), BACKLOG).configureBlocking(false);
      } catch (IOException | UnsupportedOperationException e) {
        Sockets.close(server);
        throw Sockets.cannotBind(address, e);
      }
      listener = new Listener(address, server);
      open.put(address, listener);
      loop.execute(listener::resume);
    }
    listener.users.add(pair);
    return listener;
  }

  /** One listening socket. */
  final class Listener {
    final int port;

    private final InetAddress address;
    private final ServerSocketChannel server;

    /** The queue pairs that await their peers here, oldest first. */
    private final SequencedSet<ReliablePair> users = new LinkedHashSet<>();

    /** How many accepts in a row have failed. Only the loop's thread uses it. */
    private int failures;

    private Listener(InetAddress address, ServerSocketChannel server) {
      this.address = address;
      this.server = server;
      this.port = server.socket().getLocalPort();
    }

    void release(ReliablePair pair) {
      synchronized (LinkListeners.this) {
        users.remove(pair);
        if (users.isEmpty()) {
          open.remove(address, this);
          loop.execute(this::close);
        }
      }
    }

    private void close() {
      Sockets.close(server);
      for (PendingPeer peer : List.copyOf(pending)) {
        if (equals(peer.listener)) {
          peer.drop();
        }
      }
    }

    private void resume() {
      watch(SelectionKey.OP_ACCEPT);
    }

    private void watch(int ops) {
      try {
        loop.watch(server, ops, this::accept);
      } catch (IOException e) {
        LOG.trace("The listener has closed", e);
      }
    }

    private void accept() {
      try {
        for (int i = 0; i < ACCEPTS_AT_ONCE; i++) {
          SocketChannel socket = server.accept();
          if (socket == null) {
            return;
          }
          failures = 0;
          admit(socket);
        }
      } catch (IOException e) {
        LOG.debug("The software device cannot accept a connection, and will try again", e);
        loop.schedule(ACCEPT_PAUSE_NANOS, this::resume);
        watch(0);
        if (++failures % FAILURES_BEFORE_SHEDDING == 0) {
          freeDescriptors(Sockets.ranOut(e));
        }
      }
    }

    private void admit(SocketChannel socket) {
      try {
        new PendingPeer(this, socket).begin();
      } catch (RuntimeException | Error e) {
        Sockets.close(socket); // a real peer dials again
        throw e;
      }
    }

    /**
     * Frees file descriptors, since accepting keeps failing for lack of them. It drops the pending
     * peers or, if there are none, fails the newer half of the waiting queue pairs. Otherwise those
     * would time out, and the error would blame the network.
     */
    private void freeDescriptors(RdmaException reason) {
      if (!pending.isEmpty()) {
        List.copyOf(pending).forEach(PendingPeer::readOrDrop);
        return;
      }
      List<ReliablePair> newestFirst;
      synchronized (LinkListeners.this) {
        newestFirst = List.copyOf(users.reversed());
      }
      newestFirst
          .subList(0, (newestFirst.size() + 1) / 2)
          .forEach(pair -> pair.failForShortage(reason));
    }
  }

  /** An accepted socket whose hello has not yet been read. */
  private final class PendingPeer {
    private final Listener listener;
    private final SocketChannel socket;
    private final ByteBuffer in = ByteBuffer.allocate(LinkHello.BYTES);
    private ControlLoop.@Nullable Timer deadline;

    PendingPeer(Listener listener, SocketChannel socket) {
      this.listener = listener;
      this.socket = socket;
    }

    void begin() {
      if (pending.size() >= MAX_PENDING_PEERS) {
        pending.getFirst().readOrDrop();
      }
      pending.add(this);
      deadline = loop.schedule(HELLO_NANOS, this::drop);
      try {
        Sockets.prepare(socket);
        loop.watch(socket, SelectionKey.OP_READ, this::read);
      } catch (IOException e) {
        drop();
      }
    }

    private void readOrDrop() {
      read();
      if (pending.contains(this)) {
        drop();
      }
    }

    private void read() {
      try {
        if (socket.read(in) < 0) {
          drop();
        } else if (!in.hasRemaining()) {
          answer(LinkHello.decode(in.flip()));
        }
      } catch (IOException e) {
        drop();
      }
    }

    private void answer(@Nullable LinkHello hello) throws IOException {
      if (hello == null
          || !(QueuePairDirectory.find(hello.target()) instanceof ReliablePair pair)) {
        reply(LinkHello.REFUSED);
        drop();
        return;
      }
      byte answer = pair.setup.answerTo(listener, hello);
      reply(answer);
      if (answer == LinkHello.WELCOME || answer == LinkHello.WELCOME_SHARED) {
        forget();
        loop.unwatch(socket);
        pair.setup.startTcpLink(socket, hello.shares());
      } else {
        drop();
      }
    }

    private void reply(byte answer) throws IOException {
      socket.write(ByteBuffer.wrap(new byte[] {answer}));
    }

    private void forget() {
      pending.remove(this);
      loop.cancel(deadline);
    }

    private void drop() {
      forget();
      Sockets.close(socket);
    }
  }
}
