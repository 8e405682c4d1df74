package io.rdmaasync.conformance;

import static io.rdmaasync.conformance.Await.await;
import static io.rdmaasync.conformance.Await.failure;
import static io.rdmaasync.conformance.Await.thrown;
import static io.rdmaasync.conformance.Await.until;
import static io.rdmaasync.conformance.Bytes.assertSame;
import static io.rdmaasync.conformance.Bytes.pattern;
import static io.rdmaasync.conformance.Streams.TINY;
import static io.rdmaasync.conformance.Streams.call;
import static io.rdmaasync.conformance.Streams.start;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.rdmaasync.ByteStream;
import io.rdmaasync.ConnectionOptions;
import io.rdmaasync.ConnectionOptions.Protocol;
import io.rdmaasync.Connector;
import io.rdmaasync.Device;
import io.rdmaasync.QueuePair;
import io.rdmaasync.RdmaException;
import io.rdmaasync.RdmaException.Kind;
import io.rdmaasync.StreamOptions;
import java.io.IOException;
import java.io.OutputStream;
import java.net.SocketException;
import java.util.ArrayList;
import java.util.SplittableRandom;
import java.util.concurrent.Future;

/** What a byte stream needs of every device. The other stream tests use the software device. */
class StreamTest {
  @ConformanceTest
  void aRequestEndsWithAHalfCloseAndItsAnswerWithAClose(Fabric fabric) throws IOException {
    var streams = Streams.open(fabric);
    byte[] request = pattern(1, fabric.scale(3_000_000, 600_000));
    var received =
        call(
            () -> {
              try (ByteStream server = streams.server()) {
                byte[] all = server.inputStream().readAllBytes();
                server.outputStream().write(("stored " + all.length).getBytes(UTF_8));
                return all;
              }
            });

    try (ByteStream client = streams.client()) {
      client.outputStream().write(request);
      client.shutdownOutput();
      assertSame(await(received), request);
      await(client.queuePair().closed());
      assertThat(client.inputStream().readAllBytes())
          .asString(UTF_8)
          .isEqualTo("stored " + request.length);
    }
  }

  @ConformanceTest
  void writesOfAllSizesCrossInBothDirectionsAtOnce(Fabric fabric) throws IOException {
    var streams =
        Streams.of(
            fabric.connect(Streams.options(TINY), Streams.options(StreamOptions.defaults())));
    byte[] up = pattern(2, fabric.scale(2_000_000, 300_000));
    byte[] down = pattern(3, up.length);
    var writingDown = start(() -> writeInPieces(streams.server(), down));
    var writingUp = start(() -> writeInPieces(streams.client(), up));
    var readUp = call(() -> streams.server().inputStream().readAllBytes());

    assertSame(streams.client().inputStream().readAllBytes(), down);
    assertSame(await(readUp), up);
    await(writingUp);
    await(writingDown);
    var closing = start(streams.server()::close);
    streams.client().close();
    await(closing);
  }

  private static void writeInPieces(ByteStream stream, byte[] bytes) throws IOException {
    var random = new SplittableRandom(bytes[0]);
    for (int at = 0; at < bytes.length; ) {
      int count = Math.min(bytes.length - at, 1 + random.nextInt(1 << random.nextInt(16)));
      stream.outputStream().write(bytes, at, count);
      at += count;
    }
    stream.shutdownOutput();
  }

  @ConformanceTest
  void aSlowReaderHoldsTheWriterBackAndItsCloseStillDelivers(Fabric fabric) throws IOException {
    var streams = Streams.open(fabric, TINY);
    byte[] bytes = pattern(4, 200_000);
    var writing =
        start(
            () -> {
              try (ByteStream client = streams.client()) {
                client.outputStream().write(bytes);
              }
            });
    QueuePair writer = streams.client().queuePair();
    QueuePair reader = streams.server().queuePair();
    until("the writer waits", () -> writer.counters().waitingSends() == 1);
    until("the reader has bytes", () -> reader.counters().unreadBytes() > 0);

    assertThat(writing).isNotDone();
    assertThat(reader.counters().unreadBytes()).isLessThan(TINY.receiveBufferBytes());
    assertSame(streams.server().inputStream().readAllBytes(), bytes);
    await(writing);
  }

