package io.rdmaasync.conformance;

import static io.rdmaasync.conformance.Await.await;
import static io.rdmaasync.conformance.Await.thrown;
import static io.rdmaasync.conformance.Await.until;
import static io.rdmaasync.conformance.Bytes.assertSame;
import static io.rdmaasync.conformance.Bytes.pattern;
import static io.rdmaasync.conformance.Streams.TINY;
import static io.rdmaasync.conformance.Streams.call;
import static io.rdmaasync.conformance.Streams.start;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.rdmaasync.ByteStream;
import io.rdmaasync.ConnectionOptions;
import java.io.IOException;
import java.net.SocketException;
import java.time.Duration;
import java.util.concurrent.FutureTask;

/** What was written arrives, whatever else ends, and a stream that lost bytes ends in a reset. */
class StreamDeliveryTest {
  /** More than the window of {@link Streams#TINY} takes, and less than that and its send buffer. */
  private static final byte[] HELD_BACK = pattern(1, 100_000);

  private static final byte[] LONG = pattern(2, 400_000);

  private static void assertReset(ByteStream stream) {
    assertThatThrownBy(stream.inputStream()::readAllBytes)
        .hasMessageStartingWith("Connection reset");
  }

  @ConformanceTest
  void aDevicesCloseDeliversForAStreamThatIsStillOpen(Fabric fabric) throws IOException {
    var streams = Streams.open(fabric, TINY);
    streams.client().outputStream().write(HELD_BACK);

    var closing = start(fabric.client()::close);

    Await.staysPending(closing);
    assertSame(streams.server().inputStream().readNBytes(HELD_BACK.length), HELD_BACK);
    assertReset(streams.server());
    await(closing);
  }

  @ConformanceTest
  void aDevicesCloseDeliversAHalfClose(Fabric fabric) throws IOException {
    var streams = Streams.open(fabric, TINY);
    streams.client().outputStream().write(HELD_BACK);
    streams.client().shutdownOutput();

    var closing = start(fabric.client()::close);

    Await.staysPending(closing);
    assertSame(streams.server().inputStream().readAllBytes(), HELD_BACK);
    await(closing);
  }

  @ConformanceTest
  void aDevicesCloseWaitsForACloseThatAnInterruptBegan(Fabric fabric) throws IOException {
    var streams = Streams.open(fabric, TINY);
    streams.client().outputStream().write(HELD_BACK);

    var closing =
        start(
            () -> {
              Thread.currentThread().interrupt();
              assertThatThrownBy(streams.client().inputStream()::read)
                  .isInstanceOf(SocketException.class);
              fabric.client().close();
            });

    Await.staysPending(closing);
    assertSame(streams.server().inputStream().readAllBytes(), HELD_BACK);
    await(closing);
  }

  @ConformanceTest
  void aDevicesCloseWaitsForAMessageChannelsClose(Fabric fabric) {
    var options = ConnectionOptions.defaults().withMessageChannel();
    var pair = fabric.connect(fabric.client(), options, fabric.server(), options);
    int count = 40;
    for (int i = 0; i < count; i++) {
      var _ = pair.client().channel().send(HELD_BACK);
    }
    var closing = new FutureTask<>(pair.client().channel()::close, true);
    Thread closer = Thread.startVirtualThread(closing);
    until("the close waits", () -> closer.getState() == Thread.State.WAITING);

    var closingDevice = start(fabric.client()::close);

    Await.staysPending(closingDevice);
    for (int i = 0; i < count; i++) {
      assertSame(await(pair.server().channel().recv()).orElseThrow(), HELD_BACK);
    }
    await(closing);
    await(closingDevice);
  }

  @ConformanceTest
  void aDeviceWithBothEndsDoesNotWaitForItself(Fabric fabric) throws IOException {
    var patient = Streams.options(TINY.withCloseTimeout(Duration.ofDays(1)));
    var options = ConnectionOptions.defaults().withQueuePair(patient);
    var streams = Streams.of(fabric.connect(fabric.client(), options, fabric.client(), options));
    streams.client().outputStream().write(HELD_BACK);

    await(start(fabric.client()::close));

    assertThatThrownBy(streams.server().inputStream()::readAllBytes)
        .isInstanceOf(SocketException.class);
  }

  @ConformanceTest
  void anInterruptedThreadWritesWhatASocketWouldTake(Fabric fabric) throws IOException {
    var streams = Streams.open(fabric);

    var writing =
        call(
            () -> {
              Thread.currentThread().interrupt();
              streams.client().outputStream().write(LONG);
              streams.client().shutdownOutput();
              return Thread.interrupted();
            });

    assertThat(await(writing)).isTrue();
    assertSame(streams.server().inputStream().readAllBytes(), LONG);
  }

  @ConformanceTest
  void aPlatformThreadsReadOutlastsAnInterrupt(Fabric fabric) throws IOException {
    var streams = Streams.open(fabric);
    var reading =
        new FutureTask<>(() -> streams.server().inputStream().read() == 7 && Thread.interrupted());

    Thread.ofPlatform().daemon().start(reading).interrupt();

    Await.staysPending(reading);
    streams.client().outputStream().write(7);
    assertThat(await(reading)).isTrue();
  }

  @ConformanceTest
  void aCloseInTheMiddleOfAWriteIsAReset(Fabric fabric) {
    var streams = Streams.open(fabric, TINY);
    var writing = start(() -> streams.client().outputStream().write(LONG));
    until("it waits", () -> streams.client().queuePair().counters().waitingSends() == 1);

    var closing = start(streams.client()::close);

    assertThat(thrown(writing)).isInstanceOf(SocketException.class);
    assertReset(streams.server());
    await(closing);
  }
}
