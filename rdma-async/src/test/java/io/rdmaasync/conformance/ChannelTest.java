package io.rdmaasync.conformance;

import static io.rdmaasync.Access.REMOTE_WRITE;
import static io.rdmaasync.conformance.Await.PATIENCE;
import static io.rdmaasync.conformance.Await.await;
import static io.rdmaasync.conformance.Await.awaitAll;
import static io.rdmaasync.conformance.Await.failure;
import static io.rdmaasync.conformance.Await.inParallel;
import static io.rdmaasync.conformance.Await.jitter;
import static io.rdmaasync.conformance.Await.staysPending;
import static io.rdmaasync.conformance.Bytes.assertHolds;
import static io.rdmaasync.conformance.Bytes.assertSame;
import static io.rdmaasync.conformance.Bytes.pattern;
import static io.rdmaasync.conformance.Bytes.regionOf;
import static io.rdmaasync.conformance.Channels.TINY;
import static io.rdmaasync.conformance.Channels.next;
import static io.rdmaasync.conformance.Channels.options;
import static io.rdmaasync.conformance.Refusals.refuses;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;

import io.rdmaasync.ChannelOptions;
import io.rdmaasync.ConnectionOptions;
import io.rdmaasync.Device;
import io.rdmaasync.DeviceInfo.Feature;
import io.rdmaasync.Endpoint;
import io.rdmaasync.Gid;
import io.rdmaasync.LocalMemory;
import io.rdmaasync.MessageChannel;
import io.rdmaasync.PollerOptions;
import io.rdmaasync.QueuePair;
import io.rdmaasync.QueuePairOptions;
import io.rdmaasync.RdmaException.Kind;
import io.rdmaasync.RemoteMemory;
import io.rdmaasync.conformance.Fabric.Pair;
import java.lang.foreign.Arena;
import java.lang.foreign.ValueLayout;
import java.nio.ByteBuffer;
import java.util.List;
import java.util.SplittableRandom;
import java.util.concurrent.Executor;
import java.util.concurrent.atomic.AtomicIntegerArray;
import java.util.function.BiFunction;
import java.util.function.Function;
import java.util.stream.IntStream;
import java.util.stream.Stream;

class ChannelTest {
  @ConformanceTest
  void messagesOfEverySizeAroundAFrameArriveWholeAndInOrder(Fabric fabric) {
    var channels = Channels.open(fabric, TINY);
    int[] sizes =
        IntStream.concat(IntStream.range(0, 10), IntStream.range(490, 520))
            .flatMap(size -> IntStream.of(size, size + 504))
            .toArray();
    for (int size : sizes) {
      await(channels.client().send(pattern(size, size)));
      assertSame(next(channels.server()), pattern(size, size));
    }
    var sends = IntStream.of(sizes).mapToObj(n -> channels.server().send(pattern(n, n))).toList();
    for (int size : sizes) {
      assertSame(next(channels.client()), pattern(size, size));
    }
    awaitAll(sends);
  }

  @ConformanceTest
  void aMessageOfTheLargestSizeArrives(Fabric fabric) {
    int limit = fabric.scale(20 << 20, 2 << 20) + 3;
    var options = ChannelOptions.defaults().withMaxMessageBytes(limit).withBufferBytes(1 << 20);
    var channels = Channels.open(fabric, options);
    byte[] message = pattern(1, limit);
    var sends = List.of(channels.client().send(message), channels.client().send(new byte[1]));
    assertSame(next(channels.server()), message);
    assertThat(next(channels.server())).hasSize(1);
    awaitAll(sends);
  }

  @ConformanceTest
  void buffersAndSegmentsOfEveryKindAreSent(Fabric fabric) {
    var channels = Channels.open(fabric, TINY);
    byte[] bytes = pattern(1, 10_000);
    for (var buffer : List.of(ByteBuffer.allocate(10_010), ByteBuffer.allocateDirect(10_010))) {
      buffer.put(5, bytes).position(5).limit(10_005);
      await(channels.client().send(buffer.asReadOnlyBuffer()));
      await(channels.client().send(buffer));
      assertThat(buffer.remaining()).isEqualTo(10_000);
      assertSame(next(channels.server()), bytes);
      assertSame(next(channels.server()), bytes);
    }
    try (var arena = Arena.ofConfined()) {
      await(channels.client().send(arena.allocateFrom(ValueLayout.JAVA_BYTE, bytes)));
    }
    assertSame(next(channels.server()), bytes);
  }

  @ConformanceTest
  void theAcceptingSideMaySendFirstEvenBeforeItIsConnected(Fabric fabric) {
    var options = ConnectionOptions.defaults().withMessageChannel();
    var eager = options.withBeforeConnect(qp -> qp.channel().send(pattern(1, 10)));
    var channels = Channels.of(fabric.connect(fabric.client(), options, fabric.server(), eager));
    await(channels.server().send(pattern(2, 10)));
    assertSame(next(channels.client()), pattern(1, 10));
    assertSame(next(channels.client()), pattern(2, 10));
  }

