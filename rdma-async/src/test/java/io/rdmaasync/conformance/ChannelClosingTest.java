package io.rdmaasync.conformance;

import static io.rdmaasync.conformance.Await.PATIENCE;
import static io.rdmaasync.conformance.Await.await;
import static io.rdmaasync.conformance.Await.awaitAll;
import static io.rdmaasync.conformance.Await.failure;
import static io.rdmaasync.conformance.Await.inBackground;
import static io.rdmaasync.conformance.Await.inParallel;
import static io.rdmaasync.conformance.Await.staysPending;
import static io.rdmaasync.conformance.Await.thrown;
import static io.rdmaasync.conformance.Await.until;
import static io.rdmaasync.conformance.Bytes.assertSame;
import static io.rdmaasync.conformance.Bytes.pattern;
import static io.rdmaasync.conformance.Channels.TINY;
import static io.rdmaasync.conformance.Channels.next;
import static io.rdmaasync.conformance.Channels.options;
import static org.assertj.core.api.Assertions.assertThat;

import io.rdmaasync.ConnectionOptions;
import io.rdmaasync.Device;
import io.rdmaasync.DeviceInfo;
import io.rdmaasync.MessageChannel;
import io.rdmaasync.RdmaException;
import io.rdmaasync.RdmaException.Kind;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.stream.IntStream;
import java.util.stream.Stream;

class ChannelClosingTest {
  @ConformanceTest
  void closeDeliversWhatWasSentAndThenTheEnd(Fabric fabric) {
    var channels = Channels.open(fabric, TINY);
    var sends =
        IntStream.range(0, 50).mapToObj(i -> channels.client().send(pattern(i, 1000))).toList();
    var closing =
        inBackground(
            () -> {
              Thread.currentThread().interrupt();
              channels.client().close();
              assertThat(Thread.interrupted()).isTrue();
            });

    staysPending(closing);
    for (int i = 0; i < 50; i++) {
      assertSame(next(channels.server()), pattern(i, 1000));
    }
    assertThat(await(channels.server().recv())).isEmpty();
    await(closing);
    awaitAll(sends);
    failure(channels.server().send(new byte[1]), Kind.PEER_CLOSED);
    failure(channels.client().recv(), Kind.CLOSED);
  }

  @ConformanceTest
  void closingTheDeviceFirstDeliversTheSendsOfAnOpenChannel(Fabric fabric) {
    var channels = Channels.open(fabric, TINY);
    IntStream.range(0, 50).forEach(i -> channels.client().send(pattern(i, 1000)));
    var closing = inBackground(fabric.client()::close);

    staysPending(closing);
    // On iWARP a finished send has only left, so there the last few are not certain.
    int certain = fabric.supports(DeviceInfo.Feature.COMPLETION_MEANS_DELIVERY) ? 50 : 30;
    IntStream.range(0, certain).forEach(i -> assertSame(next(channels.server()), pattern(i, 1000)));
    channels.server().abort();
    await(closing);
  }

  @ConformanceTest
  void closeSaysSoIfAnEarlierBreakLostMessages(Fabric fabric) {
    var channels = Channels.open(fabric, TINY);
    IntStream.range(0, 50).forEach(i -> channels.client().send(pattern(i, 1000)));
    channels.server().abort();
    await(channels.client().queuePair().closed());

    assertThat(thrown(inBackground(channels.client()::close)))
        .hasMessageContaining("may not have arrived");
    channels.client().close();
  }

  @ConformanceTest
  void closeNeedsNoActionOfThePeersUserAndLeavesWhatArrivedReadable(Fabric fabric) {
    var pair = fabric.connect(options(TINY));
    var channels = Channels.of(pair);
    await(channels.server().send(pattern(1, 10)));
    until("it has arrived", () -> pair.client().counters().unreadMessages() == 1);
    channels.client().send(pattern(2, 10));

    channels.client().close();

    assertSame(next(channels.client()), pattern(1, 10));
    assertSame(next(channels.server()), pattern(2, 10));
    assertThat(await(channels.server().recv())).isEmpty();
  }

