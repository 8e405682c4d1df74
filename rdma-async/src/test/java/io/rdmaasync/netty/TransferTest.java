package io.rdmaasync.netty;

import static io.netty.channel.ChannelOption.AUTO_READ;
import static io.netty.channel.ChannelOption.SO_LINGER;
import static io.rdmaasync.conformance.Await.await;
import static io.rdmaasync.netty.RdmaChannelOption.CONNECTION_OPTIONS;
import static java.nio.charset.StandardCharsets.US_ASCII;
import static java.util.concurrent.TimeUnit.MILLISECONDS;
import static java.util.concurrent.TimeUnit.SECONDS;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.netty.bootstrap.ServerBootstrap;
import io.netty.buffer.Unpooled;
import io.netty.channel.Channel;
import io.netty.channel.ChannelFutureListener;
import io.netty.channel.ChannelHandlerContext;
import io.netty.channel.ChannelInboundHandlerAdapter;
import io.netty.channel.ChannelInitializer;
import io.netty.channel.SingleThreadIoEventLoop;
import io.netty.channel.nio.NioIoHandler;
import io.netty.channel.socket.nio.NioServerSocketChannel;
import io.netty.util.concurrent.RejectedExecutionHandlers;
import io.rdmaasync.ConnectionOptions;
import io.rdmaasync.QueuePair;
import io.rdmaasync.StreamOptions;
import io.rdmaasync.conformance.Await;
import io.rdmaasync.conformance.Bytes;
import java.io.IOException;
import java.net.Socket;
import java.nio.ByteBuffer;
import java.nio.channels.ClosedChannelException;
import java.time.Duration;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executors;
import java.util.concurrent.RejectedExecutionException;
import java.util.concurrent.atomic.AtomicLong;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

class TransferTest extends Rig {
  private static final class Echo extends ChannelInboundHandlerAdapter {
    final AtomicLong reads = new AtomicLong();

    @Override
    public void channelRead(ChannelHandlerContext context, Object message) {
      reads.incrementAndGet();
      context.writeAndFlush(message);
    }
  }

  private static final class Greeter extends ChannelInboundHandlerAdapter {
    @Override
    public void channelActive(ChannelHandlerContext context) {
      context.writeAndFlush(Unpooled.copiedBuffer("hello", US_ASCII));
      context.fireChannelActive();
    }
  }

  private Peer connectToServerThatDoesNotRead() {
    return connect(loops.client(), bind(idle(loops.server())));
  }

  @Test
  void aPeerThatDoesNotReadMakesTheChannelUnwritable() {
    Peer server = connectToServerThatDoesNotRead();
    byte[] data = Bytes.pattern(1, 8 << 20);

    var written = client.channel().writeAndFlush(Unpooled.wrappedBuffer(data));

    Await.staysPending(written);
    assertThat(client.channel().isWritable()).isFalse();
    assertThat(server.received()).isEmpty();
    QueuePair queuePair = client.channel().queuePair().orElseThrow();
    Await.until("it counts as waiting", () -> queuePair.counters().waitingBytes() > 4 << 20);

    server.channel().config().setAutoRead(true);
    await(written);
    Await.until("it is writable", client.channel()::isWritable);
    client.channel().close();
    await(server.inactive);
    Bytes.assertSame(server.received(), data);
  }

  @Test
  void closingDeliversWhatWasWrittenAndLingeringWaitsForThat() {
    var small = StreamOptions.defaults().withReceiveBufferBytes(64 << 10);
    Channel listener =
        bind(
            loops
                .server()
                .option(CONNECTION_OPTIONS, ConnectionOptions.defaults().withByteStream(small))
                .childOption(AUTO_READ, false));
    Peer server = connect(loops.client().option(SO_LINGER, 120), listener);
    byte[] data = Bytes.pattern(2, 80 << 10);
    await(client.channel().writeAndFlush(Unpooled.wrappedBuffer(data)));

    var closed = client.channel().close();

    Await.staysPending(closed);
    await(loops.clientGroup.submit(() -> {}));
    server.channel().config().setAutoRead(true);
    await(closed);
    await(client.inactive);
    await(server.inactive);
    Bytes.assertSame(server.received(), data);
    assertThat(server.failure).isNotDone();
  }