  @ConformanceTest
  void bothSidesSendALargeMessageBeforeEitherReads(Fabric fabric) {
    var channels = Channels.open(fabric, TINY);
    byte[] message = pattern(1, 100_000);
    awaitAll(channels.both().stream().map(channel -> channel.send(message)).toList());
    channels.both().forEach(channel -> assertSame(next(channel), message));
  }

  @ConformanceTest
  void endsWithDifferentDepthsAndBuffersStreamBothWays(Fabric fabric) {
    var roomy = options(ChannelOptions.defaults().withBufferBytes(2 << 20));
    var cramped = options(TINY).withReceiveDepth(1).withSendDepth(1);
    var odd = options(TINY.withBufferBytes(10_001)).withReceiveDepth(5).withSendDepth(2);
    streamBothWays(fabric, fabric.connect(roomy, cramped));
    streamBothWays(fabric, fabric.connect(cramped, cramped));
    streamBothWays(fabric, fabric.connect(odd, roomy));
  }

  @ConformanceTest
  void completionsMayComeOnSeveralPollersAndInAnyOrder(Fabric fabric) {
    Executor shuffling =
        task ->
            Thread.startVirtualThread(
                () -> {
                  jitter();
                  task.run();
                });
    var poller = PollerOptions.defaults().withCompletionExecutor(shuffling);
    Function<Device, QueuePairOptions> split =
        device ->
            options(TINY)
                .withSendCompletionQueue(device.createPoller(poller).createCompletionQueue(256))
                .withReceiveCompletionQueue(device.createPoller(poller).createCompletionQueue(256));
    streamBothWays(
        fabric, fabric.connect(split.apply(fabric.client()), split.apply(fabric.server())));
  }

  private static void streamBothWays(Fabric fabric, Pair pair) {
    int count = fabric.scale(1000, 60);
    var channels = Channels.of(pair);
    inParallel(
        4,
        worker -> {
          MessageChannel channel = channels.both().get(worker % 2);
          var sizes = new SplittableRandom(1);
          for (int i = 0; i < count; i++) {
            byte[] message = pattern(i, sizes.nextInt(i % 10 == 0 ? 20_000 : 100));
            if (worker >= 2) {
              assertSame(next(channel), message);
            } else if (i % 7 == 0) {
              await(channel.send(message));
            } else {
              channel.send(message);
            }
          }
          if (worker < 2) {
            await(channel.shutdown(PATIENCE));
          }
        });
    channels.both().forEach(channel -> assertThat(await(channel.recv())).isEmpty());
  }

  @ConformanceTest
  void manyThreadsSendAndReceiveWholeMessagesEachInItsOrder(Fabric fabric) {
    var channels = Channels.open(fabric, TINY);
    int threads = 8;
    int each = fabric.scale(300, 20);
    var seen = new AtomicIntegerArray(threads * each);
    BiFunction<Integer, Integer, byte[]> message =
        (sender, n) ->
            ByteBuffer.wrap(pattern(n, 8 + 200 * sender)).putInt(sender).putInt(n).array();
    inParallel(
        2 * threads,
        worker -> {
          int[] least = new int[threads];
          for (int i = 0; i < each; i++) {
            if (worker < threads) {
              channels.client().send(message.apply(worker, i));
              continue;
            }
            var got = ByteBuffer.wrap(next(channels.server()));
            int sender = got.getInt();
            int n = got.getInt();
            assertSame(got.array(), message.apply(sender, n));
            assertThat(n).isGreaterThanOrEqualTo(least[sender]);
            least[sender] = n + 1;
            assertThat(seen.getAndIncrement(sender * each + n)).isZero();
          }
        });
  }

  @ConformanceTest
  void aSlowReaderHoldsTheSenderAtTheWindow(Fabric fabric) {
    var channels = Channels.open(fabric, TINY);
    // With its overhead each costs 1 KiB, so 16 fill the window.
    var sends =
        IntStream.range(0, 50).mapToObj(i -> channels.client().send(pattern(i, 992))).toList();
    awaitAll(sends.subList(0, 16));
    staysPending(sends.get(16));

    await(channels.server().send(pattern(1, 5000)));
    assertSame(next(channels.client()), pattern(1, 5000));

    for (int i = 0; i < 50; i++) {
      assertSame(next(channels.server()), pattern(i, 992));
    }
    awaitAll(sends);
  }

