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
 * A device's listening sockets: one for each local address at which a queue pair awaits its peer. A
 * caller gets no queue pair and no buffer until its greeting has been checked.
 */
final class Listeners {
  /** The most callers that have not finished their greeting. The oldest makes room. */
  static final int MAX_STRANGERS = 256;

  static final long GREETING_NANOS = TimeUnit.SECONDS.toNanos(5);

  private static final Logger LOG = LoggerFactory.getLogger(Listeners.class);
  private static final int BACKLOG = 4096;
  private static final int ACCEPTS_AT_ONCE = 64;
  private static final long ACCEPT_PAUSE_NANOS = TimeUnit.MILLISECONDS.toNanos(50);

  private static final int FAILURES_BEFORE_SHEDDING = 6;

  private final EventLoop loop;
  private final Map<InetAddress, Listener> open = new HashMap<>();

  /** The loop's own. */
  private final LinkedHashSet<Stranger> strangers = new LinkedHashSet<>();

  Listeners(EventLoop loop) {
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

    /** The loop's own: how often in a row accepting has failed. */
    private int failures;

    private Listener(InetAddress address, ServerSocketChannel server) {
      this.address = address;
      this.server = server;
      this.port = server.socket().getLocalPort();
    }

    void release(ReliablePair pair) {
      synchronized (Listeners.this) {
        users.remove(pair);
        if (users.isEmpty()) {
          open.remove(address, this);
          loop.execute(this::close);
        }
      }
    }

    private void close() {
      Sockets.close(server);
      for (Stranger stranger : List.copyOf(strangers)) {
        if (equals(stranger.listener)) {
          stranger.drop();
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
          greet(socket);
        }
      } catch (IOException e) {
        LOG.debug("The software device cannot accept a connection, and will try again", e);
        loop.schedule(ACCEPT_PAUSE_NANOS, this::resume);
        watch(0);
        if (++failures % FAILURES_BEFORE_SHEDDING == 0) {
          shedHalf(Sockets.ranOut(e));
        }
      }
    }

    private void greet(SocketChannel socket) {
      try {
        new Stranger(this, socket).begin();
      } catch (RuntimeException | Error e) {
        Sockets.close(socket); // an honest peer calls again
        throw e;
      }
    }

    /**
     * Frees descriptors: those of callers that have not greeted or, if there are none, those that
     * the newer half of the waiting queue pairs hold. Their peers would else blame the network.
     */
    private void shedHalf(RdmaException reason) {
      if (!strangers.isEmpty()) {
        List.copyOf(strangers).forEach(Stranger::readOrDrop);
        return;
      }
      List<ReliablePair> newestFirst;
      synchronized (Listeners.this) {
        newestFirst = List.copyOf(users.reversed());
      }
      newestFirst.subList(0, (newestFirst.size() + 1) / 2).forEach(pair -> pair.runOut(reason));
    }
  }

  /** A caller that has not said who it is. */
  private final class Stranger {
    private final Listener listener;
    private final SocketChannel socket;
    private final ByteBuffer in = ByteBuffer.allocate(LinkHello.BYTES);
    private EventLoop.@Nullable Timer deadline;

    Stranger(Listener listener, SocketChannel socket) {
      this.listener = listener;
      this.socket = socket;
    }

    void begin() {
      if (strangers.size() >= MAX_STRANGERS) {
        strangers.getFirst().readOrDrop();
      }
      strangers.add(this);
      deadline = loop.schedule(GREETING_NANOS, this::drop);
      try {
        Sockets.prepare(socket);
        loop.watch(socket, SelectionKey.OP_READ, this::read);
      } catch (IOException e) {
        drop();
      }
    }

    private void readOrDrop() {
      read();
      if (strangers.contains(this)) {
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

    private void answer(@Nullable LinkHello greeting) throws IOException {
      if (greeting == null || !(Directory.find(greeting.target()) instanceof ReliablePair pair)) {
        say(LinkHello.REFUSED);
        drop();
        return;
      }
      byte answer = pair.meeting.judge(listener, greeting);
      say(answer);
      if (answer == LinkHello.WELCOME || answer == LinkHello.WELCOME_SHARED) {
        forget();
        loop.unwatch(socket);
        pair.meeting.met(socket, greeting.shares());
      } else {
        drop();
      }
    }

    private void say(byte answer) throws IOException {
      socket.write(ByteBuffer.wrap(new byte[] {answer}));
    }

    private void forget() {
      strangers.remove(this);
      loop.cancel(deadline);
    }

    private void drop() {
      forget();
      Sockets.close(socket);
    }
  }
}
