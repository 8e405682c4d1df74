package io.rdmaasync.conformance;

import static io.rdmaasync.Access.REMOTE_WRITE;
import static io.rdmaasync.conformance.Await.await;
import static io.rdmaasync.conformance.Await.awaitAll;
import static io.rdmaasync.conformance.Await.staysPending;
import static io.rdmaasync.conformance.Await.thrown;
import static io.rdmaasync.conformance.Bytes.assertHolds;
import static io.rdmaasync.conformance.Bytes.pattern;
import static io.rdmaasync.conformance.Bytes.regionOf;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.rdmaasync.LocalMemory;
import io.rdmaasync.QueuePairOptions;
import io.rdmaasync.RdmaException.Kind;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;

class CancellationTest {
  private static final QueuePairOptions SHALLOW =
      QueuePairOptions.defaults().withSendDepth(1).withReceiveDepth(1);

  @ConformanceTest
  void aReceiveInTheBacklogIsWithdrawnAndFreesItsMemory(Fabric fabric) {
    var pair = fabric.connect(SHALLOW);
    var unused = fabric.server().allocate(8);
    var inbox = fabric.server().allocate(8);
    var first = pair.server().recv(LocalMemory.empty());
    var cancelled = pair.server().recv(unused);
    var timedOut = pair.server().recv(unused);
    var last = pair.server().recv(inbox);

    assertThat(cancelled.cancel(false)).isTrue();
    thrown(timedOut.orTimeout(1, TimeUnit.MILLISECONDS));
    await(unused.idle());

    await(pair.client().send(LocalMemory.empty()));
    await(first);
    await(pair.client().send(regionOf(fabric.client(), pattern(1, 8))));
    await(last);
    assertHolds(inbox, pattern(1, 8));
    assertHolds(unused, new byte[8]);
  }

  @ConformanceTest
  void aWriteInTheBacklogIsWithdrawnAndNeverRuns(Fabric fabric) {
    var pair = fabric.connect(SHALLOW);
    var source = regionOf(fabric.client(), pattern(1, 8));
    var target = fabric.server().allocate(8, REMOTE_WRITE);
    var filler = fabric.server().allocate(8, REMOTE_WRITE).remote();
    // No completion is taken while the poller runs this, so the one slot stays full.
    await(
        Pollers.onPoller(
            pair,
            () -> {
              pair.client().write(LocalMemory.empty(), filler);
              return pair.client().write(source, target.remote()).cancel(false);
            }));
    await(source.idle());
    pair.flush();
    assertHolds(target, new byte[8]);
  }

  @ConformanceTest
  void aPostedSendThatIsCancelledStillArrivesAndHoldsItsMemory(Fabric fabric) {
    var pair = fabric.connect();
    var source = regionOf(fabric.client(), pattern(1, 5000));
    var inbox = fabric.server().allocate(5000);

    pair.client().send(source).cancel(true);
    source.close();
    staysPending(source.idle());
    assertThat(source.closed()).isNotDone();

    await(pair.server().recv(inbox));
    assertHolds(inbox, pattern(1, 5000));
    await(source.closed());
    pair.flush();
  }

  @ConformanceTest
  void aMessageInAnAbandonedReceiveBreaksTheQueuePair(Fabric fabric) {
    for (boolean timeOut : new boolean[] {false, true}) {
      var pair = fabric.connect();
      var inbox = fabric.server().allocate(8);
      var abandoned = pair.server().recv(inbox);
      if (timeOut) {
        thrown(abandoned.orTimeout(1, TimeUnit.MILLISECONDS));
      } else {
        abandoned.cancel(false);
      }
      staysPending(inbox.idle());

      pair.client().send(fabric.client().allocate(8));

      assertThat(await(pair.server().closed()).kind()).isEqualTo(Kind.MESSAGE_LOST);
      await(inbox.idle());
    }
  }

  @ConformanceTest
  void aTimedOrInterruptedWaitGivesNothingUp(Fabric fabric) {
    var pair = fabric.connect();
    var inbox = fabric.server().allocate(8);
    var receive = pair.server().recv(inbox);
    assertThatThrownBy(() -> receive.get(1, TimeUnit.MILLISECONDS))
        .isInstanceOf(TimeoutException.class);
    Thread.currentThread().interrupt();
    assertThatThrownBy(receive::get).isInstanceOf(InterruptedException.class);
    assertThat(inbox.idle()).isNotDone();

    await(pair.client().send(regionOf(fabric.client(), pattern(1, 8))));

    assertThat(await(receive).length()).isEqualTo(8);
    assertHolds(inbox, pattern(1, 8));
  }

  @ConformanceTest
  void cancellingWhatIdleOrClosedReturnedAffectsNobodyElse(Fabric fabric) {
    var qp = fabric.connect().client();
    var inbox = fabric.client().allocate(8);
    qp.recv(inbox);
    List.of(qp.closed(), inbox.idle(), inbox.closed()).forEach(future -> future.cancel(false));
    var futures = List.of(qp.closed(), inbox.idle(), inbox.closed());
    assertThat(futures).noneMatch(CompletableFuture::isDone);
    inbox.close();
    qp.close();
    awaitAll(futures);
  }
}
