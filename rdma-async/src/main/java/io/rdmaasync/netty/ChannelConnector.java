package io.rdmaasync.netty;

import io.netty.channel.ChannelPromise;
import io.netty.channel.ConnectTimeoutException;
import io.rdmaasync.Device;
import io.rdmaasync.RdmaException;
import io.rdmaasync.RdmaException.Kind;
import io.rdmaasync.internal.connect.Dialer;
import io.rdmaasync.internal.connect.ErrorText;
import io.rdmaasync.internal.connect.Established;
import io.rdmaasync.internal.connect.PeerList;
import io.rdmaasync.internal.connect.SocketConnector;
import io.rdmaasync.internal.runtime.PrintableText;
import java.io.IOException;
import java.net.ConnectException;
import java.net.InetSocketAddress;
import java.net.NoRouteToHostException;
import java.net.SocketAddress;
import java.net.SocketException;
import java.net.StandardSocketOptions;
import java.nio.channels.AlreadyBoundException;
import java.nio.channels.AlreadyConnectedException;
import java.nio.channels.ClosedChannelException;
import java.nio.channels.ConnectionPendingException;
import java.nio.channels.SocketChannel;
import java.nio.channels.UnresolvedAddressException;
import java.nio.channels.UnsupportedAddressTypeException;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicReference;
import java.util.function.Supplier;
import java.util.function.UnaryOperator;
import org.jspecify.annotations.Nullable;

/** What a client channel does before it has a connection: it binds, and connects off its loop. */
final class ChannelConnector {
  private record Attempt(
      InetSocketAddress address, CompletableFuture<Established> result, ChannelPromise promise) {}

  private final StreamChannel channel;
  private final LoopMember member;
  private final Supplier<Device> device;
  private final SocketConfig config;

  /** Holds the bound address until the first try takes it. */
  private final AtomicReference<@Nullable SocketChannel> boundSocket = new AtomicReference<>();

  private volatile @Nullable InetSocketAddress boundAddress;

  /** The loop's own. */
  private @Nullable Attempt attempt;

  ChannelConnector(
      StreamChannel channel, LoopMember member, Supplier<Device> device, SocketConfig config) {
    this.channel = channel;
    this.member = member;
    this.device = device;
    this.config = config;
  }

  static InetSocketAddress asInet(SocketAddress address) {
    if (!(address instanceof InetSocketAddress inet)) {
      throw new UnsupportedAddressTypeException();
    }
    if (inet.isUnresolved()) {
      throw new UnresolvedAddressException();
    }
    return inet;
  }

  @Nullable InetSocketAddress boundAddress() {
    return boundAddress;
  }

  void bind(SocketAddress address) throws IOException {
    if (boundAddress != null || attempt != null || channel.link() != null) {
      throw new AlreadyBoundException();
    }
    SocketChannel socket = open(asInet(address));
    boundSocket.set(socket);
    boundAddress = (InetSocketAddress) socket.getLocalAddress();
  }

  private SocketChannel open(InetSocketAddress address) throws IOException {
    SocketChannel socket = Dialer.open();
    try {
      socket.setOption(StandardSocketOptions.SO_REUSEADDR, config.isReuseAddress());
      if (config.transport.reusesPort()) {
        socket.setOption(StandardSocketOptions.SO_REUSEPORT, true);
      }
      return socket.bind(address);
    } catch (IOException | RuntimeException e) {
      socket.close();
      throw e;
    }
  }

  /** {@code annotate} adds the peer's address to an error, as Netty does for sockets. */
  void connect(
      SocketAddress remote,
      @Nullable SocketAddress local,
      ChannelPromise promise,
      UnaryOperator<Throwable> annotate) {
    if (attempt != null) {
      promise.tryFailure(new ConnectionPendingException());
      return;
    }
    try {
      if (local != null) {
        bind(local);
      }
    } catch (IOException | RuntimeException e) {
      promise.tryFailure(annotate.apply(e));
      return;
    }
    if (channel.link() != null) {
      promise.tryFailure(new AlreadyConnectedException());
      return;
    }
    try {
      InetSocketAddress address = asInet(remote);
      attempt = new Attempt(address, Pending.watch(dial(address), member), promise);
    } catch (RuntimeException | Error e) {
      channel.markClosed();
      promise.tryFailure(e);
      channel.closeQuietly();
      return;
    }
    promise.addListener(
        done -> {
          if (done.isCancelled()) {
            channel.closeQuietly();
          }
        });
  }

