package io.rdmaasync.conformance;

import static io.rdmaasync.conformance.Await.PATIENCE;
import static io.rdmaasync.conformance.Await.await;
import static io.rdmaasync.conformance.Await.thrown;
import static io.rdmaasync.conformance.Await.until;
import static io.rdmaasync.conformance.Streams.TINY;
import static io.rdmaasync.conformance.Streams.start;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.rdmaasync.Counters;
import io.rdmaasync.QueuePair;
import java.io.IOException;
import java.net.SocketException;
import java.time.Duration;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;

/** What an operator sees of a stream, and the names in a channel's futures. */
@Timeout(value = 180, threadMode = Timeout.ThreadMode.SEPARATE_THREAD)
class StreamMonitoringTest {
  private final Fabric fabric = Fabric.named("in-process");

  @AfterEach
  void close() {
    fabric.close();
  }

  @Test
  void countersShowWhereEachByteWaitsAndClearWhenItIsRead() throws IOException {
    var streams = Streams.open(fabric, TINY);
    QueuePair writer = streams.client().queuePair();
    QueuePair reader = streams.server().queuePair();
    streams.client().outputStream().write(new byte[100_000]);

    until("bytes arrive", () -> reader.counters().unreadBytes() > 0);
    until("the stall shows", () -> writer.counters().stalledFor().isPositive());
    assertThat(writer.counters().waitingBytes() + reader.counters().unreadBytes())
        .isEqualTo(100_000);
    assertThat(writer.counters().waitingSends()).as("calls that wait").isZero();

    streams.server().inputStream().skipNBytes(100_000);

    until("the stall clears", () -> writer.counters().stalledFor().isZero());
    assertThat(writer.counters()).returns(0L, Counters::waitingBytes);
    assertThat(reader.counters()).returns(0L, Counters::unreadBytes);
  }

  @Test
  void theStallTimeoutFailsAWriterWhosePeerHasStoppedReadingButNoIdleStream() throws IOException {
    var options = Streams.options(TINY);
    var watched = options.withStallTimeout(Duration.ofMillis(200));
    var idle = Streams.of(fabric.connect(watched));
    var reading = Streams.call(idle.server().inputStream()::read);
    var stalled = Streams.of(fabric.connect(watched, options));

    var writing = start(() -> Streams.writeForEver(stalled.client().outputStream()));

    assertThat(thrown(writing))
        .isInstanceOf(SocketException.class)
        .hasMessageStartingWith("Connection timed out")
        .hasMessageContainingAll("stall time-out of 200 ms", "has stopped reading")
        .hasMessageEndingWith(" [" + stalled.client().queuePair() + "]");
    idle.client().outputStream().write(3);
    assertThat(await(reading)).isEqualTo(3);
  }

  @Test
  void aStreamsErrorsAndFuturesHaveItsQueuePairsName() throws IOException {
    var streams = Streams.of(fabric.connect(Streams.options(TINY).withLabel("orders")));
    var stream = streams.client();
    String name = stream.queuePair().toString();
    String suffix = " [" + name + "]";
    assertThat(name).contains("\"orders\"");
    assertThat(stream).hasToString("byte stream of " + name);

    stream.setReadTimeout(Duration.ofMillis(1));
    assertThatThrownBy(stream.inputStream()::read).hasMessageEndingWith(suffix);
    stream.outputStream().write(new byte[100_000]);
    stream.shutdownOutput();
    assertThatThrownBy(() -> stream.outputStream().write(1)).hasMessageEndingWith(suffix);
    assertThat(stream.queuePair().shutdown(PATIENCE))
        .hasToString("close of " + stream + " [pending]");
    assertThatThrownBy(stream.inputStream()::read).hasMessageEndingWith(suffix);
  }

  @Test
  void aChannelsFuturesSayWhatTheyAre() {
    var channel = Channels.open(fabric, Channels.TINY).client();
    await(channel.send(new byte[20_000]));
    String pending = "message channel of " + channel.queuePair() + " [pending]";

    assertThat(channel.send(new byte[5])).hasToString("send of 5 bytes on " + pending);
    assertThat(channel.recv()).hasToString("recv on " + pending);
    assertThat(channel.shutdownOutput()).hasToString("shutdownOutput of " + pending);
    assertThat(channel.shutdown(PATIENCE)).hasToString("shutdown of " + pending);
  }
}
