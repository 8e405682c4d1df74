package io.rdmaasync.conformance;

import static io.rdmaasync.conformance.Await.PATIENCE;
import static io.rdmaasync.conformance.Await.await;
import static io.rdmaasync.conformance.Await.failure;
import static io.rdmaasync.conformance.Await.inBackground;
import static org.assertj.core.api.Assertions.assertThat;

import io.rdmaasync.ChannelOptions;
import io.rdmaasync.LocalMemory;
import io.rdmaasync.QueuePair;
import io.rdmaasync.QueuePairOptions;
import io.rdmaasync.RdmaException.Kind;
import io.rdmaasync.StreamOptions;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.List;

/** The {@code errors} counter, on which an operator must be able to alert. */
class ErrorCountTest {
  @ConformanceTest
  void streamsThatCloseInOrderCountNoError(Fabric fabric) throws IOException {
    var pair = fabric.connect(QueuePairOptions.defaults().withByteStream(StreamOptions.defaults()));

    var closing = inBackground(() -> closeStream(pair.client()));
    assertThat(pair.server().stream().inputStream().read()).isEqualTo(-1);
    closeStream(pair.server());
    await(closing);

    assertNoErrors(fabric, pair);
  }

  @ConformanceTest
  void channelsThatCloseInOrderCountNoError(Fabric fabric) {
    var pair =
        fabric.connect(QueuePairOptions.defaults().withMessageChannel(ChannelOptions.defaults()));

    var closing = inBackground(pair.client().channel()::close);
    assertThat(await(pair.server().channel().recv())).isEmpty();
    pair.server().channel().close();
    await(closing);

    assertNoErrors(fabric, pair);
  }

  @ConformanceTest
  void receivesThatAShutdownLeavesUnusedAreNoErrors(Fabric fabric) {
    var pair = fabric.connect();
    var own = pair.client().recv(LocalMemory.empty());
    var peers = pair.server().recv(LocalMemory.empty());

    await(pair.client().shutdown(PATIENCE));

    failure(own, Kind.CLOSED);
    failure(peers, Kind.PEER_CLOSED);
    await(pair.client().closed());
    await(pair.server().closed());
    assertThat(pair.client().counters().errors()).isZero();
    assertThat(pair.server().counters().errors()).isZero();
  }

  @ConformanceTest
  void whatALostPeerFailsIsCounted(Fabric fabric) {
    var pair = fabric.connect();
    var receive = pair.server().recv(LocalMemory.empty());

    pair.client().close();

    failure(receive, Kind.PEER_LOST);
    await(pair.server().closed());
    assertThat(pair.server().counters().errors()).isOne();
  }

  private static void closeStream(QueuePair end) {
    try {
      end.stream().close();
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  private static void assertNoErrors(Fabric fabric, Fabric.Pair pair) {
    await(pair.client().closed());
    await(pair.server().closed());
    assertThat(
            List.of(
                pair.client().counters().errors(),
                pair.server().counters().errors(),
                fabric.client().status().totals().errors(),
                fabric.server().status().totals().errors()))
        .containsOnly(0L);
  }
}
