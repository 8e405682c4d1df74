package io.rdmaasync.conformance;

import static io.rdmaasync.conformance.Await.PATIENCE;
import static io.rdmaasync.conformance.Await.await;
import static io.rdmaasync.conformance.Await.awaitAll;
import static io.rdmaasync.conformance.Await.failure;
import static io.rdmaasync.conformance.Await.staysPending;
import static io.rdmaasync.conformance.Channels.next;
import static org.assertj.core.api.Assertions.assertThat;

import io.rdmaasync.RdmaException.Kind;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** One end of a message channel stops sending, and the other goes on. */
class HalfCloseTest {
  @ConformanceTest
  void repliesFollowTheEndOfTheRequests(Fabric fabric) {
    var ends = Channels.open(fabric);
    IntStream.range(0, 10).forEach(i -> ends.client().send(new byte[] {(byte) i}));
    await(ends.client().shutdownOutput());
    failure(ends.client().send(new byte[1]), Kind.CLOSED);

    var requests = Stream.generate(() -> next(ends.server())).limit(10).toList();
    assertThat(await(ends.server().recv())).isEmpty();
    assertThat(await(ends.server().recv())).isEmpty();
    awaitAll(requests.stream().map(ends.server()::send).toList());
    var shutdown = ends.server().shutdown(PATIENCE);

    requests.forEach(request -> assertThat(next(ends.client())).isEqualTo(request));
    assertThat(await(ends.client().recv())).isEmpty();
    await(shutdown);
  }

  @ConformanceTest
  void aReaderThatAlreadyWaitsHearsOfTheEndAndMaySendMoreThanAWindow(Fabric fabric) {
    var ends = Channels.open(fabric, Channels.TINY);
    var waiting = ends.server().recv();
    await(ends.client().shutdownOutput());
    assertThat(await(waiting)).isEmpty();
    var sent = Stream.generate(() -> ends.server().send(new byte[5000])).limit(10).toList();
    var ended = ends.server().shutdownOutput();
    sent.forEach(_ -> assertThat(next(ends.client())).hasSize(5000));
    await(ended);
    assertThat(await(ends.client().recv())).isEmpty();
  }

  @ConformanceTest
  void theQueuePairClosesOnceBothEndsHaveHalfClosed(Fabric fabric) {
    var ends = Channels.open(fabric);
    await(ends.client().shutdownOutput());
    await(ends.client().shutdownOutput());
    staysPending(ends.client().queuePair().closed());
    await(ends.server().shutdownOutput());
    for (var end : ends.both()) {
      await(end.queuePair().closed());
      assertThat(await(end.recv())).isEmpty();
      await(end.shutdown(PATIENCE));
    }
  }

  @ConformanceTest
  void aHalfCloseBehindUnsentMessagesFailsWithTheConnection(Fabric fabric) {
    var ends = Channels.open(fabric, Channels.TINY);
    IntStream.range(0, 10).forEach(_ -> ends.client().send(new byte[5000]));
    var ended = ends.client().shutdownOutput();
    staysPending(ended);
    ends.client().abort();
    failure(ended, Kind.CLOSED);
  }
}