  @ConformanceTest
  void twoEndsThatCloseWithFullWindowsDoNotWaitForEachOther(Fabric fabric) {
    var channels = Channels.open(fabric, TINY.withCloseTimeout(Duration.ofDays(1)));
    var sends = new ArrayList<CompletableFuture<?>>();
    for (MessageChannel end : channels.both()) {
      IntStream.range(0, 10).forEach(_ -> sends.add(end.send(new byte[5000])));
    }
    awaitAll(channels.both().stream().map(end -> inBackground(end::close)).toList());
    until("every send has finished", () -> sends.stream().allMatch(CompletableFuture::isDone));
  }

  @ConformanceTest
  void closeGivesUpOnAPeerThatStopsReadingAndBothEndsAreTold(Fabric fabric) {
    var channels =
        Channels.open(fabric, TINY.withCloseTimeout(Duration.ofMillis(fabric.scale(300, 2000))));
    await(channels.client().send(new byte[20_000]));
    var stuck = channels.client().send(new byte[1]);

    assertThat(failure(inBackground(channels.client()::close), Kind.TIMEOUT))
        .hasMessageContaining("may not have arrived")
        .hasMessageContaining("stopped reading");

    failure(stuck, Kind.TIMEOUT);
    assertThat(next(channels.server())).hasSize(20_000);
    failure(channels.server().recv(), Kind.PEER_LOST);
  }

  @ConformanceTest
  void closeOutlastsAReaderThatReturnsNoWindowForSeveralTimeOuts(Fabric fabric)
      throws InterruptedException {
    int patience = fabric.scale(600, 2000);
    var channels = Channels.open(fabric, TINY.withCloseTimeout(Duration.ofMillis(patience)));
    IntStream.range(0, 600).forEach(_ -> channels.client().send(new byte[1]));
    var closing = inBackground(channels.client()::close);

    for (int i = 0; i < 600; i++) {
      assertThat(next(channels.server())).hasSize(1);
      Thread.sleep(i < 25 ? patience / 10 : 0);
    }

    assertThat(await(channels.server().recv())).isEmpty();
    await(closing);
  }

  @ConformanceTest
  void aCloseInAStageOnThePollerReturnsAtOnceAndStillDelivers(Fabric fabric) {
    var channels = Channels.open(fabric, TINY);
    IntStream.range(0, 10).forEach(i -> channels.client().send(pattern(i, 5000)));

    await(
        Pollers.onPoller(
            fabric.connect(),
            () -> {
              channels.client().close();
              return true;
            }));

    IntStream.range(0, 10).forEach(i -> assertSame(next(channels.server()), pattern(i, 5000)));
    assertThat(await(channels.server().recv())).isEmpty();
  }

  @ConformanceTest
  void afterAShutdownThePeerRepliesFromOtherThreadsUntilItCloses(Fabric fabric) {
    var channels = Channels.open(fabric);
    IntStream.range(0, 10).forEach(i -> channels.client().send(pattern(i, 100)));
    var shutdown = channels.client().shutdown(PATIENCE);
    var requests = Stream.generate(() -> next(channels.server())).limit(10).toList();
    assertThat(await(channels.server().recv())).isEmpty();

    inParallel(10, i -> await(channels.server().send(requests.get(i))));
    assertThat(shutdown).isNotDone();
    channels.server().close();

    await(shutdown);
    assertThat(Stream.generate(() -> next(channels.client())).limit(10))
        .containsExactlyInAnyOrderElementsOf(requests);
    assertThat(await(channels.client().recv())).isEmpty();
  }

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
    }

    await(shutdown);
    awaitAll(sends);
    assertThat(await(channels.client().recv())).isEmpty();
    if (fabric.saysGoodbye()) {
      assertThat(await(pair.client().closed()).kind()).isIn(Kind.CLOSED, Kind.PEER_CLOSED);
      assertThat(await(pair.server().closed()).kind()).isIn(Kind.CLOSED, Kind.PEER_CLOSED);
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
    var shutdown = channels.server().shutdown(PATIENCE);
    assertThat(awaitAll(readers)).allMatch(Optional::isEmpty);
    staysPending(shutdown);
    channels.client().close();
    await(shutdown);
  }

  @ConformanceTest
  void aShutdownThatThePeerIgnoresTimesOutAndSaysSo(Fabric fabric) {
    var channels = Channels.open(fabric);
    assertThat(failure(channels.client().shutdown(Duration.ofMillis(50)), Kind.TIMEOUT))
        .hasMessageContaining("neither closed nor shut down");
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

    channels.client().abort();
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

    channels.server().abort();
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
