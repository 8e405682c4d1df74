package io.rdmaasync.netty;

import static io.netty.channel.ChannelOption.ALLOW_HALF_CLOSURE;
import static io.netty.channel.ChannelOption.AUTO_READ;
import static io.rdmaasync.conformance.Await.await;
import static io.rdmaasync.netty.RdmaChannelOption.TCP_FALLBACK;
import static io.rdmaasync.netty.RdmaChannelOption.TCP_FALLBACK_WAIT_MILLIS;

import io.netty.bootstrap.Bootstrap;
import io.netty.bootstrap.ServerBootstrap;
import io.netty.buffer.ByteBuf;
import io.netty.buffer.ByteBufUtil;
import io.netty.buffer.Unpooled;
import io.netty.channel.Channel;
import io.netty.channel.ChannelFuture;
import io.netty.channel.ChannelHandlerContext;
import io.netty.channel.SimpleChannelInboundHandler;
import io.netty.channel.socket.ChannelInputShutdownEvent;
import io.netty.channel.socket.SocketChannel;
import io.netty.channel.socket.nio.NioServerSocketChannel;
import io.netty.channel.socket.nio.NioSocketChannel;
import io.rdmaasync.conformance.ConformanceTest;
import io.rdmaasync.conformance.Fabric;
import io.rdmaasync.conformance.SocketScript;
import io.rdmaasync.conformance.SocketScript.Outcome;
import java.io.IOException;
import java.util.Queue;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.Semaphore;
import org.junit.jupiter.api.Test;

/** Runs each {@link SocketScript} on Netty's NIO channels and on ours. */
class ChannelScriptsTest {
  /** A channel that the script's threads use. Its input is a queue of bytes, errors and ends. */
  private static final class Driven extends SimpleChannelInboundHandler<ByteBuf>
      implements SocketScript.End {
    private final CompletableFuture<SocketChannel> active = new CompletableFuture<>();
    private final Queue<Object> input = new ConcurrentLinkedQueue<>();
    private final Semaphore arrived = new Semaphore(0);

    @Override
    public boolean isSharable() {
      return true; // a server asks for that, though it accepts only one channel
    }

    private void add(Object event) {
      input.add(event);
      arrived.release();
    }

    @Override
    public void channelActive(ChannelHandlerContext context) {
      active.complete((SocketChannel) context.channel());
    }

    @Override
    protected void channelRead0(ChannelHandlerContext context, ByteBuf bytes) {
      add(ByteBufUtil.getBytes(bytes));
    }

    @Override
    public void userEventTriggered(ChannelHandlerContext context, Object event) {
      if (event instanceof ChannelInputShutdownEvent) {
        add(event);
      }
    }

    @Override
    public void exceptionCaught(ChannelHandlerContext context, Throwable cause) {
      add(cause);
    }

    @Override
    public void channelInactive(ChannelHandlerContext context) {
      add(ChannelInputShutdownEvent.INSTANCE);
    }

    @Override
    public void write(byte[] bytes, boolean waits) throws IOException {
      ChannelFuture write = active.join().writeAndFlush(Unpooled.wrappedBuffer(bytes));
      if (waits && !write.awaitUninterruptibly().isSuccess()) {
        throw new IOException(write.cause());
      }
    }

    @Override
    public byte[] read(int wanted) throws IOException {
      if (input.isEmpty()) {
        active.join().read();
      }
      arrived.acquireUninterruptibly();
      return switch (input.remove()) {
        case byte[] bytes -> bytes;
        case Throwable cause -> throw new IOException(cause);
        default -> null;
      };
    }

    @Override
    public void shutdownOutput() {
      active.join().shutdownOutput().awaitUninterruptibly();
    }

    @Override
    public void close() {
      active.join().close().awaitUninterruptibly();
    }

    @Override
    public boolean closesOnInterrupt() {
      return false;
    }
  }

  private static Outcome run(
      SocketScript script, Loops loops, ServerBootstrap server, Bootstrap client) {
    var near = new Driven();
    var far = new Driven();
    Channel listener =
        Rig.channelOf(
            server
                .childOption(ALLOW_HALF_CLOSURE, true)
                .childOption(AUTO_READ, script.seed() % 4 == 0)
                .childHandler(far)
                .bind(loops.freePort()));
    await(
        client
            .option(ALLOW_HALF_CLOSURE, true)
            .option(AUTO_READ, script.seed() % 3 == 0)
            .handler(near)
            .connect(listener.localAddress()));
    await(far.active);
    await(listener.close());
    return script.run(near, far);
  }

  @ConformanceTest
  void channelsDeliverAllThatNioDoes(Fabric fabric) {
    try (var loops = Loops.nio(fabric)) {
      for (SocketScript script : SocketScript.some(fabric)) {
        Outcome nio =
            run(
                script,
                loops,
                new ServerBootstrap()
                    .group(loops.serverGroup)
                    .channel(NioServerSocketChannel.class),
                new Bootstrap().group(loops.clientGroup).channel(NioSocketChannel.class));

        script.assertDeliversAsMuch(run(script, loops, loops.server(), loops.client()), nio);
      }
    }
  }

  /** The kernel resets an end that closes with input unread, so how much arrives is up to it. */
  @Test
  void theFallbackNeverEndsCleanlyWithBytesMissing() {
    try (var loops = Loops.nio("tcp")) {
      for (SocketScript script : SocketScript.some(loops.fabric)) {
        script.assertNoCleanEndWithBytesMissing(
            run(
                script,
                loops,
                loops
                    .serverWithoutDevice()
                    .option(TCP_FALLBACK, true)
                    .option(TCP_FALLBACK_WAIT_MILLIS, 1),
                loops.clientWithoutDevice().option(TCP_FALLBACK, true)));
      }
    }
  }
}
