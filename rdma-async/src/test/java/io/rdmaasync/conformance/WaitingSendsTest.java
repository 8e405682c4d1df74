package io.rdmaasync.conformance;

import static io.rdmaasync.conformance.Await.PATIENCE;
import static io.rdmaasync.conformance.Await.await;
import static io.rdmaasync.conformance.Await.awaitAll;
import static io.rdmaasync.conformance.Await.failure;
import static io.rdmaasync.conformance.Await.inParallel;
import static io.rdmaasync.conformance.Await.staysPending;
import static io.rdmaasync.conformance.Bytes.assertHolds;
import static io.rdmaasync.conformance.Bytes.pattern;
import static io.rdmaasync.conformance.Bytes.regionOf;
import static org.assertj.core.api.Assertions.assertThat;

import io.rdmaasync.Access;
import io.rdmaasync.Batch;
import io.rdmaasync.ConnectionOptions;
import io.rdmaasync.Connector;
import io.rdmaasync.DeviceInfo.Feature;
import io.rdmaasync.LocalMemory;
import io.rdmaasync.QueuePair;
import io.rdmaasync.QueuePairOptions;
import io.rdmaasync.RdmaException.Kind;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Random;
import java.util.concurrent.CompletableFuture;
import java.util.stream.Stream;

/**
 * Sends that come before their receives. The device retries them, or on iWARP the library waits.
 */
class WaitingSendsTest {
  @ConformanceTest
  void eitherEndMaySendAsSoonAsItHasTheConnection(Fabric fabric) {
    var acceptor = fabric.bind(fabric.server(), ConnectionOptions.defaults());
    var request = regionOf(fabric.client(), pattern(1, 64));
    var greeting = regionOf(fabric.server(), pattern(2, 32));
    for (int i = 0; i < 3; i++) {
      var accepted = acceptor.accept();
      var connected = Connector.to(fabric.client(), acceptor.localAddress()).connect();
      var sends =
          List.of(
              accepted.thenCompose(server -> server.send(greeting)),
              connected.thenCompose(client -> client.send(request)));
      try (var client = await(connected);
          var server = await(accepted)) {
        assertThat(await(server.recv(fabric.server().allocate(64))).length()).isEqualTo(64);
        assertThat(await(client.recv(fabric.client().allocate(64))).length()).isEqualTo(32);
        awaitAll(sends);
      }
    }
  }

  @ConformanceTest
  void aWriteStaysBehindTheSendThatWaits(Fabric fabric) {
    var pair = fabric.connect();
    var target = fabric.server().allocate(16, Access.REMOTE_WRITE);
    var send = pair.client().send(LocalMemory.empty());
    var write = pair.client().write(regionOf(fabric.client(), pattern(1, 16)), target.remote());

    staysPending(write);
    assertHolds(target, new byte[16]);
    assertThat(pair.client().counters().sendsInFlight()).isEqualTo(2);

    await(pair.server().recv(LocalMemory.empty()));
    awaitAll(List.of(send, write));
    pair.flush();
    assertHolds(target, pattern(1, 16));
  }

  @ConformanceTest
  void aBatchGoesOutAsItsReceivesComeOneByOne(Fabric fabric) {
    int count = 10;
    var pair = fabric.connect(QueuePairOptions.defaults().withSendDepth(count).withReceiveDepth(1));
    var source = regionOf(fabric.client(), pattern(1, 8 * count));
    var target = fabric.server().allocate(8L * count);
    Batch batch = pair.client().batch();
    for (int i = 0; i < count; i++) {
      batch.send(source.slice(8L * i, 8));
    }

    var sent = batch.submit();
    for (int i = 0; i < count; i++) {
      assertThat(sent).isNotDone();
      await(pair.server().recv(target.slice(8L * i, 8)));
    }

    await(sent);
    assertHolds(target, pattern(1, 8 * count));
  }

  @ConformanceTest
  void bothDirectionsKeepTheirOrderAndCountOnlyTheUsersWork(Fabric fabric) {
    int count = fabric.scale(2000, 150);
    var pair = fabric.connect(QueuePairOptions.defaults().withSendDepth(7).withReceiveDepth(5));
    var ends = List.of(pair.client(), pair.server());
    var poller = fabric.client().poller();
    inParallel(
        4,
        worker -> {
          QueuePair end = ends.get(worker % 2);
          boolean sends = worker < 2;
          var memory = regionOf(end.domain(), sends ? pattern(1, 8 * count) : new byte[8 * count]);
          var bursts = new Random(worker);
          var futures = new ArrayList<CompletableFuture<?>>();
          for (int i = 0; i < count; i++) {
            var slice = memory.slice(8L * i, 8);
            futures.add(sends ? end.send(slice) : end.recv(slice));
            if (bursts.nextInt(4) == 0) {
              await(futures.getLast());
            }
          }
          awaitAll(futures);
          assertHolds(memory, pattern(1, 8 * count));
        });

    await(pair.client().shutdown(PATIENCE));
    await(pair.server().closed());
    for (QueuePair end : ends) {
      assertThat(end.counters().operations()).isEqualTo(2L * count);
      assertThat(end.counters().bytes()).isEqualTo(16L * count);
    }
    fabric.client().close();
    assertThat(poller.counters().bytes()).isEqualTo(16L * count);
  }

