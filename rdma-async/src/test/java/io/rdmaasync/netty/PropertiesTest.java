package io.rdmaasync.netty;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.concurrent.TimeUnit.SECONDS;
import static org.assertj.core.api.Assertions.assertThat;

import io.netty.bootstrap.Bootstrap;
import io.netty.bootstrap.ServerBootstrap;
import io.netty.channel.Channel;
import io.netty.channel.ChannelHandler.Sharable;
import io.netty.channel.ChannelHandlerContext;
import io.netty.channel.ChannelInboundHandlerAdapter;
import io.netty.channel.EventLoopGroup;
import io.netty.channel.MultiThreadIoEventLoopGroup;
import io.netty.channel.nio.NioIoHandler;
import io.rdmaasync.Device;
import io.rdmaasync.testing.Jvm;
import java.net.InetAddress;
import java.net.SocketAddress;
import java.util.List;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.LinkedBlockingQueue;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;

/** The two system properties, for the constructors without arguments. Each case has its own JVM. */
@Timeout(120)
class PropertiesTest {
  private static String run(String scene, String... properties) throws Exception {
    ProcessBuilder command = Jvm.of(Program.class.getName(), scene).redirectErrorStream(true);
    command.command().addAll(1, List.of(properties));
    Process program = command.start();
    try {
      return new String(program.getInputStream().readAllBytes(), UTF_8);
    } finally {
      program.destroyForcibly();
    }
  }

  @Test
  void theSoftwareDeviceRunsTheOneLineOnAnyMachine() throws Exception {
    assertThat(run("pair", "-Dio.rdmaasync.device=soft").lines())
        .containsExactly("client true, server true");
  }

  @Test
  void autoFindsADeviceOnAnyMachine() throws Exception {
    assertThat(run("pair", "-Dio.rdmaasync.device=auto")).contains("client true, server true");
  }

  @Test
  void aMissingDevicesErrorNamesTheProperty() throws Exception {
    assertThat(run("pair", "-Dio.rdmaasync.device=nosuch0"))
        .contains("BindException", "io.rdmaasync.device is nosuch0");
    // Without native access no verbs device is available, whatever this machine has.
    ProcessBuilder denied = Jvm.of(Program.class.getName(), "pair").redirectErrorStream(true);
    denied
        .command()
        .replaceAll(w -> w.startsWith("--enable-") ? "--illegal-native-access=deny" : w);
    assertThat(new String(denied.start().getInputStream().readAllBytes(), UTF_8))
        .contains("BindException", "-Dio.rdmaasync.device=soft");
  }

  @Test
  void listedPeersGetRdma() throws Exception {
    assertThat(run("pair", "-Dio.rdmaasync.device=soft", "-Dio.rdmaasync.peers=127.0.0.0/8,::1"))
        .contains("client true, server true");
  }

  @Test
  void otherPeersGetTcpWithNoWarningAndNoHandshake() throws Exception {
    String printed =
        run("stranger", "-Dio.rdmaasync.device=soft", "-Dio.rdmaasync.peers=127.9.9.9");
    assertThat(printed.lines())
        .containsExactly(
            "client false, server false",
            "the peer asked for RDMA, but is not in io.rdmaasync.peers",
            "stranger connected: false");
  }

  static final class Program {
    private static final BlockingQueue<Channel> ACCEPTED = new LinkedBlockingQueue<>();
    private static final BlockingQueue<Throwable> ERRORS = new LinkedBlockingQueue<>();

    @Sharable
    private static final class Recorder extends ChannelInboundHandlerAdapter {
      @Override
      public void channelActive(ChannelHandlerContext context) {
        ACCEPTED.add(context.channel());
      }

      @Override
      public void exceptionCaught(ChannelHandlerContext context, Throwable error) {
        ERRORS.add(error);
      }
    }

    public static void main(String[] args) {
      try {
        play(args[0], new MultiThreadIoEventLoopGroup(1, NioIoHandler.newFactory()));
      } catch (Exception e) {
        System.out.println(e);
      }
      System.exit(0);
    }

    private static void play(String scene, EventLoopGroup loops) throws Exception {
      var server = new ServerBootstrap().group(loops).channel(RdmaServerSocketChannel.class);
      server.childHandler(new Recorder());
      SocketAddress address =
          server.bind(InetAddress.getLoopbackAddress(), 0).sync().channel().localAddress();
      var client = new Bootstrap().group(loops).channel(RdmaSocketChannel.class);
      var near =
          client.handler(new ChannelInboundHandlerAdapter()).connect(address).sync().channel();
      var far = (RdmaSocketChannel) ACCEPTED.poll(60, SECONDS);
      System.out.println(
          "client " + ((RdmaSocketChannel) near).isRdma() + ", server " + far.isRdma());
      if (scene.equals("stranger")) {
        Device device = Device.software();
        var stranger =
            new Bootstrap().group(loops).channelFactory(() -> new RdmaSocketChannel(device));
        var connect = stranger.handler(new ChannelInboundHandlerAdapter()).connect(address).await();
        System.out.println(ERRORS.poll(60, SECONDS).getMessage());
        System.out.println("stranger connected: " + connect.isSuccess());
      }
    }
  }
}
