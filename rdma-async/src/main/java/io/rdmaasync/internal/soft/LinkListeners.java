package io.rdmaasync.internal.soft;

import io.rdmaasync.RdmaException;
import io.rdmaasync.internal.runtime.SharedLoop;
import io.rdmaasync.internal.runtime.Shortage;
import io.rdmaasync.internal.runtime.SilentPeers;
import io.rdmaasync.internal.runtime.SocketWatch;
import io.rdmaasync.internal.runtime.SpinLock;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.nio.ByteBuffer;
import java.nio.channels.SelectionKey;
import java.nio.channels.ServerSocketChannel;
import java.nio.channels.SocketChannel;
import java.time.Duration;
import java.util.HashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.SequencedSet;
import java.util.concurrent.Future;
import org.jspecify.annotations.Nullable;

/**
 * A device's listening sockets: one for each local address at which a queue pair awaits its peer.
 * Until its hello has been checked, a peer is <em>pending</em>, and gets no queue pair and no
 * staging buffer.
 */
final class LinkListeners {
  /** The most pending peers of one listener. At this limit, newcomers wait in the backlog. */
  static final int MAX_PENDING_PEERS = 256;

  static final Duration HELLO_TIME = Duration.ofSeconds(5);

  /**
   * How long a pending peer may keep a newcomer waiting. A real one that is dropped dials again.
   */
  private static final Duration PATIENCE = Duration.ofSeconds(1);

  private static final int BACKLOG = 4096;
  private static final int ACCEPTS_AT_ONCE = 64;
  private static final Duration ACCEPT_PAUSE = Duration.ofMillis(50);
  private static final int FAILURES_BEFORE_SHEDDING = 6;

  /** Guards the map, and each listener's users. */
  private final SpinLock lock = new SpinLock();

  private final Map<InetAddress, Listener> open = new HashMap<>();

  /** Listens at an address until {@link Listener#release}. */
  Listener acquire(InetAddress address, ReliablePair pair) {
    try (var _ = lock.hold()) {
      Listener known = open.get(address);
      if (known != null) {
        known.users.add(pair);
        return known;
      }
    }
    // Opening takes too long for the lock. A listener that loses a race serves only this pair.
    Listener made = listen(address);
    try (var _ = lock.hold()) {
      made.users.add(pair);
      open.putIfAbsent(address, made);
    }
    return made;
  }

  private Listener listen(InetAddress address) {
    SharedLoop loop = SharedLoop.acquire();
    ServerSocketChannel server = null;
    try {
      server = Sockets.open(() -> ServerSocketChannel.open(Sockets.family(address)));
      server.bind(new InetSocketAddress(address, 0), BACKLOG).configureBlocking(false);
      var listener = new Listener(address, server, loop);
      listener.resume();
      server = null;
      return listener;
    } catch (IOException | UnsupportedOperationException e) {
      throw Sockets.cannotBind(address, e);
    } finally {
      Sockets.close(server);
      loop.release(); // the listener's watch keeps it running
    }
  }

  /** One listening socket. */
  final class Listener {
    final int port;
    private final InetAddress address;
    private final ServerSocketChannel server;
    private final SharedLoop loop;
    private final SocketWatch watch;
    private final Runnable pause = this::pause;

    /** The queue pairs that await their peers here, oldest first. */
    private final SequencedSet<ReliablePair> users = new LinkedHashSet<>();

    /** Only the loop's thread uses it. */
    private final SilentPeers<PendingPeer> pending = new SilentPeers<>(MAX_PENDING_PEERS, PATIENCE);

    /** How many accepts in a row have failed. Only the loop's thread uses it. */
    private int failures;

    private Listener(InetAddress address, ServerSocketChannel server, SharedLoop loop) {
      this.address = address;
      this.server = server;
      this.loop = loop;
      this.port = server.socket().getLocalPort();
      this.watch = new SocketWatch(server, loop, _ -> accept());
    }

    void release(ReliablePair pair) {
      try (var _ = lock.hold()) {
        if (users.remove(pair) && users.isEmpty()) {
          open.remove(address, this);
          loop.execute(this::close);
        }
      }
    }

    private void close() {
      Sockets.close(server);
      pending.oldestFirst().forEach(PendingPeer::drop);
      watch.stop();
    }

    private void resume() {
      watch.await(SelectionKey.OP_ACCEPT);
    }

    private void pause() {
      var _ = loop.schedule(this::resume, ACCEPT_PAUSE);
    }

