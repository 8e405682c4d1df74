package io.rdmaasync.netty;

import static io.rdmaasync.conformance.Await.await;
import static java.util.concurrent.TimeUnit.SECONDS;

import io.netty.bootstrap.Bootstrap;
import io.netty.bootstrap.ServerBootstrap;
import io.netty.channel.EventLoopGroup;
import io.netty.channel.IoHandlerFactory;
import io.netty.channel.MultiThreadIoEventLoopGroup;
import io.netty.channel.epoll.EpollIoHandler;
import io.netty.channel.nio.NioIoHandler;
import io.rdmaasync.Device;
import io.rdmaasync.RdmaException;
import io.rdmaasync.conformance.Fabric;
import java.net.InetSocketAddress;

/** An event loop and a device for each of the two ends, and bootstraps on them. */
final class Loops implements AutoCloseable {
  final Fabric fabric;
  final EventLoopGroup clientGroup;
  final EventLoopGroup serverGroup;

  private Loops(Fabric fabric, IoHandlerFactory handlers) {
    this.fabric = fabric;
    clientGroup = new MultiThreadIoEventLoopGroup(1, handlers);
    serverGroup = new MultiThreadIoEventLoopGroup(1, handlers);
  }

  static Loops nio(String fabric) {
    return nio(Fabric.named(fabric));
  }

  static Loops nio(Fabric fabric) {
    return new Loops(fabric, NioIoHandler.newFactory());
  }

  /** Uses NIO on the platforms that the build has no epoll library for. */
  static Loops epoll(String fabric) {
    boolean built =
        System.getProperty("os.name").equals("Linux")
            && System.getProperty("os.arch").equals("amd64");
    return built ? new Loops(Fabric.named(fabric), EpollIoHandler.newFactory()) : nio(fabric);
  }

  /** Plays a host without RDMA, whatever this one has. */
  @SuppressWarnings("DoNotCallSuggester") // the channels call it
  static Device noDevice() {
    throw new RdmaException(RdmaException.Kind.UNAVAILABLE, "this host has no RDMA device");
  }

  InetSocketAddress freePort() {
    return new InetSocketAddress(fabric.address(), 0);
  }

  Bootstrap client() {
    Device device = fabric.client();
    return new Bootstrap().group(clientGroup).channelFactory(() -> new RdmaSocketChannel(device));
  }

  ServerBootstrap server() {
    Device device = fabric.server();
    return new ServerBootstrap()
        .group(serverGroup)
        .channelFactory(() -> new RdmaServerSocketChannel(device));
  }

  Bootstrap clientWithoutDevice() {
    return new Bootstrap()
        .group(clientGroup)
        .channelFactory(() -> new RdmaSocketChannel(null, Loops::noDevice));
  }

  ServerBootstrap serverWithoutDevice() {
    return new ServerBootstrap()
        .group(serverGroup)
        .channelFactory(() -> new RdmaServerSocketChannel(Loops::noDevice));
  }

  @Override
  public void close() {
    try (fabric) {
      await(clientGroup.shutdownGracefully(0, 10, SECONDS));
      await(serverGroup.shutdownGracefully(0, 10, SECONDS));
    }
  }
}