  /** Tells the pipeline how the attempt ended, if it has. */
  void finishIfDone() {
    Attempt done = attempt;
    if (done == null || !done.result().isDone()) {
      return;
    }
    attempt = null;
    Throwable failure = null;
    if (done.result().isCompletedExceptionally()) {
      failure = done.result().exceptionNow();
    } else {
      try {
        channel
            .adopt(done.result().resultNow(), config.connectionOptions())
            .start(channel.eventLoop());
      } catch (RuntimeException | Error e) {
        failure = e;
      }
    }
    boolean wanted = false;
    if (failure == null) {
      // A listener may close the channel, and still the pipeline must see that it was active.
      wanted = done.promise().trySuccess();
      channel.pipeline().fireChannelActive();
    } else {
      SocketException error = explain(done.address(), failure);
      if (!(error instanceof ConnectTimeoutException)) {
        channel.markClosed(); // as listeners of a socket's failed connect find it
      }
      done.promise().tryFailure(error);
    }
    if (!wanted) {
      channel.closeQuietly();
    }
  }

  private CompletableFuture<Established> dial(InetSocketAddress address) {
    InetSocketAddress local = boundAddress;
    var connector =
        new SocketConnector(
            device, this::nextSocket, local != null, address, config.connectionOptions());
    PeerList peers = config.rdma.peers;
    if (peers != null && !peers.hasServer(address)) {
      return connector.connectUnlisted();
    }
    if (config.rdma.callerFallsBack) {
      return connector.connectOrGiveWay(config.rdma.fallbackWait());
    }
    return config.rdma.fallsBack()
        ? connector.connectOrFallBack(config.rdma.fallbackWait())
        : connector.connect();
  }

  /** A later try keeps the bound host but not the port, which the first may still be holding. */
  private SocketChannel nextSocket() {
    SocketChannel first = boundSocket.getAndSet(null);
    InetSocketAddress local = boundAddress;
    if (first != null || local == null) {
      return first == null ? Dialer.open() : first;
    }
    try {
      return open(new InetSocketAddress(local.getAddress(), 0));
    } catch (IOException e) {
      throw new RdmaException(
          Kind.UNREACHABLE, "cannot bind " + PrintableText.of(local) + ": " + ErrorText.of(e), e);
    }
  }

  /** Returns the exception that callers of a socket channel expect. */
  private SocketException explain(InetSocketAddress address, Throwable cause) {
    String message = "cannot connect to " + PrintableText.of(address) + ": " + cause.getMessage();
    SocketException error;
    if (cause instanceof RdmaException known && known.kind() == Kind.TIMEOUT) {
      long millis = config.connectionOptions().connectTimeout().toMillis();
      error =
          new ConnectTimeoutException(
              "connection timed out after %d ms: %s; %s"
                  .formatted(millis, address, cause.getMessage()));
    } else if (cause.getCause() instanceof NoRouteToHostException) {
      error = new NoRouteToHostException(message);
    } else {
      error = new ConnectException(message);
    }
    error.initCause(cause);
    return error;
  }

  void giveUp() {
    Attempt abandoned = attempt;
    attempt = null;
    if (abandoned != null) {
      Pending.abandon(abandoned.result(), Established::close);
      abandoned.promise().tryFailure(new ClosedChannelException());
    }
  }

  void close() throws IOException {
    SocketChannel unused = boundSocket.getAndSet(null);
    if (unused != null) {
      unused.close();
    }
  }
}
