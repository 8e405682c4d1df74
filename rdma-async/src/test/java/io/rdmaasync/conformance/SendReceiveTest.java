package io.rdmaasync.conformance;

import static io.rdmaasync.Access.REMOTE_READ;
import static io.rdmaasync.conformance.Await.await;
import static io.rdmaasync.conformance.Await.awaitAll;
import static io.rdmaasync.conformance.Await.failure;
import static io.rdmaasync.conformance.Await.inParallel;
import static io.rdmaasync.conformance.Await.staysPending;
import static io.rdmaasync.conformance.Bytes.assertHolds;
import static io.rdmaasync.conformance.Bytes.fill;
import static io.rdmaasync.conformance.Bytes.pattern;
import static io.rdmaasync.conformance.Bytes.regionOf;
import static io.rdmaasync.conformance.Refusals.refuses;
import static org.assertj.core.api.Assertions.assertThat;

import io.rdmaasync.ConnectionOptions;
import io.rdmaasync.DeviceInfo.Feature;
import io.rdmaasync.LocalMemory;
import io.rdmaasync.MemorySlice;
import io.rdmaasync.QueuePair;
import io.rdmaasync.QueuePairOptions;
import io.rdmaasync.RdmaException.Kind;
import io.rdmaasync.Received;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicReference;

class SendReceiveTest {
  @ConformanceTest
  void messagesOfEverySizeArriveWholeInBothDirections(Fabric fabric) {
    var pair = fabric.connect();
    int inline = pair.client().connection().inlineBytes();
    int mtu = pair.client().connection().mtu();
    int large = fabric.scale(3 << 20, 300_000) + 1;
    for (int size : new int[] {1, inline + 1, 63, 64, mtu - 1, mtu, mtu + 1, 65_537, large}) {
      transfer(pair.client(), pair.server(), size);
      transfer(pair.server(), pair.client(), size);
    }
  }

  private static void transfer(QueuePair from, QueuePair to, int size) {
    byte[] message = pattern(size, size);
    try (var source = regionOf(from.domain(), message);
        var target = to.domain().allocate(size + 16)) {
      var receive = to.recv(target);
      await(from.send(source));
      Received received = await(receive);
      assertThat(received.length()).isEqualTo(size);
      assertThat(received.immediate()).isEmpty();
      assertThat(received.isWrite()).isFalse();
      assertHolds(target, Arrays.copyOf(message, size + 16));
    }
  }

  @ConformanceTest
  void zeroLengthMessagesArrive(Fabric fabric) {
    var pair = fabric.connect();
    var target = regionOf(fabric.server(), pattern(1, 8));
    var receives =
        List.of(
            pair.server().recv(LocalMemory.empty()),
            pair.server().recv(target),
            pair.server().recv(target.slice(8, 0)));
    await(pair.client().send(LocalMemory.empty()));
    await(pair.client().send(fabric.client().allocate(8).slice(4, 0)));
    await(pair.client().send(LocalMemory.empty()));
    assertThat(awaitAll(receives)).extracting(Received::length).containsExactly(0L, 0L, 0L);
    assertHolds(target, pattern(1, 8));
  }

  @ConformanceTest
  void immediateDataArrivesWithItsMessage(Fabric fabric) {
    var pair = fabric.connect();
    var source = regionOf(fabric.client(), pattern(1, 100));
    if (refuses(fabric, Feature.IMMEDIATE_DATA, () -> pair.client().sendWithImmediate(source, 1))) {
      return;
    }
    var target = fabric.server().allocate(100);
    for (int immediate : new int[] {0, 0x01020304, 0xdeadbeef}) {
      for (LocalMemory message : List.of(source, LocalMemory.empty())) {
        var receive = pair.server().recv(target);
        await(pair.client().sendWithImmediate(message, immediate));
        assertThat(await(receive).immediate()).hasValue(immediate);
        assertThat(await(receive).length()).isEqualTo(message.length());
        assertThat(await(receive).isWrite()).isFalse();
      }
    }
    assertHolds(target, pattern(1, 100));
  }

  @ConformanceTest
  void aGatheredMessageScattersOverOtherBoundaries(Fabric fabric) {
    var pair = fabric.connect();
    if (Refusals.lacksGathering(fabric, pair.client())) {
      return;
    }
    // The small one goes inline, and the large one crosses packets.
    for (int unit : new int[] {4, 3000}) {
      byte[] message = pattern(unit, 6 * unit);
      var first = regionOf(fabric.client(), Arrays.copyOf(message, unit));
      var rest = fabric.client().allocate(5L * unit);
      var second =
          fill(rest.slice(3L * unit, 2L * unit), Arrays.copyOfRange(message, unit, 3 * unit));
      var third = fill(rest.slice(0, 3L * unit), Arrays.copyOfRange(message, 3 * unit, 6 * unit));
      var head = fabric.server().allocate(4 * unit + 1);
      var tail = fabric.server().allocate(2L * unit);

      var receive = pair.server().recv(LocalMemory.of(head, head.slice(0, 0), tail));
      await(pair.client().send(LocalMemory.of(first, second, rest.slice(1, 0), third)));

      assertThat(await(receive).length()).isEqualTo(message.length);
      assertHolds(head, Arrays.copyOf(message, 4 * unit + 1));
      assertHolds(tail, Arrays.copyOfRange(message, 4 * unit + 1, 6 * unit + 1));
    }
  }

