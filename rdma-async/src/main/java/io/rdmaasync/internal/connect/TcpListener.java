package io.rdmaasync.internal.connect;

import static java.util.concurrent.TimeUnit.MILLISECONDS;

import io.netty.channel.ChannelId;
import io.netty.channel.socket.nio.NioServerSocketChannel;
import io.rdmaasync.RdmaException;
import io.rdmaasync.RdmaException.Kind;
import io.rdmaasync.internal.connect.Dialer.Dialed;
import io.rdmaasync.internal.runtime.Descriptors;
import io.rdmaasync.internal.runtime.Shortage;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.nio.channels.ServerSocketChannel;
import java.nio.channels.SocketChannel;
import java.nio.channels.UnsupportedAddressTypeException;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionStage;
import java.util.function.BiConsumer;
import org.jspecify.annotations.Nullable;

/** A listening socket, whose peers each get an attempt. */
final class TcpListener implements Transport.Listener {
  /** The kernel lowers it to {@code net.core.somaxconn}. */
  private static final int BACKLOG = 65_535;

  private static final long PAUSE_MILLIS = 20;

  /**
   * After descriptors have run out, accepting stays off for up to so many pauses, so that the
   * handshakes under way can finish.
   */
  private static final int MAX_PAUSES = 50;

  private final ServerSocketChannel socket;
  private final InetSocketAddress localAddress;
  private final AcceptorCore acceptor;
  private final BiConsumer<Dialed, Attempt> serve;
  private final SharedLoop loop;
  private final FailureLog log = new FailureLog();
  private final NioServerSocketChannel channel;

  // Only the event loop uses the next two.
  /**
   * A descriptor that is closed when there is no other, so that a peer can be accepted and told why
   * it is refused.
   */
  private @Nullable SocketChannel spare;

  /** Whether no accept has succeeded since the last one failed. */
  private boolean acceptIsFailing;

  private TcpListener(
      SharedLoop loop,
      ServerSocketChannel socket,
      AcceptorCore acceptor,
      BiConsumer<Dialed, Attempt> serve) {
    this.loop = loop;
    this.socket = socket;
    this.localAddress = (InetSocketAddress) socket.socket().getLocalSocketAddress();
    this.acceptor = acceptor;
    this.serve = serve;
    this.channel =
        new NioServerSocketChannel(socket) {
          @Override
          protected ChannelId newId() {
            return NettyChannels.nextId();
          }

          @Override
          protected int doReadMessages(List<Object> unused) {
            return acceptOne() ? 1 : 0;
          }

          @Override
          protected boolean closeOnReadError(Throwable error) {
            return false; // pending accepts would wait for ever
          }
        };
  }

  /** Listens. {@code serve} runs on the event loop, and must see to it that the socket closes. */
  static TcpListener bind(
      InetSocketAddress address, AcceptorCore acceptor, BiConsumer<Dialed, Attempt> serve) {
    SharedLoop loop = SharedLoop.acquire();
    ServerSocketChannel socket = null;
    try {
      socket = open();
      listen(socket, address);
      var listener = new TcpListener(loop, socket, acceptor, serve);
      listener.takeSpare();
      loop.execute(listener::start);
      return listener;
    } catch (RuntimeException | Error e) {
      if (socket != null) {
        Dialer.close(socket);
      }
      loop.release();
      throw e;
    }
  }

  private static ServerSocketChannel open() {
    try {
      return ServerSocketChannel.open();
    } catch (IOException e) {
      throw Descriptors.ranOut("this process", e);
    }
  }

  private static void listen(ServerSocketChannel socket, InetSocketAddress address) {
    try {
      socket.bind(address, BACKLOG);
    } catch (IOException | UnsupportedAddressTypeException e) {
      throw new RdmaException(
          Kind.UNREACHABLE,
          "cannot listen on %s: %s; choose a free port and an address of this host"
              .formatted(ErrorText.of(address), ErrorText.of(e)),
          e);
    }
  }

  private void start() {
    var _ = loop.loop().register(channel);
  }

  private boolean acceptOne() {
    Shortage.awaitHeap();
    SocketChannel peer;
    try {
      peer = socket.accept();
    } catch (IOException e) {
      makeRoom(Descriptors.ranOut("the acceptor", e));
      return false;
    }
    acceptIsFailing = false;
    if (peer != null) {
      begin(peer, null);
    }
    return peer != null;
  }

  /** Starts a peer's handshake. With a refusal, the handshake only sends that and ends. */
  private void begin(SocketChannel peer, @Nullable RdmaException refusal) {
    try {
      var dialed = Dialed.of(peer);
      Attempt attempt = acceptor.arrive(dialed.peer());
      if (refusal != null) {
        attempt.fail(refusal);
      }
      serve.accept(dialed, attempt);
    } catch (IOException | RuntimeException | Error e) {
      Shortage.awaitHeap();
      Dialer.close(peer);
      log.warn("Accepting on " + ErrorText.of(localAddress) + " failed", e);
    }
  }

  /**
   * Handles a lack of file descriptors. A connection may need a second one, so if all handshakes
   * went on, none might finish. So half of them are ended, and accepting pauses. If there are none
   * to end, the next peer is refused.
   */
  private void makeRoom(RdmaException reason) {
    boolean refuses =
        !acceptor.endHalfOfHandshakes(reason, acceptIsFailing)
            && acceptIsFailing
            && refuseOne(reason);
    acceptIsFailing = true;
    resumeAfter(refuses ? 1 : PAUSE_MILLIS, MAX_PAUSES);
    channel.config().setAutoRead(false);
  }

  private boolean refuseOne(RdmaException reason) {
    giveUpSpare();
    try {
      SocketChannel peer = socket.accept();
      if (peer != null) {
        begin(peer, reason);
      }
      return true;
    } catch (IOException e) {
      log.warn("Accepting on " + ErrorText.of(localAddress) + " failed", reason);
      return false;
    }
  }

  private void resumeAfter(long millis, int pausesLeft) {
    Runnable resume = () -> resume(pausesLeft);
    var _ = loop.loop().schedule(() -> Shortage.persist(resume), millis, MILLISECONDS);
  }

  private void resume(int pausesLeft) {
    if (!channel.isOpen()) {
      return;
    }
    if (acceptor.hasRequests() && pausesLeft > 0) {
      resumeAfter(PAUSE_MILLIS, pausesLeft - 1);
    } else {
      takeSpare();
      channel.config().setAutoRead(true);
    }
  }

  private void takeSpare() {
    try {
      if (spare == null) {
        spare = SocketChannel.open();
      }
    } catch (IOException e) {
      FailureLog.debug("The acceptor has no descriptor to spare", e);
    }
  }

  private void giveUpSpare() {
    if (spare != null) {
      Dialer.close(spare);
      spare = null;
    }
  }

  @Override
  public InetSocketAddress localAddress() {
    return localAddress;
  }

  @Override
  public CompletionStage<?> close() {
    var free = new CompletableFuture<Boolean>();
    loop.execute(() -> channel.close().addListener(_ -> awaitSelector(free)));
    return free;
  }

  /** The JDK keeps the port until the selector has next run. */
  private void awaitSelector(CompletableFuture<Boolean> free) {
    Shortage.awaitHeap();
    if (socket.isRegistered()) {
      var _ = loop.loop().schedule(() -> awaitSelector(free), 0, MILLISECONDS);
    } else {
      giveUpSpare();
      loop.release();
      free.complete(true);
    }
  }
}
