package io.rdmaasync.conformance;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;

import io.rdmaasync.ChannelOptions;
import io.rdmaasync.ConnectionOptions;
import io.rdmaasync.MemoryOptions;
import io.rdmaasync.PoolOptions;
import io.rdmaasync.QueuePairOptions;
import io.rdmaasync.StreamOptions;
import java.time.Duration;
import java.util.List;
import org.assertj.core.api.ThrowableAssert.ThrowingCallable;
import org.junit.jupiter.api.Test;

/** What holds for options of every kind, and between them. */
class OptionsContractTest {
  private static final ConnectionOptions RAW = ConnectionOptions.defaults();
  private static final ChannelOptions SMALL = ChannelOptions.defaults().withMaxMessageBytes(4096);
  private static final QueuePairOptions CHANNEL =
      QueuePairOptions.defaults().withMessageChannel(SMALL);
  private static final QueuePairOptions STREAM =
      QueuePairOptions.defaults().withByteStream(StreamOptions.defaults());

  @Test
  void optionsAreEqualByKindAndSettings() {
    var options = PoolOptions.defaults().withClearing(false);
    assertThat(options.withClearing(true))
        .isEqualTo(PoolOptions.defaults())
        .hasSameHashCodeAs(PoolOptions.defaults())
        .isNotEqualTo(options)
        .isNotEqualTo(MemoryOptions.defaults());
    assertThat(options).hasToString("PoolOptions{clearing=false}");
  }

  @Test
  void reflectionReachesWhatTheyInherit() throws ReflectiveOperationException {
    assertThat(PoolOptions.class.getMethod("toString").invoke(PoolOptions.defaults()))
        .isEqualTo("PoolOptions{}");
  }

  @Test
  void aChannelBesideAStreamIsRefusedAtOnceInAnyOrder() {
    List<ThrowingCallable> mistakes =
        List.of(
            () -> CHANNEL.withByteStream(StreamOptions.defaults()),
            () -> STREAM.withMessageChannel(SMALL),
            () -> RAW.withMessageChannel().withByteStream(),
            () -> RAW.withByteStream().withMessageChannel(),
            () -> RAW.withByteStream().withQueuePair(CHANNEL),
            () -> RAW.withQueuePair(STREAM).withMessageChannel());
    for (var mistake : mistakes) {
      assertThatIllegalArgumentException().isThrownBy(mistake).withMessageContaining("not both");
    }
  }

  @Test
  void onlyTheConnectionsOwnLayerOutlastsNewQueuePairOptions() {
    var plain = QueuePairOptions.defaults();
    assertThat(RAW.withMessageChannel(SMALL).withQueuePair(plain).messageChannel()).contains(SMALL);
    assertThat(RAW.withMessageChannel().withQueuePair(CHANNEL).messageChannel()).contains(SMALL);
    assertThat(RAW.withQueuePair(CHANNEL).withQueuePair(plain).messageChannel()).isEmpty();
  }

  @Test
  void noLivenessTimeoutIsAskedForByNameAndNotByZero() {
    assertThatIllegalArgumentException()
        .isThrownBy(() -> RAW.withLivenessTimeout(Duration.ZERO))
        .withMessageContaining("withoutLivenessTimeout()");
    assertThat(RAW.withoutLivenessTimeout().livenessTimeout()).isEmpty();
  }

  @Test
  void onlyAStreamHasNoLivenessTimeoutUnlessOneIsSet() {
    Duration usual = Duration.ofSeconds(10);
    assertThat(RAW.livenessTimeout()).contains(usual);
    assertThat(RAW.withMessageChannel().livenessTimeout()).contains(usual);
    assertThat(RAW.withByteStream().livenessTimeout()).isEmpty();
    assertThat(RAW.withLivenessTimeout(usual).withByteStream().livenessTimeout()).contains(usual);
  }
}