  @ConformanceTest
  void aMessageAboveTheInlineLimitIsSentAllTheSame(Fabric fabric) {
    for (int asked : new int[] {0, 32, 4096}) {
      var pair = fabric.connect(QueuePairOptions.defaults().withInlineBytes(asked));
      int limit = pair.client().connection().inlineBytes();
      transfer(pair.client(), pair.server(), Math.max(1, limit));
      transfer(pair.client(), pair.server(), limit + 1);
    }
  }

  @ConformanceTest
  void messagesFillReceivesInTheOrderOfTheCalls(Fabric fabric) {
    int count = fabric.scale(2000, 200);
    var pair =
        fabric.connect(
            QueuePairOptions.defaults().withSendDepth(4),
            QueuePairOptions.defaults().withReceiveDepth(50));
    var source = regionOf(fabric.client(), pattern(1, 8 * count));
    var target = fabric.server().allocate(8L * count);
    var futures = new ArrayList<CompletableFuture<?>>();
    for (int i = 0; i < count; i++) {
      futures.add(pair.server().recv(target.slice(8L * i, 8)));
    }
    for (int i = 0; i < count; i++) {
      futures.add(pair.client().send(source.slice(8L * i, 8)));
    }
    awaitAll(futures);
    assertHolds(target, pattern(1, 8 * count));
  }

  @ConformanceTest
  void aReceivePostedBeforeConnectingTakesTheFirstMessage(Fabric fabric) {
    var target = fabric.server().allocate(8);
    var receive = new AtomicReference<CompletableFuture<Received>>();
    var pair =
        fabric.connect(
            fabric.client(),
            ConnectionOptions.defaults()
                .withQueuePair(QueuePairOptions.defaults().withRnrRetryCount(0)),
            fabric.server(),
            ConnectionOptions.defaults().withBeforeConnect(qp -> receive.set(qp.recv(target))));
    await(pair.client().send(regionOf(fabric.client(), pattern(1, 8))));
    await(receive.get());
    assertHolds(target, pattern(1, 8));
  }

  @ConformanceTest
  void aSendWaitsForALateReceive(Fabric fabric) {
    var pair = fabric.connect();
    var send = pair.client().send(regionOf(fabric.client(), pattern(1, 12)));
    staysPending(send);
    var target = fabric.server().allocate(12);
    await(pair.server().recv(target));
    await(send);
    assertHolds(target, pattern(1, 12));
  }

  @ConformanceTest
  void aSendThatIsNeverReceivedStallsOut(Fabric fabric) {
    var pair = fabric.connect(QueuePairOptions.defaults().withStallTimeout(Duration.ofMillis(200)));
    var send = pair.client().send(LocalMemory.empty());
    assertThat(failure(send, Kind.TIMEOUT)).hasMessageContaining("receive");
    assertThat(await(pair.client().closed()).kind()).isEqualTo(Kind.TIMEOUT);
  }

  @ConformanceTest
  void anIdleQueuePairDoesNotStallOut(Fabric fabric) {
    var pair =
        fabric.connect(
            QueuePairOptions.defaults(),
            QueuePairOptions.defaults().withStallTimeout(Duration.ofMillis(20)));
    var receive = pair.server().recv(LocalMemory.empty());
    staysPending(receive);
    await(pair.client().send(LocalMemory.empty()));
    await(receive);
  }

  @ConformanceTest
  void aSendWithoutRetriesFailsWhenThereIsNoReceive(Fabric fabric) {
    var pair = fabric.connect(QueuePairOptions.defaults().withRnrRetryCount(0));
    var send = pair.client().send(LocalMemory.empty());
    assertThat(failure(send, Kind.NO_RECEIVE).status()).hasValue(13);
  }

  @ConformanceTest
  void ourOwnWorkCompletesWhileThePeersSendWaitsForOurReceive(Fabric fabric) {
    var pair = fabric.connect();
    int size = fabric.scale(8 << 20, 64 << 10);
    var stuck = pair.client().send(regionOf(fabric.client(), pattern(1, size)));
    staysPending(stuck);
    var theirs = regionOf(fabric.client(), pattern(2, 5000), REMOTE_READ);
    var ours = Bytes.readTarget(fabric.server(), 5000);
    var inbox = fabric.client().allocate(5000);
    var receive = pair.client().recv(inbox);

    await(pair.server().read(ours, theirs.remote()));
    await(pair.server().send(ours));
    await(receive);

    assertHolds(inbox, pattern(2, 5000));
    assertThat(stuck).isNotDone();
    var target = fabric.server().allocate(size);
    await(pair.server().recv(target));
    await(stuck);
    assertHolds(target, pattern(1, size));
  }

  @ConformanceTest
  void workersOnBothSidesSendAtOnce(Fabric fabric) {
    var pair = fabric.connect();
    int workers = 4;
    int each = fabric.scale(50, 10);
    int size = fabric.scale(100_000, 8 << 10);
    var ends = List.of(pair.client(), pair.server());
    var receives = new ArrayList<CompletableFuture<MemorySlice>>();
    for (QueuePair end : ends) {
      var inbox = fabric.own(end.domain().allocate((long) workers * each * size));
      for (long at = 0; at < inbox.length(); at += size) {
        var target = inbox.slice(at, size);
        receives.add(end.recv(target).thenApply(_ -> target));
      }
    }
    pair.flush();
    inParallel(
        2 * workers,
        worker -> {
          QueuePair end = ends.get(worker % 2);
          var source = regionOf(end.domain(), pattern(7, size));
          for (int i = 0; i < each; i++) {
            await(end.send(source));
          }
        });
    byte[] expected = pattern(7, size);
    awaitAll(receives).forEach(target -> assertHolds(target, expected));
  }
}
