package io.rdmaasync.netty;

import static io.netty.channel.ChannelOption.SO_LINGER;
import static io.rdmaasync.conformance.Await.await;
import static io.rdmaasync.netty.RdmaChannelOption.CONNECTION_OPTIONS;
import static io.rdmaasync.netty.RdmaChannelOption.TCP_FALLBACK;
import static io.rdmaasync.netty.RdmaChannelOption.TCP_FALLBACK_WAIT_MILLIS;
import static org.assertj.core.api.Assertions.assertThat;

import io.netty.buffer.Unpooled;
import io.netty.channel.Channel;
import io.rdmaasync.ConnectionOptions;
import io.rdmaasync.DeviceStatus;
import io.rdmaasync.QueuePair;
import io.rdmaasync.QueuePairOptions;
import io.rdmaasync.conformance.Await;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Set;
import jdk.jfr.Recording;
import jdk.jfr.consumer.RecordedEvent;
import jdk.jfr.consumer.RecordingFile;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** What a device's status and a flight recording show of channels and their loops. */
class MonitoringTest extends Rig {
  private static final List<String> WAITS =
      List.of("jdk.ThreadPark", "jdk.JavaMonitorWait", "jdk.ThreadSleep");

  @TempDir Path folder;

  private Peer connectAsOrders(Channel listener) {
    var labelled =
        ConnectionOptions.defaults().withQueuePair(QueuePairOptions.defaults().withLabel("orders"));
    return connect(loops.client().option(CONNECTION_OPTIONS, labelled), listener);
  }

  private List<RecordedEvent> eventsOf(Recording recording) throws IOException {
    Path file = folder.resolve("events.jfr");
    recording.dump(file);
    return RecordingFile.readAllEvents(file);
  }

  @Test
  void aChannelHasItsQueuePairsNameAndCounters() {
    Peer server = connectAsOrders(bind(idle(loops.server())));
    QueuePair queuePair = client.channel().queuePair().orElseThrow();

    var written = client.channel().writeAndFlush(Unpooled.wrappedBuffer(new byte[2 << 20]));

    assertThat(client.channel().toString()).contains("\"orders\"").endsWith(" over " + queuePair);
    assertThat(loops.fabric.client().status().connections())
        .map(DeviceStatus.Connection::name)
        .contains(queuePair.toString());
    Await.until("Netty's backlog counts", () -> queuePair.counters().waitingBytes() > 1 << 20);
    server.channel().config().setAutoRead(true);
    await(written);
    Await.until("nothing waits", () -> queuePair.counters().waitingBytes() == 0);

    server.channel().config().setSoLinger(0);
    server.channel().close();
    assertThat(await(client.failure)).hasMessageContainingAll("Connection reset", "\"orders\"");
  }

  @Test
  void aRecordingShowsAChannelOpenAndClose() throws IOException {
    try (var recording = new Recording()) {
      recording.enable("io.rdmaasync.ConnectionOpened");
      recording.enable("io.rdmaasync.ConnectionClosed");
      recording.start();
      connectAsOrders(bind(loops.server()));
      client.channel().config().setSoLinger(120);
      await(client.channel().close());
      loops.fabric.client().close();

      assertThat(eventsOf(recording))
          .filteredOn(event -> event.toString().contains("orders"))
          .map(event -> event.getEventType().getName())
          .contains("io.rdmaasync.ConnectionOpened", "io.rdmaasync.ConnectionClosed");
    }
  }

  @Test
  void noLoopWaitsInAChannelsWholeLife() throws IOException {
    Set<Long> ids =
        Set.of(
            await(loops.clientGroup.submit(() -> Thread.currentThread().threadId())),
            await(loops.serverGroup.submit(() -> Thread.currentThread().threadId())));
    try (var recording = new Recording()) {
      WAITS.forEach(name -> recording.enable(name).withThreshold(Duration.ZERO).withStackTrace());
      recording.start();
      Channel listener =
          bind(loops.server().option(TCP_FALLBACK, true).option(TCP_FALLBACK_WAIT_MILLIS, 25_000));
      Peer server = connect(loops.client().option(SO_LINGER, 120), listener);
      await(client.channel().writeAndFlush(Unpooled.wrappedBuffer(new byte[2 << 20])));
      await(client.channel().shutdownOutput());
      await(client.channel().close());
      await(server.inactive);
      var plain = new Peer();
      await(
          loops
              .clientWithoutDevice()
              .option(TCP_FALLBACK, true)
              .handler(plain)
              .connect(listener.localAddress()));
      plain.say("plain");
      nextAccepted().expect("plain");
      await(plain.channel().close());
      await(listener.close());
      await(loops.clientGroup.submit(MonitoringTest::waitOnPurpose));

      assertThat(eventsOf(recording))
          .filteredOn(event -> WAITS.contains(event.getEventType().getName()))
          .filteredOn(event -> ids.contains(event.getThread().getJavaThreadId()))
          .map(
              event ->
                  event.getStackTrace().getFrames().stream()
                      .map(frame -> frame.getMethod().getName())
                      .toList())
          // A lock that another thread holds for a moment is no wait for an event.
          .filteredOn(methods -> !methods.contains("lock") && !methods.contains("hold"))
          .singleElement()
          .satisfies(methods -> assertThat(methods).contains("waitOnPurpose"));
    }
  }

  /** Shows that the recording would hold a wait. */
  private static Boolean waitOnPurpose() throws InterruptedException {
    Thread.sleep(1);
    return true;
  }
}
