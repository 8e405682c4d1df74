package io.rdmaasync.grpc;

import io.grpc.ChannelCredentials;
import io.grpc.ServerCredentials;
import io.grpc.netty.NettyChannelBuilder;
import io.grpc.netty.NettyServerBuilder;
import io.netty.bootstrap.Bootstrap;
import io.netty.bootstrap.ServerBootstrap;
import io.netty.channel.Channel;
import io.netty.channel.ChannelFactory;
import io.netty.channel.ChannelHandler;
import io.netty.channel.EventLoopGroup;
import io.netty.channel.IoHandlerFactory;
import io.netty.channel.MultiThreadIoEventLoopGroup;
import io.netty.channel.ServerChannel;
import io.netty.channel.epoll.EpollIoHandler;
import io.netty.channel.epoll.EpollServerSocketChannel;
import io.netty.channel.epoll.EpollSocketChannel;
import io.netty.channel.nio.NioIoHandler;
import io.netty.channel.socket.nio.NioServerSocketChannel;
import io.netty.channel.socket.nio.NioSocketChannel;
import io.rdmaasync.ConnectionOptions;
import io.rdmaasync.Device;
import io.rdmaasync.StreamOptions;
import io.rdmaasync.netty.RdmaChannelOption;
import io.rdmaasync.netty.RdmaServerSocketChannel;
import io.rdmaasync.netty.RdmaSocketChannel;
import io.rdmaasync.tools.testing.Running;
import java.net.InetSocketAddress;
import java.net.SocketAddress;
import java.util.concurrent.TimeUnit;

/** The channels that Netty or gRPC runs on, with one event loop for clients and one for servers. */
public final class Transport implements AutoCloseable {
  private final ChannelFactory<Channel> clients;
  private final ChannelFactory<ServerChannel> servers;
  private final EventLoopGroup clientLoop;
  private final EventLoopGroup serverLoop;

  /** A bootstrap takes null as no option. */
  private ConnectionOptions options;

  private Transport(ChannelFactory<Channel> clients, ChannelFactory<ServerChannel> servers) {
    this(clients, servers, NioIoHandler.newFactory());
  }

  private Transport(
      ChannelFactory<Channel> clients,
      ChannelFactory<ServerChannel> servers,
      IoHandlerFactory handlers) {
    clientLoop = new MultiThreadIoEventLoopGroup(1, handlers);
    serverLoop = new MultiThreadIoEventLoopGroup(1, handlers);
    this.clients = clients;
    this.servers = servers;
  }

  /** Returns Netty's own transport over TCP. */
  public static Transport nio() {
    return new Transport(NioSocketChannel::new, NioServerSocketChannel::new);
  }

  /** Returns Netty's native transport over TCP. */
  public static Transport epoll() {
    return new Transport(
        EpollSocketChannel::new, EpollServerSocketChannel::new, EpollIoHandler.newFactory());
  }

  /** Returns our channels. Closing the transport leaves the devices open. */
  public static Transport rdma(Device clientDevice, Device serverDevice) {
    return new Transport(
        () -> new RdmaSocketChannel(clientDevice), () -> new RdmaServerSocketChannel(serverDevice));
  }

  /** Gives our channels other buffers in {@link #listen} and {@link #connect}. */
  public Transport with(StreamOptions buffers) {
    options = ConnectionOptions.defaults().withByteStream(buffers);
    return this;
  }

  /** Listens on a free port, and gives every accepted channel the one handler. */
  public Channel listen(ChannelHandler handler) {
    return new ServerBootstrap()
        .group(serverLoop)
        .channelFactory(servers)
        .option(RdmaChannelOption.CONNECTION_OPTIONS, options)
        .childHandler(handler)
        .bind(Running.HOST, 0)
        .syncUninterruptibly()
        .channel();
  }

  /** Connects to a channel that listens. */
  public Channel connect(Channel listener, ChannelHandler handler) {
    return connect(listener.localAddress(), handler);
  }

  /** Connects to an address. */
  public Channel connect(SocketAddress server, ChannelHandler handler) {
    return new Bootstrap()
        .group(clientLoop)
        .channelFactory(clients)
        .option(RdmaChannelOption.CONNECTION_OPTIONS, options)
        .handler(handler)
        .connect(server)
        .syncUninterruptibly()
        .channel();
  }

  /** Starts to build a gRPC server on this transport. */
  public NettyServerBuilder grpcServer(InetSocketAddress address, ServerCredentials credentials) {
    return NettyServerBuilder.forAddress(address, credentials)
        .channelFactory(servers)
        .bossEventLoopGroup(serverLoop)
        .workerEventLoopGroup(serverLoop);
  }

  /** Starts to build a gRPC client on this transport. */
  public NettyChannelBuilder grpcClient(InetSocketAddress address, ChannelCredentials credentials) {
    return NettyChannelBuilder.forAddress(address, credentials)
        .channelFactory(clients, InetSocketAddress.class)
        .eventLoopGroup(clientLoop);
  }

  @Override
  public void close() {
    clientLoop.shutdownGracefully(0, 30, TimeUnit.SECONDS).syncUninterruptibly();
    serverLoop.shutdownGracefully(0, 30, TimeUnit.SECONDS).syncUninterruptibly();
  }
}
