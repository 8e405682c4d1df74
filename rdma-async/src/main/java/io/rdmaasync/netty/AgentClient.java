package io.rdmaasync.netty;

import static java.util.concurrent.TimeUnit.NANOSECONDS;

import io.netty.channel.ChannelPromise;
import io.netty.channel.ConnectTimeoutException;
import io.netty.channel.EventLoop;
import io.netty.channel.socket.SocketChannel;
import io.rdmaasync.internal.agent.Detour;
import io.rdmaasync.internal.connect.ErrorText;
import io.rdmaasync.internal.runtime.LimitedLog;
import io.rdmaasync.internal.runtime.PrintableText;
import java.net.InetSocketAddress;
import java.net.SocketAddress;
import java.nio.channels.ClosedChannelException;
import java.nio.channels.ConnectionPendingException;
import java.time.Duration;
import org.jspecify.annotations.Nullable;
import org.slf4j.LoggerFactory;
import org.slf4j.event.Level;

/**
 * Watches a client channel of the program until it connects, which is when its peer is known. It
 * then leaves the channel either to an {@link AgentCarrier} or to Netty. It runs on the loop.
 */
final class AgentClient implements Detour {
  private static final LimitedLog FALLBACKS =
      new LimitedLog(LoggerFactory.getLogger(RdmaSocketChannel.class), Level.WARN, 5);

  private final AgentChannels agent;
  private final SocketChannel channel;
  private @Nullable AgentCarrier attempt;
  private volatile boolean readIsAsked;
  private boolean closing;

  AgentClient(AgentChannels agent, SocketChannel channel) {
    this.agent = agent;
    this.channel = channel;
  }

  @Override
  public boolean connect(Object remote, @Nullable Object local, Object given) {
    var promise = (ChannelPromise) given;
    if (attempt != null) {
      promise.tryFailure(new ConnectionPendingException());
    } else if (remote instanceof InetSocketAddress server
        && agent.peers.hasServer(server)
        && !agent.opened.isCompletedExceptionally()
        && leavesPortOpen(local)
        && channel.isOpen()
        && !promise.isDone()) {
      overRdma(server, (SocketAddress) local, promise);
    } else {
      overTcp((SocketAddress) remote, (SocketAddress) local, promise);
    }
    return true;
  }

  /** A fallback could not use the same local port again, so a client that fixes one gets TCP. */
  private boolean leavesPortOpen(@Nullable Object local) {
    return channel.localAddress() == null
        && (local == null || (local instanceof InetSocketAddress inet && inet.getPort() == 0));
  }

  private void overTcp(
      SocketAddress remote, @Nullable SocketAddress local, ChannelPromise promise) {
    AgentChannels.setDetour(channel, null);
    channel.unsafe().connect(remote, local, promise);
    readIfAsked();
  }

  private void overRdma(
      InetSocketAddress server, @Nullable SocketAddress local, ChannelPromise promise) {
    long start = System.nanoTime();
    var carrier = new AgentCarrier(agent, channel, null);
    attempt = carrier;
    AgentEpoll.stopWatching(channel);
    carrier.config.rdma.callerFallsBack = true;
    carrier.config.setConnectTimeoutMillis(channel.config().getConnectTimeoutMillis());
    carrier.unsafe().register(channel.eventLoop(), carrier.newPromise());
    promise.addListener(
        _ -> {
          if (promise.isCancelled()) {
            closeQuietly();
          }
        });
    ChannelPromise connected = carrier.newPromise();
    connected.addListener(
        _ -> {
          attempt = null;
          if (closing) {
            promise.tryFailure(new ClosedChannelException());
          } else if (connected.isSuccess()) {
            activate(carrier, promise);
          } else if (channel.eventLoop().isShuttingDown()) {
            // The loop closes only the channels that it watches.
            closeQuietly();
            promise.tryFailure(new ClosedChannelException());
          } else {
            AgentEpoll.watchAgain(channel);
            overTcp(server, local, promise);
            limitWait(server, promise, start);
            promise.addListener(_ -> logFallback(server, promise, connected.cause()));
          }
        });
    carrier.unsafe().connect(server, local, connected);
    if (connected.cause() != null) {
      carrier.closeQuietly(); // a bind that fails leaves it open
    }
  }

  private void activate(AgentCarrier carrier, ChannelPromise promise) {

    carrier.takeOver();
    agent.announce();
    readIfAsked();
    // A listener may close the channel, and still the pipeline must see that it was active.
    boolean wanted = promise.trySuccess();
    channel.pipeline().fireChannelActive();
    if (!wanted) {
      closeQuietly();
    }
  }

  /** Netty starts the connect time-out afresh, but it must cover the try over RDMA too. */
  private void limitWait(InetSocketAddress server, ChannelPromise promise, long start) {
    int millis = channel.config().getConnectTimeoutMillis();
    if (millis == 0 || promise.isDone()) {
      return;
    }
    Runnable giveUp =
        () -> {
          String message = "connection timed out after " + millis + " ms: " + server;
          if (promise.tryFailure(new ConnectTimeoutException(message))) {
            closeQuietly();
          }
        };
    long left = Duration.ofMillis(millis).toNanos() - (System.nanoTime() - start);
    var deadline = channel.eventLoop().schedule(giveUp, left, NANOSECONDS);
    promise.addListener(_ -> deadline.cancel(false));
  }

  private void logFallback(InetSocketAddress server, ChannelPromise tcp, Throwable failure) {
    if (tcp.isSuccess() && !agent.opened.isCompletedExceptionally()) {
      String why = ErrorText.of(failure.getCause() == null ? failure : failure.getCause());
      FALLBACKS.write(
          "The connection to " + PrintableText.of(server) + " uses TCP and not RDMA: " + why, null);
    }
  }

  /** A read that is asked for early waits until it is known who must do it. */
  @Override
  public boolean beginRead() {
    readIsAsked = !channel.isActive();
    return readIsAsked;
  }

  @Override
  public boolean autoReadCleared() {
    readIsAsked = false;
    return channel.isRegistered() && !channel.isActive();
  }

  private void readIfAsked() {
    if (readIsAsked && channel.isOpen()) {
      channel.unsafe().beginRead();
    }
  }

  @Override
  public boolean register(Object loop, Object promise) {
    if (attempt != null && !attempt.isRegistered()) {
      var registered = (ChannelPromise) promise;
      attempt.registerAheadOfFront((EventLoop) loop, registered);
      registered
          .unvoid()
          .addListener(
              _ -> {
                if (attempt != null) {
                  AgentEpoll.stopWatching(channel);
                }
              });
    }
    return false;
  }

  @Override
  public boolean deregister(Object promise) {
    if (attempt != null) {
      attempt.unsafe().deregister(attempt.unsafe().voidPromise());
    }
    return false;
  }

  @Override
  public boolean close(Object promise) {
    return closeForcibly();
  }

  @Override
  public boolean closeForcibly() {
    closing = true;
    if (attempt != null) {
      attempt.closeQuietly();
    }
    return false;
  }

  private void closeQuietly() {
    channel.unsafe().close(channel.unsafe().voidPromise());
  }
}
