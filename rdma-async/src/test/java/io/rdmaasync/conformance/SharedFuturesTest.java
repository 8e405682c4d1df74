package io.rdmaasync.conformance;

import static io.rdmaasync.conformance.Await.await;
import static io.rdmaasync.conformance.Await.awaitAll;
import static io.rdmaasync.conformance.Await.failure;
import static io.rdmaasync.conformance.Await.thrown;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.rdmaasync.LocalMemory;
import io.rdmaasync.RdmaException.Kind;
import io.rdmaasync.conformance.Fabric.Pair;
import java.time.Duration;
import java.util.ArrayList;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CyclicBarrier;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import java.util.stream.Stream;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;

/** The futures of {@code closed()}, {@code idle()} and {@code shutdown}. */
class SharedFuturesTest {
  private static final int MANY = 2_000;

  @AutoClose private final Fabric fabric = Fabric.named("in-process");
  private final Pair pair = fabric.connect();

  @Test
  void allOfFinishesThoughItsArgumentsWereDroppedAndCollected() {
    var busy = fabric.own(fabric.server().allocate(8));
    pair.server().recv(busy);
    var all = new ArrayList<CompletableFuture<?>>();
    for (int i = 0; i < MANY; i++) {
      all.add(CompletableFuture.allOf(busy.idle(), busy.closed(), pair.server().closed()));
    }
    System.gc();
    assertThat(all).noneMatch(CompletableFuture::isDone);

    pair.server().close();
    busy.close();

    assertThat(awaitAll(all)).hasSize(MANY);
  }

  @Test
  void askingInALoopPilesNothingUp() {
    var closed = pair.client().closed();
    var stuck = fabric.connect().client();
    stuck.send(LocalMemory.empty());
    var shutdown = stuck.shutdown(Duration.ofHours(1));
    for (int i = 0; i < MANY; i++) {
      assertThat(pair.client().closed()).isSameAs(closed);
      assertThat(stuck.shutdown(Duration.ofHours(1))).isSameAs(shutdown);
      closed.copy().cancel(false);
      CompletableFuture.anyOf(closed, CompletableFuture.completedFuture(i));
    }
    assertThat(thrown(closed.orTimeout(1, TimeUnit.MILLISECONDS)))
        .isInstanceOf(TimeoutException.class);

    Await.until("it has forgotten them", () -> closed.getNumberOfDependents() == 0);
    failure(stuck.shutdown(Duration.ofMillis(10)), Kind.TIMEOUT);
  }

  @Test
  void noUserCanFinishItForTheOthers() {
    var closed = pair.client().closed();
    var copy = closed.copy();

    assertThat(closed.cancel(true)).isFalse();
    assertThat(closed.complete(null)).isFalse();
    assertThat(closed.completeExceptionally(new IllegalStateException())).isFalse();
    assertThat(await(closed.completeOnTimeout(null, 1, TimeUnit.MILLISECONDS))).isNull();
    assertThatThrownBy(() -> closed.obtrudeValue(null)).hasMessageContaining("copy()");

    assertThat(closed).isNotDone();
    pair.client().close();
    assertThat(await(closed).kind()).isEqualTo(Kind.CLOSED);
    assertThat(await(copy)).isSameAs(await(closed));
  }

  @Test
  void aStageThatBlocksHoldsUpNoOther() {
    var together = new CyclicBarrier(5);
    var stages =
        Stream.generate(
                () -> pair.client().closed().thenApply(_ -> await(Streams.call(together::await))))
            .limit(5)
            .toList();

    pair.client().close();

    assertThat(awaitAll(stages)).containsExactlyInAnyOrder(0, 1, 2, 3, 4);
  }
}
