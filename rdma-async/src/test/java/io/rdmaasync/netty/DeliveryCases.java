package io.rdmaasync.netty;

import static io.netty.channel.ChannelOption.SO_LINGER;
import static io.rdmaasync.conformance.Await.await;
import static io.rdmaasync.netty.RdmaChannelOption.CONNECTION_OPTIONS;
import static java.nio.charset.StandardCharsets.US_ASCII;
import static java.util.concurrent.TimeUnit.SECONDS;
import static org.assertj.core.api.Assertions.assertThat;

import io.netty.bootstrap.Bootstrap;
import io.netty.bootstrap.ServerBootstrap;
import io.netty.buffer.Unpooled;
import io.netty.channel.Channel;
import io.netty.channel.ChannelFuture;
import io.netty.channel.ChannelFutureListener;
import io.netty.channel.DefaultFileRegion;
import io.rdmaasync.ConnectionOptions;
import io.rdmaasync.StreamOptions;
import io.rdmaasync.conformance.Await;
import io.rdmaasync.conformance.Bytes;
import io.rdmaasync.internal.frames.ScarceTails;
import io.rdmaasync.internal.frames.StreamTail;
import java.io.IOException;
import java.nio.channels.WritableByteChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Arrays;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** What becomes of flushed bytes when a channel's output ends while its peer is not reading. */
abstract class DeliveryCases extends Rig {
  final byte[] data = Bytes.pattern(1, moreThanFits());

  /** Returns a size that the connection's own buffers cannot take. */
  abstract int moreThanFits();

  Bootstrap clients() {
    return loops.client();
  }

  ServerBootstrap servers() {
    return loops.server();
  }

  Peer connectToIdleServer(Bootstrap bootstrap) {
    return connect(bootstrap, bind(idle(servers())));
  }

  ChannelFuture flush(byte[] bytes) {
    return client.channel().writeAndFlush(Unpooled.wrappedBuffer(bytes));
  }

  static void assertReadsToCleanEnd(Peer peer, byte[] expected) {
    peer.channel().config().setAutoRead(true);
    await(peer.inactive);
    assertThat(peer.failure).isNotDone();
    Bytes.assertSame(peer.received(), expected);
  }

  static void assertReadsToReset(Peer peer, byte[] sent) {
    peer.channel().config().setAutoRead(true);
    await(peer.inactive);
    assertThat(peer.failure.getNow(null)).hasMessageContaining("Connection reset");
    Bytes.assertSame(peer.received(), Arrays.copyOf(sent, peer.received().length));
  }

  @Test
  void whatWasFlushedBeforeACloseArrivesAfterTheLoopHasGone() {
    Peer server = connectToIdleServer(clients());

    var written = flush(data);
    await(client.channel().close());
    await(loops.clientGroup.shutdownGracefully(0, 10, SECONDS));

    await(written);
    assertReadsToCleanEnd(server, data);
  }

  @Test
  void whatWasFlushedBeforeAHalfCloseArrivesFilesIncluded(@TempDir Path folder) throws IOException {
    Peer server = connectToIdleServer(clients());
    Path file = Files.write(folder.resolve("data"), data);
    int rest = 100_000;
    int head = data.length - 2 * rest;

    flush(Arrays.copyOf(data, head));
    client.channel().write(new DefaultFileRegion(file.toFile(), head, rest));
    var written = flush(Arrays.copyOfRange(data, head + rest, data.length));
    await(client.channel().shutdownOutput());

    await(written);
    assertReadsToCleanEnd(server, data);
  }

  @Test
  void aListenerThatClosesInTheMiddleOfABatchSendsNothingTwice() {
    Peer server = connectToIdleServer(clients());
    Channel channel = client.channel();

    channel.write(Unpooled.wrappedBuffer(data, 0, 10)).addListener(ChannelFutureListener.CLOSE);
    channel.write(Unpooled.wrappedBuffer(data, 10, 10));
    await(channel.writeAndFlush(Unpooled.wrappedBuffer(data, 20, data.length - 20)));

    assertReadsToCleanEnd(server, data);
  }

  @Test
  void aCloseWithMoreThanItMayKeepIsAReset() {
    Peer server = connectToIdleServer(clients());
    // The connection's own buffers may grow meanwhile, but never to a second tail's worth.
    byte[] tooMuch = Bytes.pattern(2, 2 * StreamTail.MAX_BYTES);

    var written = flush(tooMuch);
    await(client.channel().close());

    assertThat(causeOf(written)).isInstanceOf(IOException.class);
    assertReadsToReset(server, tooMuch);
    assertThat(server.received().length).isGreaterThan(4 << 20);
  }

  @Test
  void anErrorInAWriteReachesThePipelineAndThePeerGetsAReset(@TempDir Path folder) {
    Peer server = connectToIdleServer(clients());
    var error = new InternalError("the disk is gone");
    await(client.say("before"));

    var written =
        client
            .channel()
            .writeAndFlush(
                new DefaultFileRegion(folder.resolve("never opened").toFile(), 0, 1) {
                  @Override
                  public long transferTo(WritableByteChannel target, long position) {
                    throw error;
                  }
                });

    assertThat(causeOf(written)).isSameAs(error);
    assertThat(await(client.failure)).isSameAs(error);
    await(client.inactive);
    assertReadsToReset(server, "before".getBytes(US_ASCII));
    server.expect("before");
  }

  @Test
  void theDeliveryOutlastsTheLingerTime() {
    Peer server = connectToIdleServer(clients().option(SO_LINGER, 1));

    flush(data);
    var closed = client.channel().close();

    Await.staysPending(closed);
    await(closed);
    assertReadsToCleanEnd(server, data);
  }

  @Test
  void aCloseGivesUpOnAPeerThatNeverReadsAndSaysSo() {
    var hasty = StreamOptions.defaults().withCloseTimeout(Duration.ofMillis(200));
    Peer server =
        connectToIdleServer(
            clients()
                .option(CONNECTION_OPTIONS, ConnectionOptions.defaults().withByteStream(hasty)));

    flush(data);
    await(client.channel().close());

    Await.until("it is logged", () -> log().contains("closeTimeout"));
    assertReadsToReset(server, data);
  }

  @Test
  void aHalfCloseGivesUpOnAPeerThatNeverReadsOnlyWhenOthersNeedTheRoom()
      throws InterruptedException {
    // A send buffer that sizes itself could grow until nothing is left on the heap.
    var hasty =
        StreamOptions.defaults()
            .withSendBufferBytes(64 << 10)
            .withCloseTimeout(Duration.ofMillis(200));
    Peer server =
        connectToIdleServer(
            clients()
                .option(CONNECTION_OPTIONS, ConnectionOptions.defaults().withByteStream(hasty)));

    flush(data);
    await(client.channel().shutdownOutput());
    Thread.sleep(hasty.closeTimeout().multipliedBy(3));
    assertThat(log()).doesNotContain("closeTimeout");

    try (var _ = new ScarceTails()) {
      Await.until("it is logged", () -> log().contains("closeTimeout"));
    }
    assertReadsToReset(server, data);
  }

  @Test
  void aFailedWriteLeavesThePeersBytesForAChannelThatIsNotReadingYet() {
    Peer server = connectToIdleServer(clients());
    byte[] reply = Bytes.pattern(3, 20_000);
    await(flush(reply));
    await(client.channel().close());

    Await.until("a write fails", () -> causeOf(server.say("late")) != null);

    server.channel().config().setAutoRead(true);
    await(server.inactive);
    Bytes.assertSame(server.received(), reply);
  }
}