    private void accept() {
      try {
        if (pending.size() >= MAX_PENDING_PEERS) {
          PendingPeer overdue = pending.takeOverdue(System.nanoTime());
          if (overdue == null) {
            pause();
            return;
          }
          overdue.readOrDrop();
        }
        for (int i = 0; i < ACCEPTS_AT_ONCE && pending.size() < MAX_PENDING_PEERS; i++) {
          SocketChannel socket = server.accept();
          if (socket == null) {
            break;
          }
          failures = 0;
          admit(socket);
        }
        resume();
      } catch (IOException | RuntimeException | Error e) {
        Shortage.persist(pause); // a listener that missed this would never accept again
        Sockets.debug("The software device cannot accept a connection, and will try again", e);
        if (e instanceof IOException io && ++failures % FAILURES_BEFORE_SHEDDING == 0) {
          freeDescriptors(Sockets.ranOut(io));
        }
      }
    }

    private void admit(SocketChannel socket) {
      try {
        Sockets.prepare(socket);
        new PendingPeer(this, socket).read();
      } catch (IOException | RuntimeException | Error e) {
        Sockets.close(socket); // a real peer dials again
      }
    }

    /**
     * Frees file descriptors, since accepting keeps failing for lack of them. It drops the pending
     * peers or, if there are none, fails the newer half of the waiting queue pairs. Otherwise those
     * would time out, and the error would blame the network.
     */
    private void freeDescriptors(RdmaException reason) {
      if (pending.size() > 0) {
        pending.oldestFirst().forEach(PendingPeer::readOrDrop);
        return;
      }
      List<ReliablePair> newestFirst;
      try (var _ = lock.hold()) {
        newestFirst = List.copyOf(users.reversed());
      }
      newestFirst.subList(0, (newestFirst.size() + 1) / 2).forEach(pair -> pair.breakFor(reason));
    }
  }

  /** An accepted socket whose hello has not yet been read. Only the loop's thread uses it. */
  private static final class PendingPeer {
    private final Listener listener;
    private final SocketChannel socket;
    private final ByteBuffer in = ByteBuffer.allocate(LinkHello.BYTES);
    private @Nullable SocketWatch watch;
    private @Nullable Future<?> deadline;
    private boolean settled;

    PendingPeer(Listener listener, SocketChannel socket) {
      this.listener = listener;
      this.socket = socket;
    }

    void readOrDrop() {
      read();
      if (!settled) {
        drop();
      }
    }

    void read() {
      try {
        if (socket.read(in) < 0) {
          drop();
        } else if (LinkHello.isOfOtherVersion(in)) {
          Sockets.warn(
              "A connection from " + socket.getRemoteAddress() + " failed: " + LinkHello.UPGRADE);
          refuse(LinkHello.OTHER_VERSION);
        } else if (in.hasRemaining()) {
          awaitMore();
        } else {
          answer(LinkHello.decode(in.flip()));
        }
      } catch (IOException | RuntimeException | Error e) {
        drop(); // a real peer dials again
      }
    }

    private void awaitMore() {
      if (watch == null) {
        deadline = listener.loop.schedule(this::drop, HELLO_TIME);
        watch = new SocketWatch(socket, listener.loop, _ -> read());
        listener.pending.add(this, System.nanoTime());
      }
      watch.await(SelectionKey.OP_READ);
    }

    private void answer(@Nullable LinkHello hello) throws IOException {
      if (hello == null
          || !(QueuePairDirectory.find(hello.target()) instanceof ReliablePair pair)) {
        refuse(LinkHello.REFUSED);
        return;
      }
      byte answer = pair.setup.answerTo(listener, hello);
      if (!LinkHello.isWelcome(answer)) {
        refuse(answer);
        return;
      }
      byte[] name = (answer & LinkHello.TRY_RINGS) == 0 ? null : hello.ringName();
      Runnable start =
          () -> pair.setup.startLink(socket, listener.loop, hello.shares(), name, false);
      reply(answer);
      pair.setup.noteWelcomed();
      settle();
      if (watch == null) {
        start.run();
      } else {
        watch.stopThen(start);
      }
    }

    private void refuse(byte answer) throws IOException {
      reply(answer);
      drop();
    }

    private void reply(byte answer) throws IOException {
      socket.write(ByteBuffer.wrap(new byte[] {answer}));
    }

    private void settle() {
      settled = true;
      listener.pending.remove(this);
      if (deadline != null) {
        deadline.cancel(false);
      }
    }

    void drop() {
      Sockets.close(socket);
      settle();
      if (watch != null) {
        watch.stop();
        watch = null;
      }
    }
  }
}
