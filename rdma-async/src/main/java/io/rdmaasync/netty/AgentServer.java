package io.rdmaasync.netty;

import io.netty.channel.ChannelDuplexHandler;
import io.netty.channel.ChannelHandlerContext;
import io.netty.channel.ChannelPromise;
import io.netty.channel.socket.ServerSocketChannel;
import io.netty.channel.socket.SocketChannel;
import io.rdmaasync.internal.connect.BorrowedPort;
import io.rdmaasync.internal.connect.Established;
import io.rdmaasync.internal.runtime.LibraryThreads;
import java.io.IOException;
import java.net.SocketAddress;
import java.nio.ByteBuffer;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.RejectedExecutionException;
import org.jspecify.annotations.Nullable;

/**
 * The first handler of a server channel of the program, which listens and accepts as before. It
 * passes a client that is not listed straight on. Of one that is, it waits for the first bytes. If
 * they begin a handshake, the pipeline gets a new channel with an {@link AgentCarrier} behind it.
 */
final class AgentServer extends ChannelDuplexHandler {
  private final AgentChannels agent;
  private final ServerSocketChannel server;
  private final RdmaSettings defaults = new RdmaSettings();

  // The loop's own.
  private @Nullable BorrowedPort port;
  private boolean accepting;

  // What has become of the clients that the server has just accepted.
  private boolean someHeld;
  private boolean somePassed;

  AgentServer(AgentChannels agent, ServerSocketChannel server) {
    this.agent = agent;
    this.server = server;
  }

  /** A client falls back if it is kept waiting, so the port opens only when the device has. */
  @Override
  public void bind(ChannelHandlerContext context, SocketAddress local, ChannelPromise promise) {
    Runnable bind =
        () -> {
          var _ = context.bind(local, promise);
        };
    if (agent.opened.isDone()) {
      bind.run();
    } else {
      LibraryThreads.whenDone(agent.opened, (_, _) -> bind.run());
    }
  }

  @Override
  public void channelActive(ChannelHandlerContext context) {
    if (!agent.opened.isCompletedExceptionally()) {
      var made =
          new BorrowedPort(
              agent::device,
              server.localAddress(),
              defaults.connectionOptions(),
              defaults.fallbackWait());
      port = made;
      server.closeFuture().addListener(_ -> made.acceptor.close());
    }
    context.fireChannelActive();
  }

  @Override
  public void channelRead(ChannelHandlerContext context, Object accepted) {
    Class<?> type = AgentChannels.hookedClassOf(accepted);
    if (port == null || type == null || !server.isOpen() || !isListed((SocketChannel) accepted)) {
      somePassed = true;
      context.fireChannelRead(accepted);
      return;
    }
    someHeld = true;
    var client = (SocketChannel) accepted;
    // If a handshake takes the socket, its channel is dropped. It has never been registered.
    port.sort(
        AgentSockets.of(client),
        (first, failure) ->
            whileOpen(
                () -> passOn(context, client, first, failure), client.unsafe()::closeForcibly),
        () -> whileOpen(() -> askForAnother(context), () -> {}));
    if (!accepting) {
      accepting = true;
      acceptNext(context, port, type);
    }
  }

  /**
   * Holds this event back if every client of this read was held. It then follows the client, since
   * on an earlier one the program could ask to accept one client too many.
   */
  @Override
  public void channelReadComplete(ChannelHandlerContext context) {
    boolean passes = somePassed || !someHeld;
    someHeld = false;
    somePassed = false;
    if (passes) {
      context.fireChannelReadComplete();
    }
  }

  private boolean isListed(SocketChannel client) {
    var remote = client.remoteAddress();
    var local = client.localAddress();
    return remote != null && local != null && agent.peers.hasClient(remote, local);
  }

  private static void passOn(
      ChannelHandlerContext context,
      SocketChannel client,
      ByteBuffer firstBytes,
      @Nullable IOException failure) {
    AgentReplay.attach(client, firstBytes, failure);
    context.fireChannelRead(client).fireChannelReadComplete();
  }

  private void acceptNext(ChannelHandlerContext context, BorrowedPort from, Class<?> type) {
    CompletableFuture<Established> next = from.acceptor.accept();
    Runnable adopt =
        () -> {
          acceptNext(context, from, type);
          adopt(context, next, type);
        };
    LibraryThreads.whenDone(
        next,
        (_, error) -> {
          if (error == null) {
            whileOpen(adopt, () -> Pending.abandon(next, Established::close));
          }
        });
  }

  private void adopt(
      ChannelHandlerContext context, CompletableFuture<Established> connection, Class<?> type) {
    SocketChannel front;
    try {
      front = (SocketChannel) type.getConstructor().newInstance();
    } catch (ReflectiveOperationException e) {
      Pending.abandon(connection, Established::close);
      context.fireExceptionCaught(e.getCause() == null ? e : e.getCause());
      return;
    }
    var carrier = new AgentCarrier(agent, front, server);
    try {
      carrier.adopt(connection.resultNow(), defaults.connectionOptions());
    } catch (RuntimeException | Error e) {
      front.unsafe().closeForcibly();
      context.fireExceptionCaught(e);
      return;
    }
    carrier.takeOver();
    agent.announce();
    context.fireChannelRead(front).fireChannelReadComplete();
  }

  /** A server without autoRead has asked for one client, and must not wait for one that failed. */
  private void askForAnother(ChannelHandlerContext context) {
    if (!server.config().isAutoRead()) {
      context.read();
    }
  }

  /** Runs a step on the server's loop, or the other one if the server has closed by then. */
  private void whileOpen(Runnable step, Runnable otherwise) {
    Runnable task = () -> (server.isOpen() ? step : otherwise).run();
    Runnable enqueue =
        () -> {
          try {
            server.eventLoop().execute(task);
          } catch (RejectedExecutionException _) {
            otherwise.run();
          }
        };
    if (Thread.currentThread().isVirtual()) {
      LoopDriver.WAKER.execute(enqueue);
    } else {
      enqueue.run();
    }
  }
}
