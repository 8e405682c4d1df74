package io.rdmaasync.netty;

import static io.rdmaasync.conformance.Await.await;
import static io.rdmaasync.netty.RdmaChannelOption.TCP_FALLBACK;
import static io.rdmaasync.netty.RdmaChannelOption.TCP_FALLBACK_WAIT_MILLIS;
import static java.nio.charset.StandardCharsets.US_ASCII;
import static java.util.concurrent.TimeUnit.SECONDS;

import io.netty.bootstrap.Bootstrap;
import io.netty.bootstrap.ServerBootstrap;
import io.netty.buffer.ByteBuf;
import io.netty.buffer.Unpooled;
import io.netty.channel.Channel;
import io.netty.channel.ChannelInitializer;
import io.netty.channel.ChannelOption;
import io.netty.channel.EventLoopGroup;
import io.netty.channel.ManualIoEventLoop;
import io.netty.channel.MultiThreadIoEventLoopGroup;
import io.netty.channel.epoll.EpollIoHandler;
import io.netty.channel.epoll.EpollServerSocketChannel;
import io.netty.channel.epoll.EpollSocketChannel;
import io.netty.channel.nio.NioIoHandler;
import io.netty.channel.socket.nio.NioServerSocketChannel;
import io.netty.channel.socket.nio.NioSocketChannel;
import io.rdmaasync.conformance.Fabric;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.net.Socket;
import java.net.SocketAddress;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;

/** A client and a server of one transport, each on a loop of its own, for one scenario. */
final class Stage implements AutoCloseable {
  enum Transport {
    NIO,
    EPOLL,
    RDMA_ON_NIO,
    RDMA_ON_EPOLL,
    RDMA_ON_A_MANUAL_LOOP,
    TCP_FALLBACK
  }

  /** The channel that the scenario is about, and its peer. */
  final Trace own = new Trace();

  final Trace peer = new Trace();

  final Bootstrap client = new Bootstrap();
  final ServerBootstrap server = new ServerBootstrap();

  private final Transport transport;
  private final List<EventLoopGroup> groups = new ArrayList<>();
  private final List<AutoCloseable> owned = new ArrayList<>();
  private final Fabric fabric;

  Stage(Transport transport, Fabric fabric) {
    this.transport = transport;
    this.fabric = fabric;
    client.group(newGroup());
    server.group(newGroup());
    switch (transport) {
      case NIO -> {
        client.channel(NioSocketChannel.class);
        server.channel(NioServerSocketChannel.class);
      }
      case EPOLL -> {
        client.channel(EpollSocketChannel.class);
        server.channel(EpollServerSocketChannel.class);
      }
      case TCP_FALLBACK -> {
        client.channelFactory(() -> new RdmaSocketChannel(null, Loops::noDevice));
        client.option(TCP_FALLBACK, true);
        server.channelFactory(() -> new RdmaServerSocketChannel(fabric.server()));
        server.option(TCP_FALLBACK, true).option(TCP_FALLBACK_WAIT_MILLIS, 1);
      }
      default -> {
        client.channelFactory(() -> new RdmaSocketChannel(fabric.client()));
        server.channelFactory(() -> new RdmaServerSocketChannel(fabric.server()));
      }
    }
  }

  EventLoopGroup newGroup() {
    EventLoopGroup group =
        switch (transport) {
          case EPOLL, RDMA_ON_EPOLL ->
              new MultiThreadIoEventLoopGroup(1, EpollIoHandler.newFactory());
          case RDMA_ON_A_MANUAL_LOOP -> manualLoop();
          default -> new MultiThreadIoEventLoopGroup(1, NioIoHandler.newFactory());
        };
    groups.add(group);
    return group;
  }

  private static EventLoopGroup manualLoop() {
    var made = new CompletableFuture<EventLoopGroup>();
    Thread.ofPlatform()
        .daemon()
        .start(
            () -> {
              var loop = new ManualIoEventLoop(Thread.currentThread(), NioIoHandler.newFactory());
              made.complete(loop);
              while (!loop.isTerminated()) {
                loop.run(SECONDS.toNanos(100));
              }
            });
    return await(made);
  }

  InetSocketAddress freePort() {
    return new InetSocketAddress(fabric.address(), 0);
  }

  /** Returns an address that refuses, and that no other program can take meanwhile. */
  InetSocketAddress deadPort() throws IOException {
    var holder = keep(new Socket());
    holder.bind(freePort());
    return (InetSocketAddress) holder.getLocalSocketAddress();
  }

  <T extends AutoCloseable> T keep(T resource) {
    owned.add(resource);
    return resource;
  }

  /** Has the server's first child traced, and any later one left alone. */
  ServerBootstrap serving(Trace child) {
    var first = new CompletableFuture<Boolean>();
    return server.childHandler(
        new ChannelInitializer<>() {
          @Override
          protected void initChannel(Channel channel) {
            if (first.complete(true)) {
              channel.pipeline().addLast(child);
            }
          }
        });
  }

  InetSocketAddress listen(Trace child) {
    return (InetSocketAddress) Rig.channelOf(serving(child).bind(freePort())).localAddress();
  }

  /** Registers {@link #own} as a client. */
  void register() {
    await(client.handler(own).register());
    own.settle();
  }

  /** Registers {@link #own} as a server. */
  void registerServer() {
    await(serving(new Trace()).handler(own).register());
    own.settle();
  }

  void dial(SocketAddress address) {
    own.run("connect", (channel, promise) -> channel.connect(address, promise));
  }

  /** Connects {@link #own} to {@link #peer}. */
  void connect() {
    InetSocketAddress address = listen(peer);
    register();
    dial(address);
    peer.until("active");
  }

  /** Connects {@link #peer} to {@link #own}. */
  void accept() {
    await(client.handler(peer).connect(listen(own)));
    own.until("active");
  }

  void peerSays(String text) {
    await(peer.channel().writeAndFlush(bytes(text)));
  }

  void peerResets() {
    peer.channel().config().setOption(ChannelOption.SO_LINGER, 0);
    await(peer.channel().close());
  }

  static ByteBuf bytes(String text) {
    return Unpooled.copiedBuffer(text, US_ASCII);
  }

  @Override
  public void close() throws IOException {
    groups.forEach(group -> await(group.shutdownGracefully(0, 10, SECONDS)));
    for (AutoCloseable resource : owned) {
      try {
        resource.close();
      } catch (Exception e) {
        throw new IOException(e);
      }
    }
  }
}
