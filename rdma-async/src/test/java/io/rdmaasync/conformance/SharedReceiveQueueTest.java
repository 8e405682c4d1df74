package io.rdmaasync.conformance;

import static io.rdmaasync.conformance.Await.await;
import static io.rdmaasync.conformance.Await.failure;
import static io.rdmaasync.conformance.Await.inParallel;
import static io.rdmaasync.conformance.Await.staysPending;
import static io.rdmaasync.conformance.Bytes.assertHolds;
import static io.rdmaasync.conformance.Bytes.bytesOf;
import static io.rdmaasync.conformance.Bytes.pattern;
import static io.rdmaasync.conformance.Bytes.regionOf;
import static io.rdmaasync.conformance.Bytes.setWord;
import static io.rdmaasync.conformance.Bytes.word;
import static io.rdmaasync.conformance.Refusals.lacksSharedQueues;
import static org.assertj.core.api.Assertions.assertThat;

import io.rdmaasync.LocalMemory;
import io.rdmaasync.QueuePairOptions;
import io.rdmaasync.RdmaException.Kind;
import io.rdmaasync.SharedReceiveQueue;
import io.rdmaasync.conformance.Fabric.Pair;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.stream.IntStream;
import java.util.stream.Stream;

class SharedReceiveQueueTest {
  @ConformanceTest
  void messagesOfManyConnectionsLandInOneQueueAndNameTheirOwn(Fabric fabric) {
    if (lacksSharedQueues(fabric)) {
      return;
    }
    var shared = fabric.server().createSharedReceiveQueue(64);
    var pairs = Stream.generate(() -> connect(fabric, shared)).limit(3).toList();
    int each = 20;
    var inbox = fabric.server().allocate(16 * 3L * each);
    var receives = new ArrayList<CompletableFuture<SharedReceiveQueue.Message>>();
    for (int i = 0; i < 3 * each; i++) {
      receives.add(shared.recv(inbox.slice(16L * i, 16)));
    }

    inParallel(
        3,
        sender -> {
          var message = fabric.client().allocate(16);
          setWord(message, 0, sender);
          for (int i = 0; i < each; i++) {
            setWord(message, 1, i);
            await(pairs.get(sender).client().send(message));
          }
        });

    int[] next = new int[3];
    for (int i = 0; i < receives.size(); i++) {
      var message = await(receives.get(i));
      int sender = (int) word(inbox, 2L * i);
      assertThat(message.queuePair()).isSameAs(pairs.get(sender).server());
      assertThat(message.length()).isEqualTo(16);
      assertThat(word(inbox, 2 * i + 1)).isEqualTo(next[sender]++);
    }
    assertThat(next).containsOnly(each);
  }

  @ConformanceTest
  void aSharedReceiveScatters(Fabric fabric) {
    if (lacksSharedQueues(fabric)) {
      return;
    }
    var shared = fabric.server().createSharedReceiveQueue(4, 2);
    var inbox = fabric.server().allocate(10);
    var receive = shared.recv(LocalMemory.of(inbox.slice(7, 3), inbox.slice(0, 7)));
    var source = regionOf(fabric.client(), pattern(1, 10));
    await(connect(fabric, shared).client().send(source));
    await(receive);
    assertHolds(inbox.slice(7, 3), bytesOf(source.slice(0, 3)));
    assertHolds(inbox.slice(0, 7), bytesOf(source.slice(3, 7)));
  }

  @ConformanceTest
  void receivesBeyondTheDepthWaitTheirTurn(Fabric fabric) {
    if (lacksSharedQueues(fabric)) {
      return;
    }
    var shared = fabric.server().createSharedReceiveQueue(2);
    var pair = connect(fabric, shared);
    var source = regionOf(fabric.client(), pattern(1, 10));
    var inbox = fabric.server().allocate(10);
    var receives = IntStream.range(0, 10).mapToObj(i -> shared.recv(inbox.slice(i, 1))).toList();
    for (int i = 0; i < 10; i++) {
      await(pair.client().send(source.slice(i, 1)));
      await(receives.get(i));
    }
    assertHolds(inbox, pattern(1, 10));
  }

  @ConformanceTest
  void aSendWaitsForALateSharedReceive(Fabric fabric) {
    if (lacksSharedQueues(fabric)) {
      return;
    }
    var shared = fabric.server().createSharedReceiveQueue(2);
    var pair = connect(fabric, shared);
    var send = pair.client().send(LocalMemory.empty());
    staysPending(send);
    assertThat(await(shared.recv(LocalMemory.empty())).queuePair()).isSameAs(pair.server());
    await(send);
  }

  @ConformanceTest
  void receivesOutliveAQueuePair(Fabric fabric) {
    if (lacksSharedQueues(fabric)) {
      return;
    }
    var shared = fabric.server().createSharedReceiveQueue(4);
    var gone = connect(fabric, shared);
    var staying = connect(fabric, shared);
    var receive = shared.recv(LocalMemory.empty());
    gone.close();
    await(gone.server().closed());
    await(staying.client().send(LocalMemory.empty()));
    assertThat(await(receive).queuePair()).isSameAs(staying.server());
  }

  @ConformanceTest
  void aReceiveTooSmallBreaksOnlyItsConnection(Fabric fabric) {
    if (lacksSharedQueues(fabric)) {
      return;
    }
    var shared = fabric.server().createSharedReceiveQueue(4);
    var bad = connect(fabric, shared);
    var good = connect(fabric, shared);
    var inbox = fabric.server().allocate(16);
    var small = shared.recv(inbox.slice(0, 4));
    var next = shared.recv(inbox.slice(8, 8));
    var source = fabric.client().allocate(8);

    bad.client().send(source);
    failure(small, Kind.RECEIVE_TOO_SMALL);
    await(bad.server().closed());

    await(good.client().send(source));
    assertThat(await(next).queuePair()).isSameAs(good.server());
  }

  @ConformanceTest
  void theQueuePairsOwnRecvIsRefused(Fabric fabric) {
    if (lacksSharedQueues(fabric)) {
      return;
    }
    var pair = connect(fabric, fabric.server().createSharedReceiveQueue(4));
    assertThat(failure(pair.server().recv(LocalMemory.empty()), Kind.UNSUPPORTED))
        .hasMessageContaining("shared");
  }

  @ConformanceTest
  void closingTheQueueFailsItsReceivesAndClosesItsQueuePairs(Fabric fabric) {
    if (lacksSharedQueues(fabric)) {
      return;
    }
    var shared = fabric.server().createSharedReceiveQueue(1);
    var pair = connect(fabric, shared);
    var inbox = fabric.server().allocate(8);
    var receives = List.of(shared.recv(inbox), shared.recv(inbox));
    shared.close();
    receives.forEach(receive -> failure(receive, Kind.CLOSED));
    failure(shared.recv(inbox), Kind.CLOSED);
    assertThat(await(pair.server().closed()).kind()).isEqualTo(Kind.CLOSED);
    await(inbox.idle());
  }

  private static Pair connect(Fabric fabric, SharedReceiveQueue shared) {
    var options = QueuePairOptions.defaults();
    return fabric.connect(options, options.withSharedReceiveQueue(shared));
  }
}
