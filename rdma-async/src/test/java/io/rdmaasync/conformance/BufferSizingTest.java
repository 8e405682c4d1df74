package io.rdmaasync.conformance;

import static io.rdmaasync.conformance.Await.await;
import static io.rdmaasync.conformance.Await.until;
import static io.rdmaasync.conformance.Bytes.assertSame;
import static io.rdmaasync.conformance.Bytes.pattern;
import static org.assertj.core.api.Assertions.assertThat;

import io.rdmaasync.ChannelOptions;
import io.rdmaasync.Device;
import io.rdmaasync.QueuePair;
import io.rdmaasync.StreamOptions;
import java.io.IOException;
import java.io.InputStream;
import java.util.List;
import org.junit.jupiter.api.Test;

/** Streams and channels borrow large buffers while they move bulk data, and only then. */
class BufferSizingTest {
  /** The slab with the own buffers of a device's first connections. */
  private static final long FIRST_SLAB_BYTES = 16 * (26 << 10);

  private static long registered(Device device) {
    return device.status().registeredBytes();
  }

  @ConformanceTest
  void everySmallWriteBecomesReadableThoughNobodyReads(Fabric fabric) throws IOException {
    var streams = Streams.open(fabric);
    byte[] bytes = pattern(1, fabric.scale(3000, 100));
    for (byte one : bytes) {
      streams.client().outputStream().write(one);
    }
    QueuePair reader = streams.server().queuePair();
    until("all have arrived", () -> reader.counters().unreadBytes() == bytes.length);

    streams.client().abort();

    InputStream in = streams.server().inputStream();
    assertThat(in.available()).isEqualTo(bytes.length);
    assertSame(in.readNBytes(bytes.length), bytes);
  }

  @ConformanceTest
  void buffersGrowForBulkDataAndAreFreedOnceItHasPassed(Fabric fabric) throws IOException {
    var streams = Streams.open(fabric);
    var channels = Channels.open(fabric, ChannelOptions.defaults());
    assertThat(registered(fabric.server())).isLessThanOrEqualTo(FIRST_SLAB_BYTES);
    byte[] message = pattern(2, 256 << 10);

    streams.growReceives();
    QueuePair reader = channels.server().queuePair();
    until(
        "a message takes a few frames",
        () -> {
          long before = reader.counters().operations();
          await(channels.client().send(message));
          assertSame(Channels.next(channels.server()), message);
          return reader.counters().operations() - before < 8;
        });

    assertThat(registered(fabric.server())).isGreaterThan(1 << 20);
    for (Device device : List.of(fabric.client(), fabric.server())) {
      until("the borrowed slabs are free", () -> registered(device) <= FIRST_SLAB_BYTES);
    }
    streams.client().outputStream().write(message);
    assertSame(streams.server().inputStream().readNBytes(message.length), message);
  }

  @Test
  void connectionsThatComeAndGoRegisterNothing() throws IOException {
    try (var fabric = Fabric.named("in-process")) {
      var _ = Streams.open(fabric);
      long before = registered(fabric.server());
      for (int i = 0; i < 60; i++) {
        var streams = Streams.open(fabric);
        streams.client().outputStream().write(i);
        assertThat(streams.server().inputStream().read()).isEqualTo(i);
        assertThat(registered(fabric.server())).isEqualTo(before);
        streams.client().close();
        streams.server().close();
      }
    }
  }

  @Test
  void aReaderThatHasStoppedHoldsOnlyItsWindow() throws IOException {
    try (var fabric = Fabric.named("in-process")) {
      var stalled = Streams.open(fabric);
      stalled.growReceives();
      var _ = Streams.start(() -> Streams.writeForEver(stalled.client().outputStream()));
      QueuePair writer = stalled.client().queuePair();
      until("the writer has stalled", () -> writer.counters().stalledFor().toMillis() > 200);

      var defaults = StreamOptions.defaults();
      assertThat(stalled.server().inputStream().available())
          .isBetween(256 << 10, defaults.receiveBufferBytes());
      assertThat(writer.counters().waitingBytes()).isLessThanOrEqualTo(defaults.sendBufferBytes());
      assertThat(registered(fabric.server())).isLessThan(10 << 20);
      Streams.open(fabric).growReceives();
    }
  }

  @Test
  void theOptionsBoundWhatIsBorrowed() throws IOException {
    try (var fabric = Fabric.named("in-process")) {
      var streams = Streams.open(fabric, Streams.TINY);
      var channels = Channels.open(fabric, ChannelOptions.defaults().withBufferBytes(64 << 10));
      byte[] bytes = pattern(3, 100_000);
      for (int i = 0; i < 100; i++) {
        streams.client().outputStream().write(bytes);
        assertSame(streams.server().inputStream().readNBytes(bytes.length), bytes);
        await(channels.client().send(bytes));
        assertSame(Channels.next(channels.server()), bytes);
      }
      assertThat(registered(fabric.server())).isLessThan(FIRST_SLAB_BYTES + (400 << 10));
    }
  }
}
