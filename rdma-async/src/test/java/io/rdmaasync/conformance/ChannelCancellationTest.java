package io.rdmaasync.conformance;

import static io.rdmaasync.conformance.Await.await;
import static io.rdmaasync.conformance.Await.failure;
import static io.rdmaasync.conformance.Await.inBackground;
import static io.rdmaasync.conformance.Await.jitter;
import static io.rdmaasync.conformance.Await.thrown;
import static io.rdmaasync.conformance.Bytes.assertSame;
import static io.rdmaasync.conformance.Bytes.pattern;
import static io.rdmaasync.conformance.Channels.TINY;
import static io.rdmaasync.conformance.Channels.next;
import static org.assertj.core.api.Assertions.assertThat;

import io.rdmaasync.RdmaException.Kind;
import java.lang.foreign.Arena;
import java.util.Arrays;
import java.util.Optional;
import java.util.SplittableRandom;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import java.util.concurrent.locks.LockSupport;
import java.util.stream.IntStream;

class ChannelCancellationTest {
  @ConformanceTest
  void aReceiveThatIsGivenUpLosesNoMessage(Fabric fabric) {
    var channels = Channels.open(fabric);
    assertThat(channels.server().recv().cancel(false)).isTrue();
    assertThat(thrown(channels.server().recv().orTimeout(1, TimeUnit.MILLISECONDS)))
        .isInstanceOf(TimeoutException.class);
    await(channels.client().send(pattern(1, 10)));
    assertSame(next(channels.server()), pattern(1, 10));
  }

  @ConformanceTest
  void cancellingInARaceWithArrivalsLosesAndReordersNothing(Fabric fabric) {
    var channels = Channels.open(fabric);
    int count = fabric.scale(3000, 200);
    var sending =
        inBackground(
            () ->
                IntStream.range(0, count)
                    .forEach(i -> await(channels.client().send(pattern(i, 8)))));
    var random = new SplittableRandom(1);
    for (int i = 0; i < count; ) {
      var receive = channels.server().recv();
      if (random.nextBoolean()) {
        receive.orTimeout(random.nextInt(50), TimeUnit.MICROSECONDS);
      } else {
        jitter();
        receive.cancel(false);
      }
      var message = await(receive.exceptionally(_ -> Optional.empty()));
      if (message.isPresent()) {
        assertSame(message.get(), pattern(i++, 8));
      }
    }
    await(sending);
  }

  /** After a burst, a send may wait for a frame on its way, and no later call must be needed. */
  @ConformanceTest
  void sendsThatWaitToShareAFrameGoByThemselvesWhateverIsCancelledBesideThem(Fabric fabric) {
    var channels = Channels.open(fabric);
    var random = new SplittableRandom(1);
    for (int round = fabric.scale(200, 10); round > 0; round--) {
      int count = round % 2 == 0 ? 128 : random.nextInt(1, 6);
      for (int i = 0; i < count; i++) {
        channels.client().send(pattern(i, 64));
      }
      // This one may arrive all the same, if it was in a frame already.
      channels.client().send(new byte[1]).cancel(false);
      for (int i = 0; i < count; ) {
        byte[] message = next(channels.server());
        if (i > 0 || message.length != 1) {
          assertSame(message, pattern(i++, 64));
        }
      }
    }
  }

  @ConformanceTest
  void aSendThatStillWaitsIsWithdrawn(Fabric fabric) {
    var channels = Channels.open(fabric, TINY);
    await(channels.client().send(new byte[20_000]));
    var cancelled = channels.client().send(new byte[1]);
    var after = channels.client().send(new byte[2]);
    assertThat(cancelled.cancel(false)).isTrue();
    assertThat(next(channels.server())).hasSize(20_000);
    assertThat(next(channels.server())).hasSize(2);
    await(after);
  }

  @ConformanceTest
  void aSendCancelledMidwayArrivesWholeOrNotAtAllThoughItsArrayIsReused(Fabric fabric) {
    var channels = Channels.open(fabric, TINY);
    var random = new SplittableRandom(1);
    for (int round = fabric.scale(200, 20); round > 0; round--) {
      int size = random.nextInt(2, 100_000);
      byte[] array = pattern(round, size);
      var send = channels.client().send(array);
      LockSupport.parkNanos(random.nextInt(300_000));
      boolean cancelled = send.cancel(false);
      Arrays.fill(array, (byte) 0);
      channels.client().send(new byte[1]);

      byte[] first = next(channels.server());
      if (first.length == 1) {
        assertThat(cancelled).isTrue();
      } else {
        assertSame(first, pattern(round, size));
        assertThat(next(channels.server())).hasSize(1);
      }
    }
  }

  @ConformanceTest
  void aSendWhoseArenaClosesFailsAlone(Fabric fabric) {
    var channels = Channels.open(fabric, TINY);
    await(channels.client().send(new byte[20_000]));
    CompletableFuture<Void> orphan;
    try (var arena = Arena.ofShared()) {
      orphan = channels.client().send(arena.allocate(8));
    }
    channels.client().send(new byte[2]);
    assertThat(next(channels.server())).hasSize(20_000);
    assertThat(next(channels.server())).hasSize(2);
    failure(orphan, Kind.CLOSED);
  }
}
