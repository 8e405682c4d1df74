package io.rdmaasync.netty;

import static java.util.Objects.requireNonNull;

import io.netty.channel.AbstractChannel;
import io.netty.channel.ChannelFuture;
import io.netty.channel.ChannelMetadata;
import io.netty.channel.ChannelOutboundBuffer;
import io.netty.channel.ChannelPromise;
import io.netty.channel.EventLoop;
import io.netty.channel.IoEventLoop;
import io.netty.channel.socket.ServerSocketChannel;
import io.netty.channel.socket.SocketChannel;
import io.netty.channel.socket.SocketChannelConfig;
import io.netty.util.concurrent.PromiseCombiner;
import io.rdmaasync.ConnectionOptions;
import io.rdmaasync.Device;
import io.rdmaasync.internal.connect.Established;
import io.rdmaasync.internal.frames.NonBlockingStream;
import io.rdmaasync.internal.runtime.NettyVersion;
import io.rdmaasync.internal.runtime.StackRoom;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.net.SocketAddress;
import java.nio.channels.ClosedChannelException;
import java.nio.channels.NotYetConnectedException;
import java.time.Duration;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** The life of an {@link RdmaSocketChannel}: it passes Netty's calls to its parts. */
abstract class StreamChannel extends AbstractChannel implements SocketChannel {
  private static final ChannelMetadata METADATA = new ChannelMetadata(false, 16);

  final SocketConfig config = new SocketConfig(this);
  private final LoopMember member = new LoopMember(this, this::serve);
  private final ChannelReader reader = new ChannelReader(this, member);
  private final ChannelWriter writer = new ChannelWriter(unsafe().outboundBuffer(), member);
  private final ChannelCloser closer = new ChannelCloser(this, member, reader, writer);
  private final ChannelConnector connector;
  private volatile @Nullable Established connection;
  private volatile @Nullable Link link;
  private volatile boolean closed;

  StreamChannel(@Nullable ServerSocketChannel parent, Supplier<Device> device) {
    NettyVersion.require();
    super(parent);
    connector = new ChannelConnector(this, member, device, config);
  }

  /** Takes a connection over, and closes it if that fails. */
  final Link adopt(Established made, ConnectionOptions options) {
    try {
      Duration closeTimeout = options.byteStream().orElseThrow().closeTimeout();
      Link adopted =
          switch (made) {
            case Established.Rdma rdma -> {
              config.socket().applyTo(NonBlockingStream.of(rdma.queuePair()));
              yield new RdmaLink(rdma.queuePair(), closeTimeout, member, writer::waitingBytes);
            }
            case Established.Tcp tcp -> {
              config.socket().applyTo(tcp.socket());
              yield new TcpLink(tcp, parent() != null, closeTimeout, member);
            }
          };
      config.transport.applyTo(made);
      connection = made;
      link = adopted;
      return adopted;
    } catch (RuntimeException | Error e) {
      Pending.abandon(CompletableFuture.completedFuture(made), Established::close);
      throw e;
    }
  }

  final @Nullable Established connection() {
    return connection;
  }

  final @Nullable Link link() {
    return link;
  }

  private Link connectedLink() throws ClosedChannelException {
    Link current = link;
    if (closed) {
      throw new ClosedChannelException();
    }
    if (current == null) {
      throw new NotYetConnectedException();
    }
    return current;
  }

  private void serve() {
    // The front's events would still go to the loop that it has left, and be overtaken there.
    if (!front().isRegistered()) {
      return;
    }
    try {
      connector.finishIfDone();
      Link current = link;
      if (current != null) {
        for (ChannelPromise due; (due = closer.takeDueShutdown()) != null; ) {
          ((StreamUnsafe) unsafe()).shutdownOutput(due);
        }
        reader.readIfDue(current);
        closer.closeIfInputEnded();
        if (writer.isWaiting()) {
          writer.resume();
          ((StreamUnsafe) unsafe()).flush0();
        }
      }
    } catch (RuntimeException | Error e) {
      closer.breakOff(e);
    }
  }

  /** Registers this channel ahead of its {@link #front}, and goes on once that has followed. */
  final void registerAheadOfFront(EventLoop loop, ChannelPromise frontRegistered) {
    unsafe().register(loop, newPromise());
    if (!frontRegistered.isVoid()) {
      frontRegistered.addListener(_ -> member.signal());
    }
  }

  final void closeQuietly() {
    unsafe().close(unsafe().voidPromise());
  }

  /** Closes because the input has ended. */
  final void closeAfterPeer() {
    closeQuietly();
    holdLateWrites();
  }

  private void holdLateWrites() {
    SocketChannel seen = front();
    if (closed && seen.isRegistered() && seen.pipeline().get(LateWrites.class) == null) {
      seen.pipeline().addFirst(new LateWrites());
    }
  }

  /** Returns the channel that the program sees, which is another one under the agent. */
  SocketChannel front() {
    return this;
  }

  final void markClosed() {
    closed = true;
  }

  final void stopReading() {
    member.stopReading(reader::stop);
  }

  @Override
  public final ServerSocketChannel parent() {
    return (ServerSocketChannel) super.parent();
  }

  @Override
  public SocketChannelConfig config() {
    return config;
  }

  @Override
  public final ChannelMetadata metadata() {
    return METADATA;
  }

  @Override
  public final boolean isOpen() {
    return !closed;
  }

  @Override
  public final boolean isActive() {
    return !closed && link != null;
  }

