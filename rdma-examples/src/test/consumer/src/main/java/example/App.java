package example;

import io.netty.bootstrap.Bootstrap;
import io.netty.bootstrap.ServerBootstrap;
import io.netty.channel.ChannelInboundHandlerAdapter;
import io.netty.channel.MultiThreadIoEventLoopGroup;
import io.netty.channel.nio.NioIoHandler;
import io.rdmaasync.Acceptor;
import io.rdmaasync.Access;
import io.rdmaasync.CallClient;
import io.rdmaasync.CallServer;
import io.rdmaasync.ConnectionOptions;
import io.rdmaasync.Connector;
import io.rdmaasync.Device;
import io.rdmaasync.DeviceOptions;
import io.rdmaasync.RdmaException;
import io.rdmaasync.RemoteMemory;
import io.rdmaasync.netty.RdmaServerSocketChannel;
import io.rdmaasync.netty.RdmaSocketChannel;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.time.Duration;
import java.util.concurrent.TimeUnit;

/**
 * Uses each layer on the software device: queue pairs and a message channel on both of its paths, a
 * byte stream, calls and Netty channels. It then looks for verbs.
 */
public final class App {
  private static final InetSocketAddress ANY_PORT =
      new InetSocketAddress(InetAddress.getLoopbackAddress(), 0);

  private App() {}

  public static void main(String[] args) throws IOException {
    read(true);
    read(false);
    stream();
    call();
    connectChannels();
    try {
      IO.println("verbs: " + Device.list().size() + " ports");
    } catch (RdmaException e) {
      IO.println("verbs: " + e.kind() + ": " + e.getMessage());
    }
  }

  private static void stream() throws IOException {
    var options = ConnectionOptions.defaults().withByteStream();
    try (var device = Device.software();
        var acceptor = Acceptor.bind(device, ANY_PORT, options);
        var client =
            Connector.to(device, acceptor.localAddress(), options).connect().join().stream();
        var server = acceptor.accept().join().stream()) {
      client.outputStream().write("hello".getBytes());
      client.shutdownOutput();
      IO.println("stream: " + new String(server.inputStream().readAllBytes()));
    }
  }

  private static void call() {
    try (var device = Device.software();
        var server = CallServer.bind(device, ANY_PORT, call -> call.reply(call.requestBytes()));
        var client = CallClient.to(device, server.localAddress())) {
      IO.println("call: " + new String(client.call("hello".getBytes()).join()));
      client.shutdown(Duration.ofSeconds(30)).join();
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
    try (var device = Device.open(soft);
        var acceptor = Acceptor.bind(device, ANY_PORT, options);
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
