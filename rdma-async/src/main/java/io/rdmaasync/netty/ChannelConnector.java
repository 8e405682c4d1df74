package io.rdmaasync.netty;

import io.netty.channel.ConnectTimeoutException;
import io.rdmaasync.Device;
import io.rdmaasync.RdmaException;
import io.rdmaasync.RdmaException.Kind;
import io.rdmaasync.internal.connect.Dialer;
import io.rdmaasync.internal.connect.ErrorText;
import io.rdmaasync.internal.connect.Established;
import io.rdmaasync.internal.connect.SocketConnector;
import java.io.IOException;
import java.net.ConnectException;
import java.net.InetSocketAddress;
import java.net.SocketAddress;
import java.net.StandardSocketOptions;
import java.nio.channels.AlreadyBoundException;
import java.nio.channels.SocketChannel;
import java.nio.channels.UnsupportedAddressTypeException;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicReference;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** What a client channel does before it has a connection: it binds, and connects off its loop. */
final class ChannelConnector {
  private final Supplier<Device> device;
  private final SocketConfig config;

  /** Holds the bound address until the first try takes it. */
  private final AtomicReference<@Nullable SocketChannel> boundSocket = new AtomicReference<>();

  private volatile @Nullable InetSocketAddress boundAddress;

  ChannelConnector(Supplier<Device> device, SocketConfig config) {
    this.device = device;
    this.config = config;
  }

  static InetSocketAddress asInet(SocketAddress address) {
    if (address instanceof InetSocketAddress inet) {
      return inet;
    }
    throw new UnsupportedAddressTypeException();
  }

  @Nullable InetSocketAddress boundAddress() {
    return boundAddress;
  }

  void bind(SocketAddress address) throws IOException {
    if (boundAddress != null) {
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
      return socket.bind(address);
    } catch (IOException | RuntimeException e) {
      socket.close();
      throw e;
    }
  }

  CompletableFuture<Established> connect(InetSocketAddress address) {
    InetSocketAddress local = boundAddress;
    var connector =
        new SocketConnector(
            device, this::nextSocket, local != null, address, config.connectionOptions());
    return config.rdma.fallsBack() ? connector.connectOrFallBack() : connector.connect();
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
          Kind.UNREACHABLE, "cannot bind " + ErrorText.of(local) + ": " + ErrorText.of(e), e);
    }
  }

  /** Returns the exception that callers of a socket channel expect. */
  static ConnectException explain(InetSocketAddress address, Throwable cause) {
    String message = "cannot connect to " + ErrorText.of(address) + ": " + cause.getMessage();
    ConnectException error =
        cause instanceof RdmaException known && known.kind() == Kind.TIMEOUT
            ? new ConnectTimeoutException(message)
            : new ConnectException(message);
    error.initCause(cause);
    return error;
  }

  void close() throws IOException {
    SocketChannel unused = boundSocket.getAndSet(null);
    if (unused != null) {
      unused.close();
    }
  }
}
