package io.rdmaasync.conformance;

import static io.rdmaasync.Access.REMOTE_ATOMIC;
import static io.rdmaasync.Access.REMOTE_READ;
import static io.rdmaasync.Access.REMOTE_WRITE;
import static io.rdmaasync.conformance.Await.await;
import static io.rdmaasync.conformance.Await.awaitAll;
import static io.rdmaasync.conformance.Await.failure;
import static io.rdmaasync.conformance.Await.until;
import static io.rdmaasync.conformance.Bytes.assertHolds;
import static io.rdmaasync.conformance.Bytes.bytesOf;
import static io.rdmaasync.conformance.Bytes.pattern;
import static io.rdmaasync.conformance.Bytes.readTarget;
import static io.rdmaasync.conformance.Bytes.regionOf;
import static io.rdmaasync.conformance.Bytes.setWord;
import static io.rdmaasync.conformance.Bytes.word;
import static io.rdmaasync.conformance.Refusals.refuses;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;

import io.rdmaasync.Batch;
import io.rdmaasync.DeviceInfo.Feature;
import io.rdmaasync.LocalMemory;
import io.rdmaasync.QueuePairOptions;
import io.rdmaasync.RdmaException;
import io.rdmaasync.RdmaException.Kind;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.stream.Stream;

class BatchTest {
  @ConformanceTest
  void aBatchRunsItsOperationsInOrder(Fabric fabric) {
    var pair = fabric.connect();
    var source = regionOf(fabric.client(), pattern(1, 5000));
    var back = readTarget(fabric.client(), 5000);
    var remote = fabric.server().allocate(5000, REMOTE_READ, REMOTE_WRITE).remote();
    var inbox = fabric.server().allocate(10);
    var receive = pair.server().recv(inbox);

    Batch batch =
        pair.client().batch().write(source, remote).send(source.slice(0, 10)).read(back, remote);
    await(batch.submit());

    assertThat(batch.size()).isEqualTo(3);
    assertHolds(back, pattern(1, 5000));
    await(receive);
    assertHolds(inbox, bytesOf(source.slice(0, 10)));
  }

  @ConformanceTest
  void aBatchCarriesImmediates(Fabric fabric) {
    var pair = fabric.connect();
    var source = fabric.client().allocate(8);
    var target = fabric.server().allocate(8, REMOTE_WRITE);
    Batch batch =
        pair.client()
            .batch()
            .sendWithImmediate(source, 1)
            .writeWithImmediate(source, target.remote(), 2);
    if (refuses(fabric, Feature.IMMEDIATE_DATA, batch::submit)) {
      return;
    }
    var first = pair.server().recv(target);
    var second = pair.server().recv(LocalMemory.empty());
    await(batch.submit());
    assertThat(await(first).immediate()).hasValue(1);
    assertThat(await(second).immediate()).hasValue(2);
    assertThat(await(second).isWrite()).isTrue();
  }

  @ConformanceTest
  void aBatchStoresTheOldValuesOfItsAtomics(Fabric fabric) {
    var old = fabric.client().allocate(16);
    var counter = fabric.server().allocate(8, REMOTE_ATOMIC);
    setWord(counter, 0, 40);
    Batch batch =
        fabric
            .connect()
            .client()
            .batch()
            .fetchAndAdd(old.slice(0, 8), counter.remote(), 2)
            .compareAndSwap(old.slice(8, 8), counter.remote(), 42, 7);
    if (refuses(fabric, Feature.ATOMICS, batch::submit)) {
      return;
    }
    await(batch.submit());
    assertThat(List.of(word(old, 0), word(old, 1), word(counter, 0))).containsExactly(40L, 42L, 7L);
  }

  @ConformanceTest
  void fullBatchesAreSubmittedAgainAndAgainThroughTheBacklog(Fabric fabric) {
    var pair = fabric.connect(QueuePairOptions.defaults().withSendDepth(8));
    var source = regionOf(fabric.client(), pattern(1, 64));
    var target = fabric.server().allocate(64, REMOTE_WRITE);
    Batch batch = pair.client().batch();
    for (int at = 0; at < 64; at += 8) {
      batch.write(source.slice(at, 8), target.slice(at, 8).remote());
    }
    long before = pair.client().counters().operations();
    var futures = new ArrayList<CompletableFuture<Void>>();
    for (int i = 0; i < 50; i++) {
      futures.add(batch.submit());
      futures.add(pair.client().write(source, target.remote()));
    }
    awaitAll(futures);
    until("all are counted", () -> pair.client().counters().operations() == before + 50 * 9);
    pair.flush();
    assertHolds(target, pattern(1, 64));
  }

  @ConformanceTest
  void operationsAddedAfterASubmitAreNotPartOfIt(Fabric fabric) {
    var pair = fabric.connect(QueuePairOptions.defaults().withSendDepth(2));
    var source = regionOf(fabric.client(), pattern(1, 8));
    var target = fabric.server().allocate(16, REMOTE_WRITE);
    Batch batch = pair.client().batch().write(source, target.remote());
    var submitted = Stream.generate(batch::submit).limit(100).toList();
    batch.write(source, target.slice(8, 8).remote());
    awaitAll(submitted);
    pair.flush();
    assertHolds(target, Arrays.copyOf(pattern(1, 8), 16));
  }

  @ConformanceTest
  void anEmptyBatchSucceeds(Fabric fabric) {
    Batch batch = fabric.connect().client().batch();
    await(batch.submit());
    assertThat(batch.size()).isZero();
  }

  @ConformanceTest
  void aBatchHoldsNoMoreThanTheSendDepth(Fabric fabric) {
    var qp = fabric.connect(QueuePairOptions.defaults().withSendDepth(2)).client();
    Batch batch = qp.batch().send(LocalMemory.empty()).send(LocalMemory.empty());
    assertThatIllegalArgumentException()
        .isThrownBy(() -> batch.send(LocalMemory.empty()))
        .withMessageContaining("2");
  }

  @ConformanceTest
  void aFailureNamesTheOperationAndThoseBeforeItTookEffect(Fabric fabric) {
    for (int bad : new int[] {0, 2, 4}) {
      var pair = fabric.connect();
      var source = regionOf(fabric.client(), pattern(1, 40));
      var target = fabric.server().allocate(40, REMOTE_WRITE);
      var forbidden = fabric.server().allocate(8, REMOTE_READ).remote();
      Batch batch = pair.client().batch();
      for (int i = 0; i < 5; i++) {
        batch.write(
            source.slice(8L * i, 8), i == bad ? forbidden : target.slice(8L * i, 8).remote());
      }
      var submitted = batch.submit();
      if (fabric.supports(Feature.COMPLETION_MEANS_DELIVERY)) {
        RdmaException failure = failure(submitted, Kind.ACCESS);
        assertThat(failure.batchIndex()).hasValue(bad);
        assertThat(failure.operation()).hasValue("write");
      }
      await(pair.server().closed());
      assertHolds(target, Arrays.copyOf(bytesOf(source.slice(0, 8L * bad)), 40));
    }
  }
}
