package io.rdmaasync.conformance;

import static io.rdmaasync.conformance.Await.PATIENCE;
import static io.rdmaasync.conformance.Await.await;
import static io.rdmaasync.conformance.Await.awaitAll;
import static io.rdmaasync.conformance.Await.failure;
import static io.rdmaasync.conformance.Await.inBackground;
import static io.rdmaasync.conformance.Await.thrown;
import static io.rdmaasync.conformance.Bytes.assertSame;
import static io.rdmaasync.conformance.Bytes.pattern;
import static io.rdmaasync.conformance.Channels.TINY;
import static io.rdmaasync.conformance.Channels.next;
import static io.rdmaasync.conformance.Channels.options;
import static org.assertj.core.api.Assertions.assertThat;

import io.rdmaasync.ConnectionOptions;
import io.rdmaasync.Device;
import io.rdmaasync.MessageChannel;
import io.rdmaasync.RdmaException;
import io.rdmaasync.RdmaException.Kind;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.stream.IntStream;

class ChannelClosingTest {
  @ConformanceTest
  void shutdownDeliversWhatWasSentAndThenTheEnd(Fabric fabric) {
    var pair = fabric.connect(options(TINY));
    var channels = Channels.of(pair);
    var sends =
        IntStream.range(0, 50).mapToObj(i -> channels.client().send(pattern(i, 1000))).toList();
    var shutdown = pair.client().shutdown(PATIENCE);
    failure(channels.client().send(new byte[1]), Kind.CLOSED);

    // Closing right after the end of the stream must not spoil the peer's shutdown.
    try (MessageChannel server = channels.server()) {
      for (int i = 0; i < 50; i++) {
        assertSame(next(server), pattern(i, 1000));
      }
      assertThat(await(server.recv())).isEmpty();
      assertThat(await(server.recv())).isEmpty();
      failure(server.send(new byte[1]), Kind.PEER_CLOSED);
    }

    await(shutdown);
    awaitAll(sends);
    assertThat(await(channels.client().recv())).isEmpty();
    if (fabric.saysGoodbye()) {
      assertThat(await(pair.client().closed()).kind()).isEqualTo(Kind.CLOSED);
      assertThat(await(pair.server().closed()).kind()).isEqualTo(Kind.PEER_CLOSED);
    }
    await(channels.server().shutdown(PATIENCE));
  }

  @ConformanceTest
  void anEchoClientSendsShutsDownAndReadsEveryReply(Fabric fabric) {
    var channels = Channels.open(fabric, TINY);
    for (int i = 0; i < 50; i++) {
      channels.client().send(pattern(i, 1000));
    }
    var shutdown = channels.client().shutdown(PATIENCE);
    var echo =
        inBackground(
            () -> {
              try (MessageChannel server = channels.server()) {
                for (var got = await(server.recv()); got.isPresent(); got = await(server.recv())) {
                  server.send(got.get());
                }
              }
            });

    for (int i = 0; i < 50; i++) {
      assertSame(next(channels.client()), pattern(i, 1000));
    }
    assertThat(await(channels.client().recv())).isEmpty();
    awaitAll(List.of(shutdown, echo));
  }

  @ConformanceTest
  void whenBothShutDownTheirMessagesStayReadable(Fabric fabric) {
    var channels = Channels.open(fabric);
    channels.both().forEach(channel -> channel.send(pattern(1, 50_000)));
    awaitAll(channels.both().stream().map(channel -> channel.shutdown(PATIENCE)).toList());
    for (MessageChannel channel : channels.both()) {
      assertThat(channel.queuePair().closed()).isDone();
      assertSame(next(channel), pattern(1, 50_000));
      assertThat(await(channel.recv())).isEmpty();
    }
  }

  @ConformanceTest
  void aWaitingReaderLearnsOfAShutdownWithoutMessages(Fabric fabric) {
    var channels = Channels.open(fabric);
    var readers = List.of(channels.client().recv(), channels.client().recv());
    await(channels.server().shutdown(PATIENCE));
    assertThat(awaitAll(readers)).allMatch(Optional::isEmpty);
  }

  @ConformanceTest
  void aShutdownThatThePeerIgnoresTimesOutAndSaysSo(Fabric fabric) {
    var channels = Channels.open(fabric);
    assertThat(failure(channels.client().shutdown(Duration.ofMillis(50)), Kind.TIMEOUT))
        .hasMessageContaining("end of the stream");
    assertThat(await(channels.client().queuePair().closed()).kind()).isEqualTo(Kind.TIMEOUT);
  }

  @ConformanceTest
  void afterAnAbortArrivedMessagesAreReadAndThenTheError(Fabric fabric) {
    var pair = fabric.connect(options(TINY));
    var channels = Channels.of(pair);
    await(channels.client().send(pattern(1, 10)));
    await(channels.client().send(pattern(2, 20_000)));
    pair.flush();
    var stuck = channels.client().send(new byte[1]);
    var reader = channels.client().recv();

    channels.client().close();

    failure(stuck, Kind.CLOSED);
    failure(reader, Kind.CLOSED);
    failure(channels.client().shutdown(PATIENCE), Kind.CLOSED);
    await(pair.server().closed());
    assertSame(next(channels.server()), pattern(1, 10));
    assertSame(next(channels.server()), pattern(2, 20_000));
    failure(channels.server().recv(), Kind.PEER_LOST);
    failure(channels.server().send(new byte[1]), Kind.PEER_LOST);
  }

  @ConformanceTest
  void closingADeviceUnderTrafficFinishesEveryFuture(Fabric fabric) {
    for (int round = fabric.scale(10, 2); round > 0; round--) {
      Device device = fabric.open();
      var options = ConnectionOptions.defaults().withQueuePair(options(TINY));
      var channels = Channels.of(fabric.connect(device, options, fabric.server(), options));
      var futures = new ArrayList<CompletableFuture<?>>();
      byte[] message = new byte[3000];
      for (int i = 0; i < 200; i++) {
        for (MessageChannel channel : channels.both()) {
          futures.add(channel.send(message));
          futures.add(channel.recv());
        }
      }
      await(futures.get(4 * round + 1));

      device.close();

      for (var future : futures) {
        if (await(future.handle((_, thrown) -> thrown != null))) {
          assertThat(thrown(future)).isInstanceOf(RdmaException.class);
        }
      }
    }
  }

  @ConformanceTest
  void theStageOfAFailedSendMayWaitForTheChannelsEnd(Fabric fabric) {
    var channels = Channels.open(fabric, TINY);
    await(channels.client().send(new byte[20_000]));
    var reader =
        channels
            .client()
            .send(new byte[1])
            .handle((_, _) -> channels.client().recv().handle((_, error) -> error).join());

    channels.server().close();

    assertThat(await(reader)).isNotNull();
  }

  @ConformanceTest
  void givingUpTheLastSendLetsAShutdownFinish(Fabric fabric) throws InterruptedException {
    var channels = Channels.open(fabric, TINY);
    await(channels.client().send(new byte[20_000]));
    var waiting = channels.client().send(new byte[1]);
    var shutdowns = channels.both().stream().map(channel -> channel.shutdown(PATIENCE)).toList();
    Thread.sleep(100);

    assertThat(waiting.cancel(false)).isTrue();

    awaitAll(shutdowns);
    assertThat(next(channels.server())).hasSize(20_000);
  }
}
