package io.rdmaasync.stress;

import static io.rdmaasync.conformance.Await.await;
import static java.util.concurrent.TimeUnit.SECONDS;
import static org.assertj.core.api.Assertions.assertThat;

import io.netty.bootstrap.Bootstrap;
import io.netty.bootstrap.ServerBootstrap;
import io.netty.buffer.ByteBuf;
import io.netty.buffer.Unpooled;
import io.netty.channel.Channel;
import io.netty.channel.ChannelHandler;
import io.netty.channel.ChannelHandlerContext;
import io.netty.channel.ChannelInboundHandlerAdapter;
import io.netty.channel.MultiThreadIoEventLoopGroup;
import io.netty.channel.SimpleChannelInboundHandler;
import io.netty.channel.nio.NioIoHandler;
import io.rdmaasync.conformance.Await;
import io.rdmaasync.conformance.Bytes;
import io.rdmaasync.conformance.Fabric;
import io.rdmaasync.netty.RdmaServerSocketChannel;
import io.rdmaasync.netty.RdmaSocketChannel;
import java.util.List;
import java.util.concurrent.CompletableFuture;

/** Netty channels that are both ends of half as many connections. Each carries one echo. */
final class ManyChannels {
  private static final int CONNECTING_AT_ONCE = 15;
  private static final int MESSAGE_BYTES = 1000;

  @ChannelHandler.Sharable
  private static final class Echo extends ChannelInboundHandlerAdapter {
    @Override
    public void channelRead(ChannelHandlerContext context, Object message) {
      context.writeAndFlush(message, context.voidPromise());
    }
  }

  private static final class Asker extends SimpleChannelInboundHandler<ByteBuf> {
    final ByteBuf expected;
    final CompletableFuture<Boolean> matches = new CompletableFuture<>();

    Asker(int seed) {
      expected = Unpooled.wrappedBuffer(Bytes.pattern(seed, MESSAGE_BYTES));
    }

    @Override
    protected void channelRead0(ChannelHandlerContext context, ByteBuf bytes) {
      if (!expected.readSlice(bytes.readableBytes()).equals(bytes)) {
        matches.complete(false);
      } else if (!expected.isReadable()) {
        matches.complete(true);
      }
    }
  }

  private ManyChannels() {}

  /** Opens and uses them, runs the step while all are open, and closes them. */
  static void hold(Fabric fabric, int count, Runnable whileOpen) {
    var loops = new MultiThreadIoEventLoopGroup(2, NioIoHandler.newFactory());
    try {
      var binding =
          new ServerBootstrap()
              .group(loops)
              .channelFactory(() -> new RdmaServerSocketChannel(fabric.server()))
              .childHandler(new Echo())
              .bind(fabric.address(), 0);
      await(binding);
      var clients = new Channel[count / 2];
      Await.inParallel(
          CONNECTING_AT_ONCE,
          first -> {
            for (int i = first; i < clients.length; i += CONNECTING_AT_ONCE) {
              var connecting =
                  new Bootstrap()
                      .group(loops)
                      .channelFactory(() -> new RdmaSocketChannel(fabric.client()))
                      .handler(new Asker(i))
                      .connect(binding.channel().localAddress());
              await(connecting);
              clients[i] = connecting.channel();
            }
          });
      for (Channel client : clients) {
        client.writeAndFlush(asker(client).expected.copy(), client.voidPromise());
      }
      assertThat(List.of(clients)).allMatch(client -> await(asker(client).matches));
      whileOpen.run();
    } finally {
      await(loops.shutdownGracefully(0, 30, SECONDS));
    }
  }

  private static Asker asker(Channel client) {
    return client.pipeline().get(Asker.class);
  }
}