  @Test
  void writingAndClosingAtOnceLosesNothing() {
    var greeter =
        new ChannelInboundHandlerAdapter() {
          @Override
          public void channelActive(ChannelHandlerContext context) {
            context.writeAndFlush(Unpooled.copiedBuffer("busy", US_ASCII));
            context.close();
          }
        };
    Channel server = channelOf(loops.server().childHandler(greeter).bind(loops.freePort()));

    loops.client().handler(client).connect(server.localAddress());

    await(client.inactive);
    client.expect("busy");
    assertThat(client.failure).isNotDone();
  }

  @Test
  void aClientThatHasLeftBeforeItIsAcceptedIsStillHeard() {
    Channel listener = bind(loops.server().option(AUTO_READ, false));
    await(loops.client().option(SO_LINGER, 120).handler(client).connect(listener.localAddress()));
    await(client.say("farewell"));
    await(client.channel().close());

    listener.config().setAutoRead(true);

    Peer server = nextAccepted();
    await(server.inactive);
    server.expect("farewell");
    assertThat(server.failure).isNotDone();
  }

  @Test
  void aGreetingToAClientThatHasLeftDropsNoneOfItsBytes() {
    var server = new Peer();
    var greeter =
        new ChannelInitializer<>() {
          @Override
          protected void initChannel(Channel child) {
            child.pipeline().addLast(new Greeter(), server);
          }
        };
    Channel listener =
        channelOf(
            loops.server().option(AUTO_READ, false).childHandler(greeter).bind(loops.freePort()));
    await(loops.client().option(SO_LINGER, 120).handler(client).connect(listener.localAddress()));
    await(client.say("farewell"));
    await(client.channel().close());

    listener.config().setAutoRead(true);

    await(server.inactive);
    assertThat(server.received()).asString(US_ASCII).isEqualTo("farewell");
  }

  @Test
  void aCloseThatCannotDeliverIsLogged() {
    var hasty = StreamOptions.defaults().withCloseTimeout(Duration.ofMillis(50));
    connect(
        loops
            .client()
            .option(CONNECTION_OPTIONS, ConnectionOptions.defaults().withByteStream(hasty)),
        bind(idle(loops.server())));
    await(client.channel().writeAndFlush(Unpooled.wrappedBuffer(new byte[200 << 10])));

    await(client.channel().close());

    Await.until("it is logged", () -> log().contains("bytes were not sent"));
    assertThat(log()).contains(client.channel().queuePair().orElseThrow().toString());
  }

  @Test
  void bytesThatArriveWhileTheLoopsQueueIsFullAreReadLater() {
    var loop =
        new SingleThreadIoEventLoop(
            null,
            Executors.defaultThreadFactory(),
            NioIoHandler.newFactory(),
            16,
            RejectedExecutionHandlers.reject(),
            0);
    try {
      Peer server = connect(loops.client().clone(loop), bind(loops.server()));
      QueuePair queuePair = client.channel().queuePair().orElseThrow();
      var holding = new CompletableFuture<Boolean>();
      var release = new CompletableFuture<Boolean>();
      loop.execute(
          () -> {
            holding.complete(true);
            await(release);
          });
      await(holding);
      assertThatThrownBy(() -> IntStream.range(0, 100_000).forEach(_ -> loop.execute(() -> {})))
          .isInstanceOf(RejectedExecutionException.class);

      server.say("while full");
      Await.until("it has arrived", () -> queuePair.counters().unreadBytes() > 0);
      Await.staysPending(client.inactive);
      release.complete(true);

      client.expect("while full");
    } finally {
      await(loop.shutdownGracefully(0, 10, SECONDS));
    }
  }

  @Test
  void oneHeapBufferCanBeWrittenManyTimes() {
    Peer server = connect();
    byte[] data = Bytes.pattern(4, 200_000);
    var constant = Unpooled.unreleasableBuffer(Unpooled.wrappedBuffer(data));

    client.channel().write(constant);
    await(client.channel().writeAndFlush(constant));
    client.channel().close();

    await(server.inactive);
    Bytes.assertSame(
        server.received(), ByteBuffer.allocate(2 * data.length).put(data).put(data).array());
  }

