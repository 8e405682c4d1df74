package io.rdmaasync.internal.connect;

import static java.util.concurrent.TimeUnit.MILLISECONDS;

import io.netty.channel.ChannelId;
import io.netty.channel.socket.nio.NioServerSocketChannel;
import io.rdmaasync.RdmaException;
import io.rdmaasync.RdmaException.Kind;
import io.rdmaasync.internal.connect.Dialer.Dialed;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.nio.channels.ServerSocketChannel;
import java.nio.channels.SocketChannel;
import java.nio.channels.UnsupportedAddressTypeException;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionStage;
import java.util.function.BiConsumer;

/** A listening socket, whose peers each get an attempt. */
final class TcpListener implements Transport.Listener {
  /** The kernel lowers it to {@code net.core.somaxconn}. */
  private static final int BACKLOG = 65_535;

  private static final long PAUSE_MILLIS = 10;
  private static final int EVICTIONS_PER_PAUSE = 16;

  private final ServerSocketChannel socket;
  private final InetSocketAddress localAddress;
  private final AcceptorCore reception;
  private final BiConsumer<Dialed, Attempt> serve;
  private final SharedLoop loop = SharedLoop.acquire();
  private final FailureLog log = new FailureLog();
  private final NioServerSocketChannel channel;

  private TcpListener(
      ServerSocketChannel socket, AcceptorCore reception, BiConsumer<Dialed, Attempt> serve) {
    this.socket = socket;
    this.localAddress = (InetSocketAddress) socket.socket().getLocalSocketAddress();
    this.reception = reception;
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
      InetSocketAddress address, AcceptorCore reception, BiConsumer<Dialed, Attempt> serve) {
    ServerSocketChannel socket = null;
    try {
      socket = ServerSocketChannel.open();
      socket.bind(address, BACKLOG);
    } catch (IOException | UnsupportedAddressTypeException e) {
      if (socket != null) {
        Dialer.close(socket);
      }
      throw new RdmaException(
          Kind.UNREACHABLE,
          "cannot listen on %s: %s; choose a free port and an address of this host"
              .formatted(ErrorText.of(address), ErrorText.of(e)),
          e);
    }
    var listener = new TcpListener(socket, reception, serve);
    var _ = listener.loop.loop().register(listener.channel);
    return listener;
  }

  private boolean acceptOne() {
    SocketChannel peer = null;
    try {
      peer = socket.accept();
      if (peer == null) {
        return false;
      }
      var dialed = Dialed.of(peer);
      serve.accept(dialed, reception.arrive(dialed.peer()));
      return true;
    } catch (IOException | RuntimeException e) {
      if (peer != null) {
        Dialer.close(peer);
      }
      log.warn("Accepting on " + ErrorText.of(localAddress) + " failed", e);
      makeRoom();
      return false;
    }
  }

  /** The likely cause of a failed accept is that descriptors ran out: silent peers give theirs. */
  private void makeRoom() {

    channel.config().setAutoRead(false);
    var _ = loop.loop().schedule(this::resume, PAUSE_MILLIS, MILLISECONDS);
    for (int i = 0; i < EVICTIONS_PER_PAUSE; i++) {
      reception.evictOldestSilent();
    }
  }

  private void resume() {
    channel.config().setAutoRead(channel.isOpen());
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
    if (socket.isRegistered()) {
      var _ = loop.loop().schedule(() -> awaitSelector(free), 0, MILLISECONDS);
    } else {
      loop.release();
      free.complete(true);
    }
  }
}
