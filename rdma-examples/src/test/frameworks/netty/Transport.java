import io.netty.bootstrap.Bootstrap;
import io.netty.bootstrap.ServerBootstrap;
import io.netty.channel.ChannelOption;
import io.netty.channel.EventLoopGroup;
import io.netty.channel.IoHandlerFactory;
import io.netty.channel.MultiThreadIoEventLoopGroup;
import io.netty.channel.epoll.EpollChannelOption;
import io.netty.channel.epoll.EpollIoHandler;
import io.netty.channel.epoll.EpollServerSocketChannel;
import io.netty.channel.epoll.EpollSocketChannel;
import io.netty.channel.nio.NioIoHandler;
import io.netty.channel.socket.ServerSocketChannel;
import io.netty.channel.socket.SocketChannel;
import io.netty.channel.socket.nio.NioChannelOption;
import io.netty.channel.socket.nio.NioServerSocketChannel;
import io.netty.channel.socket.nio.NioSocketChannel;
import io.netty.channel.uring.IoUringChannelOption;
import io.netty.channel.uring.IoUringIoHandler;
import io.netty.channel.uring.IoUringServerSocketChannel;
import io.netty.channel.uring.IoUringSocketChannel;
import io.netty.util.concurrent.FastThreadLocalThread;
import java.util.concurrent.locks.LockSupport;
import jdk.net.ExtendedSocketOptions;

/** One of Netty's own transports, with an option that only it has. */
record Transport(
    IoHandlerFactory handlers,
    Class<? extends ServerSocketChannel> serverClass,
    Class<? extends SocketChannel> clientClass,
    ChannelOption<Integer> keepIdle) {
  static Transport named(String name) {
    return switch (name) {
      case "nio" ->
          new Transport(
              NioIoHandler.newFactory(),
              NioServerSocketChannel.class,
              NioSocketChannel.class,
              NioChannelOption.of(ExtendedSocketOptions.TCP_KEEPIDLE));
      case "epoll" ->
          new Transport(
              EpollIoHandler.newFactory(),
              EpollServerSocketChannel.class,
              EpollSocketChannel.class,
              EpollChannelOption.TCP_KEEPIDLE);
      case "io_uring" ->
          new Transport(
              IoUringIoHandler.newFactory(),
              IoUringServerSocketChannel.class,
              IoUringSocketChannel.class,
              IoUringChannelOption.TCP_KEEPIDLE);
      default -> throw new IllegalArgumentException(name);
    };
  }

  EventLoopGroup newLoop() {
    return clientClass == IoUringSocketChannel.class
        ? new MultiThreadIoEventLoopGroup(1, Transport::threadThatNeverExits, handlers)
        : new MultiThreadIoEventLoopGroup(1, handlers);
  }

  /**
   * When an io_uring loop ends, the kernel may yet finish the read of its eventfd, into memory that
   * Netty has freed. That happens with no agent too, and glibc then crashes as the thread exits.
   */
  private static Thread threadThatNeverExits(Runnable loop) {
    return new FastThreadLocalThread(
        () -> {
          loop.run();
          while (true) {
            LockSupport.park();
          }
        });
  }

  ServerBootstrap server(EventLoopGroup loop) {
    return new ServerBootstrap()
        .group(loop)
        .channel(serverClass)
        .option(ChannelOption.SO_BACKLOG, 128)
        .childOption(keepIdle, 77);
  }

  Bootstrap client(EventLoopGroup loop) {
    return new Bootstrap().group(loop).channel(clientClass).option(keepIdle, 77);
  }
}