  @Test
  void aHeapArrayCanBeRefilledOnceItsWriteHasReturned() {
    Peer server = connect();
    byte[] data = Bytes.pattern(5, 512 << 10);
    byte[] chunk = new byte[8 << 10];

    loops.clientGroup.execute(
        () -> {
          for (int at = 0; at < data.length; at += chunk.length) {
            System.arraycopy(data, at, chunk, 0, chunk.length);
            client.channel().write(Unpooled.wrappedBuffer(chunk));
          }
          client
              .channel()
              .writeAndFlush(Unpooled.EMPTY_BUFFER)
              .addListener(ChannelFutureListener.CLOSE);
        });

    await(server.inactive);
    Bytes.assertSame(server.received(), data);
  }

  @Test
  void aFailedWriteStillLetsThePeersLastBytesThrough() {
    Peer server = connect();
    QueuePair queuePair = client.channel().queuePair().orElseThrow();
    assertTalks(server);

    // The loop is held until the connection has ended, so the write comes before any read.
    var holding = new CompletableFuture<Boolean>();
    var late =
        loops.clientGroup.submit(
            () -> {
              holding.complete(true);
              await(queuePair.closed());
              return client.say("late");
            });
    await(holding);
    server.say("!");
    server.channel().close();

    assertThat(causeOf(await(late))).isInstanceOf(IOException.class);
    await(client.inactive);
    client.expect("pong!");
  }

  @Test
  void refusesOtherMessagesAndWritesAfterClosing() {
    connect();

    assertThat(causeOf(client.channel().writeAndFlush("text")))
        .isInstanceOf(UnsupportedOperationException.class)
        .hasMessageContaining("String");
    await(client.channel().close());
    assertThat(causeOf(client.say("late"))).isInstanceOf(ClosedChannelException.class);
  }

  @Test
  void movesToAnotherLoop() {
    Peer server = connect();
    await(client.channel().deregister());
    await(server.say("while away"));

    await(loops.serverGroup.register(client.channel()));

    client.expect("while away");
    client.say("back");
    server.expect("back");
  }

  @Test
  void endlessTrafficHoldsUpNeitherTimersNorSocketsNorTheShutdown() throws IOException {
    var echo = new Echo();
    Channel server = channelOf(loops.server().childHandler(echo).bind(loops.freePort()));
    Channel channel = channelOf(loops.client().handler(new Echo()).connect(server.localAddress()));
    channel.writeAndFlush(Unpooled.wrappedBuffer(new byte[64]));
    Await.until("the echo runs", () -> echo.reads.get() > 100);

    await(loops.serverGroup.schedule(() -> {}, 1, MILLISECONDS));
    var plain =
        new ServerBootstrap()
            .group(loops.serverGroup)
            .channel(NioServerSocketChannel.class)
            .childHandler(new Echo());
    try (var socket = new Socket()) {
      socket.connect(channelOf(plain.bind(loops.freePort())).localAddress());
      socket.getOutputStream().write(7);
      assertThat(socket.getInputStream().read()).isEqualTo(7);
    }
    await(loops.serverGroup.shutdownGracefully(0, 10, SECONDS));
    await(channel.closeFuture());
  }

  @Test
  void aLoopThatIsHeldUpAfterAWriteLeavesTheDeviceToItsPoller() {
    Peer server = connect();
    assertTalks(server);
    var neighbours = loops.fabric.connect();
    var source = loops.fabric.own(neighbours.client().domain().allocate(8));
    var target = loops.fabric.own(neighbours.server().domain().allocate(8));
    neighbours.server().recv(target);

    await(
        loops.clientGroup.submit(
            () -> {
              client.say("!");
              // Only the poller runs this stage, and the loop waits for it without polling.
              var sent = new CompletableFuture<Boolean>();
              neighbours.client().send(source).thenRun(() -> sent.complete(true));
              return await(sent);
            }));

    server.expect("ping!");
  }
}