  /** Not Netty's cached address, since connecting replaces the one that was bound. */
  @Override
  public final @Nullable InetSocketAddress localAddress() {
    Established made = connection;
    return made == null ? connector.boundAddress() : made.local();
  }

  @Override
  public final @Nullable InetSocketAddress remoteAddress() {
    Established made = connection;
    return made == null ? null : made.peer();
  }

  @Override
  protected final @Nullable SocketAddress localAddress0() {
    return localAddress();
  }

  @Override
  protected final @Nullable SocketAddress remoteAddress0() {
    return remoteAddress();
  }

  @Override
  public final boolean isInputShutdown() {
    return reader.isShutDown() || !isActive();
  }

  @Override
  public final boolean isOutputShutdown() {
    return closer.isOutputShutDown() || !isActive();
  }

  @Override
  public final boolean isShutdown() {
    return isInputShutdown() && isOutputShutdown();
  }

  @Override
  public final ChannelFuture shutdownInput() {
    return shutdownInput(newPromise());
  }

  @Override
  public final ChannelFuture shutdownInput(ChannelPromise promise) {
    return onLoop(
        promise,
        () -> {
          try {
            reader.shutDown(connectedLink());
            promise.trySuccess();
          } catch (IOException | RuntimeException e) {
            promise.tryFailure(e);
          }
        });
  }

  @Override
  public final ChannelFuture shutdownOutput() {
    return shutdownOutput(newPromise());
  }

  @Override
  public final ChannelFuture shutdownOutput(ChannelPromise promise) {
    return onLoop(
        promise,
        () -> {
          Link current = link;
          if (current == null || !closer.postponesShutdown(current, promise)) {
            ((StreamUnsafe) unsafe()).shutdownOutput(promise);
          }
        });
  }

  @Override
  public final ChannelFuture shutdown() {
    return shutdown(newPromise());
  }

  @Override
  public final ChannelFuture shutdown(ChannelPromise promise) {
    return onLoop(
        promise,
        () -> {
          var both = new PromiseCombiner(eventLoop());
          both.addAll(shutdownOutput(), shutdownInput());
          both.finish(promise);
        });
  }

  private ChannelFuture onLoop(ChannelPromise promise, Runnable step) {
    if (eventLoop().inEventLoop() && hasStack()) {
      step.run();
    } else {
      StackRoom.forCall();
      eventLoop().execute(step);
    }
    return promise;
  }

  @Override
  protected final boolean isCompatible(EventLoop loop) {
    return loop instanceof IoEventLoop;
  }

  @Override
  protected final void doRegister(ChannelPromise promise) {
    try {
      if (link != null) {
        link.start(eventLoop());
      }
      member.register();
    } catch (RuntimeException e) {
      promise.setFailure(e);
      return;
    }
    promise.setSuccess();
  }

  @Override
  protected final void doDeregister() {
    if (link != null) {
      link.stop();
    }
    member.deregister();
  }

  @Override
  protected final void doBind(SocketAddress address) throws IOException {
    connector.bind(address);
  }

  @Override
  protected final void doBeginRead() {
    member.noteRead();
    reader.begin();
    if (link != null) {
      reader.signalIfDue(link);
    }
  }

  @Override
  protected final Object filterOutboundMessage(Object message) {
    try {
      return ChannelWriter.filter(message, alloc());
    } catch (Error e) {
      closer.breakOff(e); // or later writes would leave a gap
      throw e;
    }
  }

  @Override
  protected final void doWrite(ChannelOutboundBuffer messages) throws IOException {
    Link current = requireNonNull(link);
    try {
      writer.write(current, config().getWriteSpinCount());
    } catch (IOException e) {
      closer.writeFailed(current, e);
    } catch (RuntimeException | Error e) {
      closer.breakOff(e);
    }
  }

  @Override
  protected final void doShutdownOutput() throws IOException {
    closer.shutDownOutput(connectedLink());
  }

  @Override
  protected final void doDisconnect() throws IOException {
    doClose();
  }

  @Override
  protected final void doClose() throws IOException {
    connector.giveUp(); // while the channel is open, as listeners of a socket's connect find it
    closed = true;
    writer.close();
    if (link != null) {
      var _ = link.close(config().getSoLinger());
    }
    connector.close();
  }

  @Override
  protected final AbstractUnsafe newUnsafe() {
    return new StreamUnsafe();
  }

  /** Work that a handler asks for from deep in its stack is left to the loop's next turn. */
  private static boolean hasStack() {
    try {
      StackRoom.forNestedCalls();
      return true;
    } catch (StackOverflowError _) {
      return false;
    }
  }

  private final class StreamUnsafe extends AbstractUnsafe {
    @Override
    public void connect(
        SocketAddress remote, @Nullable SocketAddress local, ChannelPromise promise) {
      if (!promise.isDone() && ensureOpen(promise)) {
        connector.connect(remote, local, promise, error -> annotateConnectException(error, remote));
      }
    }

    @Override
    protected void flush0() {
      if (writer.isWaiting()) {
        return;
      }
      if (hasStack()) {
        boolean wasOpen = !closed;
        super.flush0();
        if (closed && wasOpen && link != null && link.refusesWrites()) {
          holdLateWrites();
        }
      } else {
        writer.postpone();
      }
    }

    @Override
    public void close(ChannelPromise promise) {
      if (hasStack()) {
        super.close(promise);
      } else {
        StackRoom.forCall();
        eventLoop().execute(() -> close(promise));
      }
    }

    @Override
    protected @Nullable Executor prepareToClose() {
      return link == null ? null : closer.close(link);
    }
  }
}
