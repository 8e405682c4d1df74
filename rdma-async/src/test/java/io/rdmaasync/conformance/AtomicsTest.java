package io.rdmaasync.conformance;

import static io.rdmaasync.Access.REMOTE_ATOMIC;
import static io.rdmaasync.conformance.Await.await;
import static io.rdmaasync.conformance.Await.awaitAll;
import static io.rdmaasync.conformance.Await.inParallel;
import static io.rdmaasync.conformance.Bytes.setWord;
import static io.rdmaasync.conformance.Bytes.word;
import static io.rdmaasync.conformance.Refusals.refuses;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;

import io.rdmaasync.ConnectionOptions;
import io.rdmaasync.DeviceInfo.Feature;
import io.rdmaasync.QueuePairOptions;
import java.util.List;
import java.util.concurrent.atomic.AtomicIntegerArray;
import java.util.stream.LongStream;
import java.util.stream.Stream;

class AtomicsTest {
  @ConformanceTest
  void fetchAndAddYieldsTheOldValue(Fabric fabric) {
    var qp = fabric.connect().client();
    var words = fabric.server().allocate(24, REMOTE_ATOMIC);
    var middle = words.remote().slice(8, 16);
    if (refuses(fabric, Feature.ATOMICS, () -> qp.fetchAndAdd(middle, 1))) {
      return;
    }
    setWord(words, 1, 0x0102030405060708L);
    assertThat(await(qp.fetchAndAdd(middle, 0xff))).isEqualTo(0x0102030405060708L);
    assertThat(await(qp.fetchAndAdd(middle, -0x0102030405060808L))).isEqualTo(0x0102030405060807L);
    assertThat(await(qp.fetchAndAdd(middle, 0))).isEqualTo(-1);
    assertThat(List.of(word(words, 0), word(words, 1), word(words, 2)))
        .containsExactly(0L, -1L, 0L);
  }

  @ConformanceTest
  void compareAndSwapReplacesOnlyWhatWasExpected(Fabric fabric) {
    var qp = fabric.connect().client();
    var lock = fabric.server().allocate(8, REMOTE_ATOMIC);
    if (refuses(fabric, Feature.ATOMICS, () -> qp.compareAndSwap(lock.remote(), 0, 1))) {
      return;
    }
    assertThat(await(qp.compareAndSwap(lock.remote(), 0, Long.MIN_VALUE + 5))).isZero();
    assertThat(await(qp.compareAndSwap(lock.remote(), 5, 6))).isEqualTo(Long.MIN_VALUE + 5);
    assertThat(word(lock, 0)).isEqualTo(Long.MIN_VALUE + 5);
  }

  @ConformanceTest
  void aMisalignedOrShortWordIsRefusedBeforePosting(Fabric fabric) {
    var pair = fabric.connect();
    var qp = pair.client();
    var remote = fabric.server().allocate(16, REMOTE_ATOMIC).remote();
    var odd = remote.slice(4, 8);
    var old = fabric.client().allocate(8);
    for (Runnable call :
        List.<Runnable>of(
            () -> qp.fetchAndAdd(odd, 1),
            () -> qp.compareAndSwap(odd, 0, 1),
            () -> qp.batch().fetchAndAdd(old, odd, 1))) {
      assertThatIllegalArgumentException().isThrownBy(call::run).withMessageContaining("align");
    }
    assertThatIllegalArgumentException().isThrownBy(() -> qp.fetchAndAdd(remote.slice(8, 4), 1));
    pair.flush();
  }

  @ConformanceTest
  void pipelinedAtomicsEachKeepTheirOwnResult(Fabric fabric) {
    var qp = fabric.connect(QueuePairOptions.defaults().withSendDepth(8)).client();
    var counter = fabric.server().allocate(8, REMOTE_ATOMIC).remote();
    if (refuses(fabric, Feature.ATOMICS, () -> qp.fetchAndAdd(counter, 1))) {
      return;
    }
    int count = fabric.scale(2000, 200);
    var adds = Stream.generate(() -> qp.fetchAndAdd(counter, 1)).limit(count).toList();
    assertThat(awaitAll(adds)).isEqualTo(LongStream.range(0, count).boxed().toList());
  }

  @ConformanceTest
  void workersOnTwoConnectionsNeverSeeTheSameValue(Fabric fabric) {
    var options = ConnectionOptions.defaults();
    var clients =
        List.of(
            fabric.connect().client(),
            fabric.connect(fabric.open(), options, fabric.server(), options).client());
    var counter = fabric.server().allocate(8, REMOTE_ATOMIC);
    if (refuses(fabric, Feature.ATOMICS, () -> clients.get(0).fetchAndAdd(counter.remote(), 1))) {
      return;
    }
    int workers = 64;
    int each = 1000;
    var seen = new AtomicIntegerArray(workers * each);
    inParallel(
        workers,
        worker -> {
          for (int i = 0; i < each; i++) {
            long old = clients.get(worker % 2).fetchAndAdd(counter.remote(), 1).join();
            assertThat(seen.getAndIncrement(Math.toIntExact(old))).isZero();
          }
        });
    assertThat(word(counter, 0)).isEqualTo(64_000);
  }
}
