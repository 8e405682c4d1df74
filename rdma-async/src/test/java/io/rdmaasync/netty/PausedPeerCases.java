package io.rdmaasync.netty;

import static io.rdmaasync.conformance.Await.await;
import static io.rdmaasync.netty.RdmaChannelOption.CONNECTION_OPTIONS;
import static io.rdmaasync.netty.RdmaChannelOption.TCP_FALLBACK;
import static org.assertj.core.api.Assertions.assertThat;

import io.netty.bootstrap.Bootstrap;
import io.netty.buffer.ByteBuf;
import io.netty.buffer.Unpooled;
import io.netty.channel.Channel;
import io.netty.channel.ChannelHandlerContext;
import io.netty.channel.ChannelInboundHandlerAdapter;
import io.netty.channel.ChannelInitializer;
import io.rdmaasync.ConnectionOptions;
import io.rdmaasync.Connector;
import io.rdmaasync.StreamOptions;
import io.rdmaasync.conformance.Await;
import io.rdmaasync.conformance.Bytes;
import io.rdmaasync.testing.Jvm;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.time.Duration;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

/** An echo server in a process of its own, which is stopped as a long garbage collection would. */
abstract class PausedPeerCases extends Rig {
  /** As long as the liveness time-out of other connections, and longer than verbs retries. */
  private static final Duration PAUSE = Duration.ofSeconds(10);

  private Process server;
  InetSocketAddress address;

  abstract String fabricName();

  @Override
  Loops openLoops() {
    return Loops.nio(fabricName());
  }

  @BeforeEach
  void startServer() throws IOException {
    server = Jvm.of(Server.class.getName(), fabricName()).start();
    int port = Integer.parseInt(lineFromServer());
    address = new InetSocketAddress(loops.fabric.address(), port);
  }

  @AfterEach
  void killServer() {
    server.destroyForcibly().onExit().join();
  }

  String lineFromServer() throws IOException {
    return server.inputReader().readLine();
  }

  void signal(String name) throws Exception {
    var kill = new ProcessBuilder("sh", "-c", "kill -" + name + " " + server.pid()).start();
    assertThat(kill.waitFor()).isZero();
  }

  Peer dial(Bootstrap bootstrap) {
    var peer = new Peer();
    await(bootstrap.clone().handler(peer).connect(address));
    return peer;
  }

  @Test
  void channelsAndStreamsOutliveAPauseAndStillNoticeADeath() throws Exception {
    Peer idle = dial(loops.client());
    Peer busy = dial(loops.client());
    var streams = ConnectionOptions.defaults().withByteStream();
    var queuePair = await(Connector.to(loops.fabric.client(), address, streams).connect());
    var stream = loops.fabric.own(queuePair).stream();
    byte[] data = Bytes.pattern(5, loops.fabric.scale(8 << 20, 1 << 20));

    busy.channel().writeAndFlush(Unpooled.wrappedBuffer(data, 0, data.length / 2));
    signal("STOP");
    busy.channel().writeAndFlush(Unpooled.wrappedBuffer(data, data.length / 2, data.length / 2));
    stream.outputStream().write(42);
    Thread.sleep(PAUSE);
    signal("CONT");

    assertThat(stream.inputStream().read()).isEqualTo(42);
    idle.say("ping");
    idle.expect("ping");
    Await.until("all is back", () -> busy.received().length == data.length);
    Bytes.assertSame(busy.received(), data);

    killServer();
    await(idle.inactive);
  }

  @Test
  void whatWasWrittenBeforeACloseIsThereWhenThePeerComesBack() throws Exception {
    var hasty = StreamOptions.defaults().withCloseTimeout(Duration.ofMillis(200));
    Peer writer =
        dial(
            loops
                .client()
                .option(CONNECTION_OPTIONS, ConnectionOptions.defaults().withByteStream(hasty)));
    writer.say("ping");
    writer.expect("ping");
    signal("STOP");

    await(writer.channel().writeAndFlush(Unpooled.wrappedBuffer(new byte[100_000])));
    await(writer.channel().close());
    Thread.sleep(1500);
    signal("CONT");

    assertThat(lineFromServer()).isEqualTo("100004 bytes and the end");
  }

  static final class Server {
    private Server() {}

    /** Echoes, and prints how each connection ended. */
    private static final class Echo extends ChannelInboundHandlerAdapter {
      private long bytes;
      private String ending = "the end";

      @Override
      public void channelRead(ChannelHandlerContext context, Object message) {
        bytes += ((ByteBuf) message).readableBytes();
        context.writeAndFlush(message);
      }

      @Override
      public void exceptionCaught(ChannelHandlerContext context, Throwable cause) {
        ending = cause.getMessage();
      }

      @Override
      public void channelInactive(ChannelHandlerContext context) {
        System.out.println(bytes + " bytes and " + ending);
      }
    }

    public static void main(String[] arguments) throws IOException {
      var loops = Loops.nio(arguments[0]);
      var bootstrap = loops.server().option(TCP_FALLBACK, loops.fabric.saysGoodbye());
      bootstrap.childHandler(
          new ChannelInitializer<>() {
            @Override
            protected void initChannel(Channel child) {
              child.pipeline().addLast(new Echo());
            }
          });
      var listener = channelOf(bootstrap.bind(loops.freePort()));
      System.out.println(((InetSocketAddress) listener.localAddress()).getPort());
      System.in.read();
      Runtime.getRuntime().halt(0);
    }
  }
}
