package io.rdmaasync.netty;

import static io.netty.channel.ChannelOption.AUTO_READ;
import static io.netty.channel.ChannelOption.SO_SNDBUF;
import static io.rdmaasync.conformance.Await.await;
import static io.rdmaasync.netty.RdmaChannelOption.TCP_FALLBACK;
import static org.assertj.core.api.Assertions.assertThat;

import io.netty.bootstrap.Bootstrap;
import io.netty.buffer.Unpooled;
import io.netty.channel.Channel;
import io.rdmaasync.ByteStream;
import io.rdmaasync.ConnectionOptions;
import io.rdmaasync.Connector;
import io.rdmaasync.conformance.Await;
import io.rdmaasync.conformance.Bytes;
import io.rdmaasync.conformance.Streams;
import io.rdmaasync.testing.Jvm;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.net.InetSocketAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.locks.LockSupport;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** A JVM that exits in order delivers what it wrote, though its peers begin to read only later. */
class ExitTest extends Rig {
  /** More than the peer's window, and little enough for a write to succeed without the peer. */
  private static final byte[] WRITTEN = Bytes.pattern(1, 160_000);

  private static final byte[] FLUSHED = Bytes.pattern(2, 2_000_000);

  String fabricName() {
    return "tcp";
  }

  @Override
  Loops openLoops() {
    return Loops.nio(fabricName());
  }

  @ParameterizedTest
  @ValueSource(strings = {"before", "inHook"})
  void channelsAndStreamsDeliverOpenOrClosed(String when) throws Exception {
    var listener =
        (InetSocketAddress) bind(loops.server().childOption(AUTO_READ, false)).localAddress();
    ServerSocket plain = plainListener();
    Process child =
        Jvm.of(
                Exiting.class.getName(),
                fabricName(),
                when,
                "" + listener.getPort(),
                "" + plain.getLocalPort())
            .redirectError(ProcessBuilder.Redirect.INHERIT)
            .start();
    try {
      assertThat(child.inputReader().readLine()).isEqualTo("exiting");
      var peers = new ArrayList<Peer>();
      for (int i = 0; i < 4; i++) {
        peers.add(nextAccepted());
      }
      Socket socket = loops.fabric.own(plain.accept());

      assertThat(child.waitFor(Duration.ofSeconds(1))).as("it left too soon").isFalse();

      var overTcp = Streams.call(socket.getInputStream()::readAllBytes);
      peers.forEach(peer -> peer.channel().config().setAutoRead(true));
      peers.forEach(peer -> DeliveryCases.assertReadsToCleanEnd(peer, WRITTEN));
      Bytes.assertSame(await(overTcp), FLUSHED);
      assertThat(child.waitFor()).isZero();
    } finally {
      child.destroyForcibly();
    }
  }

  static final class Exiting {
    private Exiting() {}

    public static void main(String[] arguments) {
      var loops = Loops.nio(arguments[0]);
      var address = new InetSocketAddress(loops.fabric.address(), Integer.parseInt(arguments[2]));
      var plain = new InetSocketAddress(loops.fabric.address(), Integer.parseInt(arguments[3]));
      var connector =
          Connector.to(
              loops.fabric.client(), address, ConnectionOptions.defaults().withByteStream());
      ByteStream openStream = await(connector.connect()).stream();
      ByteStream closedStream = await(connector.connect()).stream();
      Channel open = connect(loops.client(), address);
      Channel closed = connect(loops.client(), address);
      Channel tcp =
          connect(
              loops.clientWithoutDevice().option(TCP_FALLBACK, true).option(SO_SNDBUF, 200_000),
              plain);
      List<Runnable> steps =
          List.of(
              () -> write(openStream),
              () -> {
                write(closedStream);
                var _ = closedStream.queuePair().shutdown(Await.PATIENCE);
              },
              () -> await(open.writeAndFlush(Unpooled.wrappedBuffer(WRITTEN))),
              () -> flushAndClose(closed, WRITTEN),
              () -> flushAndClose(tcp, FLUSHED));
      for (Runnable step : steps) {
        if (arguments[1].equals("before")) {
          step.run();
        } else {
          Runtime.getRuntime().addShutdownHook(new Thread(() -> afterTheLibrarysHook(step)));
        }
      }
      System.out.println("exiting");
      System.exit(0);
    }

    private static void afterTheLibrarysHook(Runnable step) {
      LockSupport.parkNanos(Duration.ofMillis(300).toNanos());
      step.run();
    }

    private static Channel connect(Bootstrap bootstrap, InetSocketAddress address) {
      return channelOf(bootstrap.handler(new Peer()).connect(address));
    }

    private static void flushAndClose(Channel channel, byte[] bytes) {
      channel.writeAndFlush(Unpooled.wrappedBuffer(bytes));
      await(channel.close());
    }

    private static void write(ByteStream stream) {
      try {
        stream.outputStream().write(WRITTEN);
      } catch (IOException e) {
        throw new UncheckedIOException(e);
      }
    }
  }
}
