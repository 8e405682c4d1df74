package io.rdmaasync.internal.verbs;

import static io.rdmaasync.conformance.Await.await;
import static io.rdmaasync.conformance.Bytes.assertSame;
import static io.rdmaasync.conformance.Bytes.pattern;
import static io.rdmaasync.glue.LibcConstants.ENOMEM;
import static org.assertj.core.api.Assertions.assertThat;

import io.rdmaasync.Device;
import io.rdmaasync.StreamOptions;
import io.rdmaasync.conformance.Streams;
import java.io.IOException;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;

/** Connections on a card that has little memory to lock. */
@Tag("standin")
class LockedMemoryTest {
  @RegisterExtension final StandIn standIn = new StandIn();

  @Test
  void aHundredEndsFitTheUsualLimitOnConnectXAndOneStillGetsTheLargestFrames() {
    assertThat(UsualLimit.run("connectx-roce")).contains(UsualLimit.passed(50));
  }

  @Test
  void aStreamGoesOnWithItsOwnBuffersIfNoSlabCanBeRegistered() throws IOException {
    Device device = standIn.open();
    var streams = Streams.of(StandIn.pair(device, Streams.options(StreamOptions.defaults())));
    long registered = device.status().registeredBytes();
    standIn.tell("fail ibv_reg_mr " + ENOMEM + " 0 1000");
    byte[] unread = pattern(1, 380 << 10);
    byte[] bulk = pattern(2, 3 << 20);

    await(Streams.start(() -> streams.client().outputStream().write(unread)));
    var writing = Streams.start(() -> streams.client().outputStream().write(bulk));

    assertSame(streams.server().inputStream().readNBytes(unread.length), unread);
    assertSame(streams.server().inputStream().readNBytes(bulk.length), bulk);
    await(writing);
    assertThat(device.status().registeredBytes()).isEqualTo(registered);
  }

  @Test
  void aConnectionTakesASmallerSlabIfTheUsualOneDoesNotFit() {
    Device device = standIn.open();
    standIn.tell("fail ibv_reg_mr " + ENOMEM + " 0 4");

    device.createQueuePair(Streams.options(StreamOptions.defaults()));

    assertThat(device.status().registeredBytes()).isBetween(1L, 32L << 10);
  }

  @Test
  void aCommonCompletionQueueIsHalvedUntilItFits() {
    Device device = standIn.open();
    // The first queue pairs have completion queues of their own.
    int own = Math.min(63, 2 * Runtime.getRuntime().availableProcessors());
    for (int i = 0; i < own; i++) {
      device.createQueuePair();
    }
    standIn.tell("fail ibv_create_cq " + ENOMEM + " 0 2");

    assertThat(device.createQueuePair().closed()).isNotDone();
    assertThat(standIn.get("failures_left")).isZero();
  }
}
