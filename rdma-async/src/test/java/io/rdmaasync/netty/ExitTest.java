package io.rdmaasync.netty;

import static io.netty.channel.ChannelOption.SO_LINGER;
import static io.netty.channel.ChannelOption.SO_SNDBUF;
import static io.rdmaasync.conformance.Await.await;
import static io.rdmaasync.netty.RdmaChannelOption.TCP_FALLBACK;
import static org.assertj.core.api.Assertions.assertThat;

import io.netty.bootstrap.Bootstrap;
import io.netty.buffer.Unpooled;
import io.netty.channel.Channel;
import io.netty.channel.socket.DuplexChannel;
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
  private static final byte[] WRITTEN = Bytes.pattern(1, 200_000);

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
    var listener = (InetSocketAddress) bind(idle(loops.server())).localAddress();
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

  @ParameterizedTest
  @ValueSource(strings = {"close", "shutdownOutput"})
  void aHookThatEndsTheOutputWaitsForTheDelivery(String ending) throws Exception {
    Process child = startHook(ending, idleServerPort());
    try {
      Peer peer = nextAccepted();
      assertStaysInItsHook(child);
      DeliveryCases.assertReadsToCleanEnd(peer, FLUSHED);
      assertHookSucceeds(child);
    } finally {
      child.destroyForcibly();
    }
  }

  @ParameterizedTest
  @ValueSource(strings = {"close overTcp", "shutdownOutput overTcp"})
  void soDoesOneAfterAFallback(String ending) throws Exception {
    ServerSocket plain = plainListener();
    Process child = startHook(ending, plain.getLocalPort());
    try {
      Socket socket = loops.fabric.own(plain.accept());
      assertStaysInItsHook(child);
      Bytes.assertSame(await(Streams.call(socket.getInputStream()::readAllBytes)), FLUSHED);
      assertHookSucceeds(child);
    } finally {
      child.destroyForcibly();
    }
  }

  @ParameterizedTest
  @ValueSource(strings = {"abort", "noLinger"})
  void anAbortInAHookIsAReset(String ending) throws Exception {
    Process child = startHook(ending, idleServerPort());
    try {
      Peer peer = nextAccepted();
      assertThat(child.inputReader().readLine()).isEqualTo("in the hook");
      assertHookSucceeds(child);
      DeliveryCases.assertReadsToReset(peer, WRITTEN);
    } finally {
      child.destroyForcibly();
    }
  }

  private int idleServerPort() {
    Channel server = bind(idle(loops.server()));
    return ((InetSocketAddress) server.localAddress()).getPort();
  }

  private Process startHook(String ending, int port) throws IOException {
    return Jvm.of(EndingInHook.class.getName(), fabricName(), ending, "" + port)
        .redirectError(ProcessBuilder.Redirect.INHERIT)
        .start();
  }

  private static void assertStaysInItsHook(Process child) throws IOException, InterruptedException {
    assertThat(child.inputReader().readLine()).isEqualTo("in the hook");
    assertThat(child.waitFor(Duration.ofSeconds(1))).as("it left too soon").isFalse();
  }

  private static void assertHookSucceeds(Process child) throws IOException, InterruptedException {
    assertThat(child.inputReader().readLine()).isEqualTo("done");
    assertThat(child.waitFor()).isZero();
  }

  /** Has one connection, so that no other delivery holds the exit. */
  static final class EndingInHook {
    private EndingInHook() {}

    public static void main(String[] arguments) {
      var loops = Loops.nio(arguments[0]);
      var address = new InetSocketAddress(loops.fabric.address(), Integer.parseInt(arguments[2]));
      Runnable ending = connect(loops, address, arguments[1]);
      Runnable hook =
          () -> {
            System.out.println("in the hook");
            ending.run();
            System.out.println("done");
          };
      Runtime.getRuntime().addShutdownHook(new Thread(() -> Exiting.afterTheLibrarysHook(hook)));
      System.exit(0);
    }

    private static Runnable connect(Loops loops, InetSocketAddress address, String ending) {
      if (ending.equals("abort")) {
        var options = ConnectionOptions.defaults().withByteStream();
        return await(Connector.to(loops.fabric.client(), address, options).connect()).stream()
            ::abort;
      }
      Channel channel =
          Exiting.connect(
              ending.endsWith("overTcp")
                  ? loops
                      .clientWithoutDevice()
                      .option(TCP_FALLBACK, true)
                      .option(SO_SNDBUF, 200_000)
                  : loops.client(),
              address);
      if (ending.equals("noLinger")) {
        channel.config().setOption(SO_LINGER, 0);
        return () -> await(channel.close());
      }
      return () -> {
        var written = channel.writeAndFlush(Unpooled.wrappedBuffer(FLUSHED));
        if (ending.startsWith("close")) {
          channel.close();
          await(written);
        } else {
          await(((DuplexChannel) channel).shutdownOutput());
        }
      };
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