  @ConformanceTest
  void eitherSideMayWriteAndCloseBeforeTheOtherHasLooked(Fabric fabric) throws IOException {
    var options =
        ConnectionOptions.defaults().withQueuePair(Streams.options(StreamOptions.defaults()));
    var acceptor = fabric.bind(fabric.server(), options);
    var connector = Connector.to(fabric.client(), acceptor.localAddress(), options);
    byte[] bytes = pattern(5, 40_000);

    try (ByteStream early = await(connector.connect()).stream()) {
      early.outputStream().write(bytes);
    }
    try (ByteStream late = await(acceptor.accept()).stream()) {
      assertSame(late.inputStream().readAllBytes(), bytes);
    }

    var connecting = connector.connect();
    try (ByteStream early = await(acceptor.accept()).stream()) {
      early.outputStream().write(bytes);
    }
    try (ByteStream late = await(connecting).stream()) {
      assertSame(late.inputStream().readAllBytes(), bytes);
    }
  }

  @ConformanceTest
  void closingADeviceUnderTrafficEndsEveryCallAtBothEnds(Fabric fabric) {
    for (int round = fabric.scale(5, 1); round > 0; round--) {
      Device device = fabric.open();
      var options = ConnectionOptions.defaults().withQueuePair(Streams.options(TINY));
      var streams = Streams.of(fabric.connect(device, options, fabric.server(), options));
      var calls = new ArrayList<Future<?>>();
      for (ByteStream end : streams.both()) {
        calls.add(start(() -> Streams.writeForEver(end.outputStream())));
        calls.add(call(() -> end.inputStream().transferTo(OutputStream.nullOutputStream())));
      }
      long operations = 8L * round;
      until("bytes flow", () -> streams.client().queuePair().counters().operations() > operations);

      device.close();

      calls.forEach(call -> assertThat(thrown(call)).isInstanceOf(SocketException.class));
      streams.server().abort();
      until("the buffers are free", () -> fabric.server().status().registeredBytes() == 0);
    }
  }

  @ConformanceTest
  void anAbortIsAReset(Fabric fabric) throws IOException {
    var streams = Streams.open(fabric);
    streams.client().outputStream().write(new byte[] {1, 2});
    assertThat(streams.server().inputStream().read()).isEqualTo(1);

    streams.client().abort();

    await(streams.server().queuePair().closed());
    assertThat(streams.server().inputStream().read()).isEqualTo(2);
    assertThatThrownBy(() -> streams.server().inputStream().read())
        .isInstanceOf(SocketException.class)
        .hasMessageStartingWith("Connection reset")
        .hasCauseInstanceOf(RdmaException.class);
    assertThatThrownBy(() -> streams.server().outputStream().write(1))
        .hasMessageStartingWith("Connection reset");
    streams.server().close();
  }

  @ConformanceTest
  void whatHasLeftArrivesBeforeTheReset(Fabric fabric) throws IOException {
    for (int round = fabric.scale(40, 2); round > 0; round--) {
      var streams = Streams.open(fabric);
      streams.server().outputStream().write(1);
      assertThat(streams.client().inputStream().read()).isEqualTo(1);

      streams.client().outputStream().write(2);
      streams.client().abort();

      assertThat(streams.server().inputStream().read()).isEqualTo(2);
      assertThatThrownBy(() -> streams.server().inputStream().read())
          .hasMessageStartingWith("Connection reset");
      streams.server().close();
    }
  }

  /** The native handshake compares the two ends. Over rdma_cm only their greetings can. */
  @ConformanceTest
  void aStreamAndAMessageChannelRefuseEachOther(Fabric fabric) {
    var plain =
        ConnectionOptions.defaults()
            .withProtocol(
                fabric.isSoftware() || fabric.isCard() ? Protocol.AUTO : Protocol.RDMA_CM);
    var stream = plain.withByteStream();
    var channel = plain.withMessageChannel();
    if (plain.protocol() == Protocol.AUTO && fabric.saysGoodbye()) {
      var acceptor = fabric.bind(fabric.server(), stream);
      var connecting = Connector.to(fabric.client(), acceptor.localAddress(), channel).connect();
      assertThat(failure(connecting, Kind.REJECTED))
          .hasMessageContaining("only the acceptor has a byte stream");
      return;
    }

    var toStream = fabric.connect(fabric.client(), channel, fabric.server(), stream);
    assertThat(failure(toStream.client().channel().recv(), Kind.PROTOCOL))
        .hasMessageContaining("the peer has a byte stream");
    assertThatThrownBy(() -> toStream.server().stream().inputStream().read())
        .hasMessageContaining("the peer has a message channel");

    var toChannel = fabric.connect(fabric.client(), stream, fabric.server(), channel);
    assertThat(failure(toChannel.server().channel().recv(), Kind.PROTOCOL))
        .hasMessageContaining("the peer has a byte stream");
    assertThatThrownBy(() -> toChannel.client().stream().inputStream().read())
        .hasMessageContaining("withByteStream");
  }
}
