package io.rdmaasync.netty;

import static java.util.Objects.requireNonNull;

import io.netty.channel.AbstractServerChannel;
import io.netty.channel.ChannelHandlerContext;
import io.netty.channel.ChannelOutboundHandlerAdapter;
import io.netty.channel.ChannelPromise;
import io.netty.channel.EventLoop;
import io.netty.channel.IoEventLoop;
import io.netty.channel.RecvByteBufAllocator;
import io.netty.channel.socket.ServerSocketChannel;
import io.netty.channel.socket.ServerSocketChannelConfig;
import io.rdmaasync.ConnectionOptions;
import io.rdmaasync.Device;
import io.rdmaasync.RdmaException;
import io.rdmaasync.RdmaException.Kind;
import io.rdmaasync.internal.connect.Established;
import io.rdmaasync.internal.connect.OpenAcceptor;
import io.rdmaasync.internal.runtime.LibraryThreads;
import io.rdmaasync.internal.runtime.NettyVersion;
import io.rdmaasync.internal.runtime.PrintableText;
import java.net.BindException;
import java.net.InetSocketAddress;
import java.net.SocketAddress;
import java.net.SocketException;
import java.nio.channels.AlreadyBoundException;
import java.nio.channels.ClosedChannelException;
import java.time.Duration;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** The life of an {@link RdmaServerSocketChannel}: binding, accepting and closing. */
abstract class ListeningChannel extends AbstractServerChannel implements ServerSocketChannel {
  private static final Logger LOG = LoggerFactory.getLogger(RdmaServerSocketChannel.class);

  private record Binding(
      ChannelHandlerContext context,
      InetSocketAddress address,
      CompletableFuture<OpenAcceptor<Established>> result,
      ChannelPromise promise) {}

  private final Supplier<Device> device;
  final ServerConfig config = new ServerConfig(this);
  private final LoopMember member = new LoopMember(this, this::serve);
  private volatile @Nullable InetSocketAddress localAddress;
  private volatile boolean closed;

  // The loop's own.
  private @Nullable Binding binding;
  private @Nullable OpenAcceptor<Established> acceptor;
  private @Nullable CompletableFuture<Established> next;
  private boolean wanted;
  private boolean askedAgain;
  private boolean closing;

  ListeningChannel(Supplier<Device> device) {
    NettyVersion.require();
    this.device = device;
    pipeline().addFirst(new BindHandler());
  }

  /**
   * Netty's own bind cannot wait for another thread. So this handler holds the call back until the
   * acceptor is open, and then leaves the pipeline.
   */
  private final class BindHandler extends ChannelOutboundHandlerAdapter {
    @Override
    public void bind(ChannelHandlerContext context, SocketAddress local, ChannelPromise promise) {
      if (closed || binding != null) {
        promise.tryFailure(closed ? new ClosedChannelException() : new AlreadyBoundException());
      } else if (promise.setUncancellable()) {
        InetSocketAddress address = ChannelConnector.asInet(local);
        var result = LibraryThreads.slowCall(() -> open(address), OpenAcceptor::close);
        binding = new Binding(context, address, Pending.watch(result, member), promise);
      }
    }
  }

  private OpenAcceptor<Established> open(InetSocketAddress address) {
    ConnectionOptions options = config.rdma.connectionOptions();
    Duration wait = config.rdma.fallbackWait();
    boolean reusesPort = config.transport.reusesPort();
    Device opened;
    try {
      opened = device.get();
    } catch (RdmaException e) {
      if (e.kind() != Kind.UNAVAILABLE || !config.rdma.fallsBack()) {
        throw e;
      }
      var plain =
          OpenAcceptor.bindWithoutDevice(address, options, wait, config.rdma.peers, reusesPort);
      LOG.warn(
          "The server on {} takes only TCP, because {}",
          PrintableText.of(plain.localAddress()),
          e.getMessage());
      return plain;
    }
    OpenAcceptor<Established> bound;
    if (config.rdma.fallsBack()) {
      bound =
          OpenAcceptor.bindWithFallback(
              opened, address, options, wait, config.rdma.peers, reusesPort);
    } else if (reusesPort) {
      bound = OpenAcceptor.bindReusingPort(opened, address, options);
    } else {
      bound = OpenAcceptor.bind(opened, address, options, made -> made);
    }
    bound.attach(opened, this);
    return bound;
  }