  @ConformanceTest
  void withoutRetriesASendStillFindsAReceiveThatWasJustPosted(Fabric fabric) {
    var pair = fabric.connect(QueuePairOptions.defaults().withRnrRetryCount(0));
    for (int i = 0; i < 50; i++) {
      var receive = pair.server().recv(LocalMemory.empty());
      await(pair.client().send(LocalMemory.empty()));
      await(receive);
    }

    var send = pair.client().send(LocalMemory.empty());
    var behind = pair.client().send(LocalMemory.empty());
    failure(send, Kind.NO_RECEIVE);
    failure(behind, Kind.BROKEN);
  }

  @ConformanceTest
  void aShutdownWaitsForTheSendsOfBothEnds(Fabric fabric) {
    var pair = fabric.connect();
    var request = pair.client().send(regionOf(fabric.client(), pattern(1, 100)));
    var reply = pair.server().send(regionOf(fabric.server(), pattern(2, 50)));

    var shutdown = pair.client().shutdown(PATIENCE);
    staysPending(shutdown);
    assertThat(await(pair.server().recv(fabric.server().allocate(100))).length()).isEqualTo(100);
    staysPending(shutdown);
    assertThat(await(pair.client().recv(fabric.client().allocate(100))).length()).isEqualTo(50);

    awaitAll(List.of(request, reply, shutdown));
    assertThat(await(pair.server().closed()).kind()).isEqualTo(Kind.PEER_CLOSED);
  }

  @ConformanceTest
  void aShutdownSucceedsWhileThePeerIsBusyReplyingToARead(Fabric fabric) {
    var pair = fabric.connect();
    byte[] bytes = pattern(1, 1 << 20);
    var source = regionOf(fabric.server(), bytes, Access.REMOTE_READ);
    var copy = Bytes.readTarget(fabric.client(), bytes.length);

    var read = pair.client().read(copy, source.remote());
    await(pair.client().shutdown(PATIENCE));

    await(read);
    assertHolds(copy, bytes);
  }

  @ConformanceTest
  void aSendThatWaitsFailsWhenThePeerCloses(Fabric fabric) {
    var pair = fabric.connect();
    var send = pair.client().send(LocalMemory.empty());
    staysPending(send);

    pair.server().close();

    failure(send, Kind.PEER_LOST);
  }

  @ConformanceTest
  void oneSharedReceiveServesManyPeersThoughSomeAreIdleOrGone(Fabric fabric) {
    if (Refusals.lacks(
        fabric, Feature.SHARED_RECEIVE_QUEUES, () -> fabric.server().createSharedReceiveQueue(1))) {
      return;
    }
    var shared = fabric.server().createSharedReceiveQueue(2);
    var options = QueuePairOptions.defaults();
    var pairs =
        Stream.generate(() -> fabric.connect(options, options.withSharedReceiveQueue(shared)))
            .limit(4)
            .toList();
    var abandoned = pairs.get(3).client().send(LocalMemory.empty());
    staysPending(abandoned);
    pairs.get(3).close();
    int each = 10;
    var sends = new ArrayList<CompletableFuture<Void>>();
    for (int i = 0; i < 2 * each; i++) {
      sends.add(pairs.get(i % 2).client().send(LocalMemory.empty()));
    }

    var senders = new ArrayList<QueuePair>();
    for (int i = 0; i < 2 * each; i++) {
      senders.add(await(shared.recv(LocalMemory.empty())).queuePair());
    }

    awaitAll(sends);
    assertThat(Collections.frequency(senders, pairs.get(0).server())).isEqualTo(each);
    assertThat(Collections.frequency(senders, pairs.get(1).server())).isEqualTo(each);
  }

  @ConformanceTest
  void withoutRetriesSendsFindAllTheReceivesOfASmallSharedQueue(Fabric fabric) {
    if (Refusals.lacks(
        fabric, Feature.SHARED_RECEIVE_QUEUES, () -> fabric.server().createSharedReceiveQueue(1))) {
      return;
    }
    int count = 8;
    var shared = fabric.server().createSharedReceiveQueue(count);
    var options = QueuePairOptions.defaults().withRnrRetryCount(0);
    var pair = fabric.connect(options, options.withSharedReceiveQueue(shared));
    var message = regionOf(fabric.client(), pattern(1, 256 << 10));
    var inbox = fabric.server().allocate(message.length());
    for (int round = 0; round < 10; round++) {
      var receives = Stream.generate(() -> shared.recv(inbox)).limit(count).toList();
      awaitAll(Stream.generate(() -> pair.client().send(message)).limit(count).toList());
      assertThat(awaitAll(receives)).allMatch(received -> received.length() == message.length());
    }
  }

  @ConformanceTest
  void aReadDepthOfZeroAtOneEndRefusesReadsAtBothAndAShutdownStillDelivers(Fabric fabric) {
    var usual = QueuePairOptions.defaults();
    var none = usual.withReadDepth(0);
    byte[] bytes = pattern(1, 256 << 10);
    for (var pair : List.of(fabric.connect(none, usual), fabric.connect(usual, none))) {
      var inbox = fabric.server().allocate(bytes.length, Access.REMOTE_READ);
      assertThat(pair.client().connection().readDepth()).isZero();
      assertThat(pair.server().connection().readDepth()).isZero();
      failure(pair.client().read(LocalMemory.empty(), inbox.remote()), Kind.UNSUPPORTED);

      var receive = pair.server().recv(inbox);
      var send = pair.client().send(regionOf(fabric.client(), bytes));
      awaitAll(List.of(pair.client().shutdown(PATIENCE), send));
      await(receive);
      assertHolds(inbox, bytes);
    }
  }
}
