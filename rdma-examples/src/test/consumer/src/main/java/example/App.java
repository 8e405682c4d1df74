package example;

import io.netty.bootstrap.Bootstrap;
import io.netty.bootstrap.ServerBootstrap;
import io.netty.channel.ChannelInboundHandlerAdapter;
import io.netty.channel.MultiThreadIoEventLoopGroup;
import io.netty.channel.nio.NioIoHandler;
import io.rdmaasync.Acceptor;
import io.rdmaasync.Access;
import io.rdmaasync.ConnectionOptions;
import io.rdmaasync.Connector;
import io.rdmaasync.Device;
import io.rdmaasync.DeviceOptions;
import io.rdmaasync.RdmaException;
import io.rdmaasync.RemoteMemory;
import io.rdmaasync.netty.RdmaServerSocketChannel;
import io.rdmaasync.netty.RdmaSocketChannel;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.time.Duration;
import java.util.concurrent.TimeUnit;

/**
 * Reads a peer's memory on both paths of the software device, connects two Netty channels, and then
 * looks for verbs.
 */
public final class App {
  private App() {}

  public static void main(String[] args) {
    read(true);
    read(false);
    connectChannels();
    try {
      IO.println("verbs: " + Device.list().size() + " ports");
    } catch (RdmaException e) {
      IO.println("verbs: " + e.kind() + ": " + e.getMessage());
    }
  }

  private static void connectChannels() {
    var loops = new MultiThreadIoEventLoopGroup(1, NioIoHandler.newFactory());
    try (var device = Device.software()) {
      var server =
          new ServerBootstrap()
              .group(loops)
              .channelFactory(() -> new RdmaServerSocketChannel(device))
              .childHandler(new ChannelInboundHandlerAdapter())
              .bind(InetAddress.getLoopbackAddress(), 0)
              .syncUninterruptibly();
      var client = new RdmaSocketChannel(device);
      new Bootstrap()
          .group(loops)
          .channelFactory(() -> client)
          .handler(new ChannelInboundHandlerAdapter())
          .connect(server.channel().localAddress())
          .syncUninterruptibly();
      IO.println("Netty: " + (client.isRdma() ? "RDMA" : "TCP"));
      loops.shutdownGracefully(0, 30, TimeUnit.SECONDS).syncUninterruptibly();
    }
  }

  private static void read(boolean inProcess) {
    var soft = DeviceOptions.defaults().withName(Device.SOFTWARE).withInProcessPath(inProcess);
    var options = ConnectionOptions.defaults().withMessageChannel();
    var address = new InetSocketAddress(InetAddress.getLoopbackAddress(), 0);
    try (var device = Device.open(soft);
        var acceptor = Acceptor.bind(device, address, options);
        var client = Connector.to(device, acceptor.localAddress(), options).connect().join();
        var server = acceptor.accept().join();
        var source = device.allocate(64, Access.REMOTE_READ);
        var target = device.allocate(64)) {
      source.segment().setString(0, "hello");
      server.channel().send(source.remote().toBytes()).join();
      var remote = RemoteMemory.fromBytes(client.channel().recv().join().orElseThrow());
      client.read(target, remote).join();
      IO.println(client.connection().path() + ": " + target.segment().getString(0));
      var leaving = client.shutdown(Duration.ofSeconds(30));
      server.shutdown(Duration.ofSeconds(30)).join();
      leaving.join();
    }
  }
}