  private void serve() {
    if (binding != null && binding.result().isDone()) {
      finishBinding(binding);
    }
    if (wanted && hasConnection()) {
      accept();
    }
  }

  private void finishBinding(Binding done) {
    binding = null;
    if (done.result().isCompletedExceptionally()) {
      Throwable cause = done.result().exceptionNow();
      done.promise()
          .tryFailure(
              cause instanceof RdmaException
                  ? new BindException(cause.getMessage()).initCause(cause)
                  : cause);
      return;
    }
    acceptor = done.result().resultNow();
    pipeline().remove(done.context().handler());
    var _ = done.context().bind(done.address(), done.promise());
  }

  @Override
  protected final void doBind(SocketAddress address) {
    if (acceptor == null || localAddress != null) {
      throw new AlreadyBoundException();
    }
    localAddress = acceptor.localAddress();
  }

  private boolean hasConnection() {
    return isActive() && !closing && nextConnection().isDone();
  }

  /** One accept is pending at most, so a server that does not read fills the acceptor's queue. */
  private CompletableFuture<Established> nextConnection() {
    if (next == null) {
      next = Pending.watch(requireNonNull(acceptor).accept(), member);
    }
    return next;
  }

  @SuppressWarnings("deprecation") // the only kind of handle that a channel is given
  private void accept() {
    RecvByteBufAllocator.Handle handle = unsafe().recvBufAllocHandle();
    handle.reset(config);
    Throwable failure = null;
    do {
      CompletableFuture<Established> arrived = nextConnection();
      next = null;
      member.signal(); // asks for the next one, even if this one throws
      if (arrived.isCompletedExceptionally()) {
        failure = arrived.exceptionNow();
        break;
      }
      var child = new RdmaSocketChannel(this, device);
      config.passOnTo(child.config());
      child.adopt(arrived.resultNow(), config.rdma.connectionOptions());
      handle.incMessagesRead(1);
      askedAgain = false;
      pipeline().fireChannelRead(child);
    } while (handle.continueReading() && hasConnection());
    handle.readComplete();
    pipeline().fireChannelReadComplete();
    wanted &= askedAgain || config.isAutoRead();
    if (failure != null) {
      pipeline()
          .fireExceptionCaught(
              new SocketException("the server's device was closed or removed", failure));
      unsafe().close(unsafe().voidPromise());
    }
  }

  @Override
  protected final void doBeginRead() {
    member.noteRead();
    wanted = true;
    askedAgain = true;
    member.signal();
  }

  final void stopAccepting() {
    member.stopReading(() -> wanted = false);
  }

  @Override
  public final ServerSocketChannelConfig config() {
    return config;
  }

  @Override
  public final boolean isOpen() {
    return !closed;
  }

  @Override
  public final boolean isActive() {
    return !closed && localAddress != null;
  }

  @Override
  public final @Nullable InetSocketAddress localAddress() {
    return localAddress;
  }

  @Override
  public final @Nullable InetSocketAddress remoteAddress() {
    return null;
  }

  @Override
  protected final @Nullable SocketAddress localAddress0() {
    return localAddress;
  }

  @Override
  protected final boolean isCompatible(EventLoop loop) {
    return loop instanceof IoEventLoop;
  }

  @Override
  protected final void doRegister(ChannelPromise promise) {
    member.register();
    promise.setSuccess();
  }

  @Override
  protected final void doDeregister() {
    member.deregister();
  }

  @Override
  protected final void doClose() {
    closed = true;
    Binding abandoned = binding;
    binding = null;
    if (abandoned != null) {
      Pending.abandon(abandoned.result(), OpenAcceptor::close);
      abandoned.promise().tryFailure(new ClosedChannelException());
    }
    if (next != null) {
      Pending.abandon(next, Established::close);
      next = null;
    }
    if (acceptor != null) {
      acceptor.close();
    }
  }

  @Override
  protected final AbstractUnsafe newUnsafe() {
    return new AbstractUnsafe() {
      @Override
      public void connect(SocketAddress remote, SocketAddress local, ChannelPromise promise) {
        safeSetFailure(promise, new UnsupportedOperationException());
      }

      @Override
      protected @Nullable Executor prepareToClose() {
        if (acceptor == null) {
          return null;
        }
        closing = true;
        acceptor.close();
        return member.closeAfter(acceptor.stopped());
      }
    };
  }
}
