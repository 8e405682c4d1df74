package io.rdmaasync.grpc;

import io.grpc.ChannelCredentials;
import io.grpc.ServerCredentials;
import io.grpc.netty.NettyChannelBuilder;
import io.grpc.netty.NettyServerBuilder;
import io.netty.channel.Channel;
import io.netty.channel.ChannelFactory;
import io.netty.channel.EventLoopGroup;
import io.netty.channel.MultiThreadIoEventLoopGroup;
import io.netty.channel.ServerChannel;
import io.netty.channel.nio.NioIoHandler;
import io.netty.channel.socket.nio.NioServerSocketChannel;
import io.netty.channel.socket.nio.NioSocketChannel;
import java.net.InetSocketAddress;
import java.util.concurrent.TimeUnit;

/** The channels that Netty or gRPC runs on, with one event loop for clients and one for servers. */
public final class Transport implements AutoCloseable {
  public final ChannelFactory<Channel> clients;
  public final ChannelFactory<ServerChannel> servers;
  public final EventLoopGroup clientLoop = newLoop();
  public final EventLoopGroup serverLoop = newLoop();

  private Transport(ChannelFactory<Channel> clients, ChannelFactory<ServerChannel> servers) {
    this.clients = clients;
    this.servers = servers;
  }

  /** Returns Netty's own transport over TCP. */
  public static Transport nio() {
    return new Transport(NioSocketChannel::new, NioServerSocketChannel::new);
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

  private static EventLoopGroup newLoop() {
    return new MultiThreadIoEventLoopGroup(1, NioIoHandler.newFactory());
  }
}