  @ConformanceTest
  void anIdleChannelFallsSilent(Fabric fabric) {
    var pair = fabric.connect(options(TINY).withReceiveDepth(4));
    var channels = Channels.of(pair);
    await(channels.client().send(new byte[10_000]));
    next(channels.server());
    var idle = channels.server().recv();
    // Reading the message leaves at most a few updates to pass, and none may answer another for
    // ever.
    long before = pair.client().counters().operations();
    for (int i = 0; i < 5; i++) {
      staysPending(idle);
    }
    assertThat(pair.client().counters().operations() - before).isLessThan(8);
  }

  @ConformanceTest
  void aMessageAboveEitherLimitFailsAloneAndByName(Fabric fabric) {
    var channels =
        Channels.of(
            fabric.connect(
                options(TINY.withMaxMessageBytes(2000)), options(TINY.withMaxMessageBytes(1000))));
    MessageChannel client = channels.client();
    assertThat(client.maxMessageBytes()).isEqualTo(2000);
    assertThatIllegalArgumentException()
        .isThrownBy(() -> client.send(new byte[2001]))
        .withMessageContainingAll("maxMessageBytes", "2000");

    var tooLarge = client.send(new byte[1001]);
    await(client.send(pattern(1, 1000)));

    assertThat(failure(tooLarge, Kind.TOO_LARGE))
        .hasMessageContainingAll("maxMessageBytes", "1000", "1001");
    assertSame(next(channels.server()), pattern(1, 1000));
  }

  @ConformanceTest
  void pastTheBacklogLimitASendFailsAlone(Fabric fabric) {
    var channels = Channels.of(fabric.connect(options(TINY).withSendDepth(1).withBacklogLimit(1)));
    await(channels.client().send(new byte[20_000]));
    var waiting = List.of(channels.client().send(new byte[1]), channels.client().send(new byte[2]));
    failure(channels.client().send(new byte[3]), Kind.OVERLOADED);
    assertThat(next(channels.server())).hasSize(20_000);
    awaitAll(waiting);
    await(channels.client().send(new byte[4]));
    assertThat(Stream.generate(() -> next(channels.server()).length).limit(3))
        .containsExactly(1, 2, 4);
  }

  @ConformanceTest
  void oneSidedOperationsWorkBesideTheChannelAndSendsAreRefused(Fabric fabric) {
    var pair = fabric.connect(options(TINY));
    var channels = Channels.of(pair);
    var target = fabric.server().allocate(5000, REMOTE_WRITE);
    await(channels.server().send(target.remote().toBytes()));
    var remote = RemoteMemory.fromBytes(next(channels.client()));
    QueuePair qp = channels.client().queuePair();
    assertThat(qp).isSameAs(pair.client());

    qp.write(regionOf(fabric.client(), pattern(1, 5000)), remote);
    channels.client().send(new byte[0]);
    next(channels.server());

    assertHolds(target, pattern(1, 5000));
    failure(qp.send(LocalMemory.empty()), Kind.UNSUPPORTED);
    failure(qp.recv(LocalMemory.empty()), Kind.UNSUPPORTED);
    failure(qp.writeWithImmediate(LocalMemory.empty(), remote, 1), Kind.UNSUPPORTED);
    failure(qp.batch().send(LocalMemory.empty()).submit(), Kind.UNSUPPORTED);
  }

  @ConformanceTest
  void oneSidedOperationsThatOverloadTheQueuePairCostTheChannelNothing(Fabric fabric) {
    var pair = fabric.connect(options(TINY).withSendDepth(1).withBacklogLimit(0), options(TINY));
    var channels = Channels.of(pair);
    var target = fabric.server().allocate(8, REMOTE_WRITE).remote();
    byte[] message = pattern(1, fabric.scale(500_000, 20_000));
    var receive = channels.server().recv();
    channels.client().send(message);
    while (!receive.isDone()) {
      await(pair.client().write(LocalMemory.empty(), target).exceptionally(_ -> null));
      jitter();
    }
    assertSame(await(receive).orElseThrow(), message);
  }

  @ConformanceTest
  void aPairThatIsConnectedByHandCarriesAChannel(Fabric fabric) {
    var client = fabric.client().createQueuePair(options(TINY));
    var nobody = Endpoint.of(0, Gid.of(fabric.address()), 1, 1);
    if (refuses(fabric, Feature.ENDPOINT_CONNECT, () -> client.connect(nobody))) {
      return;
    }
    var server = fabric.server().createQueuePair(options(TINY));
    Endpoint toClient = client.endpoint();
    await(client.connect(server.endpoint()));
    staysPending(client.closed());
    await(server.connect(toClient));

    await(server.channel().send(pattern(1, 5000)));
    var shutdown = server.channel().shutdown(PATIENCE);

    assertSame(next(client.channel()), pattern(1, 5000));
    assertThat(await(client.channel().recv())).isEmpty();
    client.channel().close();
    await(shutdown);
  }
}
