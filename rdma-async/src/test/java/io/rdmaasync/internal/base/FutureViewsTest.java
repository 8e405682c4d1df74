package io.rdmaasync.internal.base;

import static io.rdmaasync.conformance.Await.await;
import static io.rdmaasync.conformance.Await.awaitAll;
import static io.rdmaasync.conformance.Await.failure;
import static org.assertj.core.api.Assertions.assertThat;

import io.rdmaasync.LocalMemory;
import io.rdmaasync.RdmaException.Kind;
import io.rdmaasync.conformance.Fabric;
import io.rdmaasync.conformance.Fabric.Pair;
import java.lang.ref.WeakReference;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeoutException;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;

/** What callers of closed(), idle() and shutdown() drop must go, and what they keep must finish. */
class FutureViewsTest {
  private static final int MANY = 20_000;

  @AutoClose private final Fabric fabric = Fabric.named("in-process");
  private final CompletableFuture<String> source = new CompletableFuture<>();

  private static void assertFewStay(
      String what, Supplier<CompletableFuture<?>> call, Consumer<CompletableFuture<?>> use) {
    var views = new ArrayList<WeakReference<?>>();
    for (int i = 0; i < MANY; i++) {
      CompletableFuture<?> view = call.get();
      use.accept(view);
      views.add(new WeakReference<>(view));
    }
    System.gc();
    assertThat(views.stream().filter(view -> !view.refersTo(null)).count())
        .as(what)
        .isLessThan(1000);
  }

  private static void loseRace(CompletableFuture<?> view) {
    var other = new CompletableFuture<Void>();
    var _ = CompletableFuture.anyOf(other, view);
    other.complete(null);
  }

  private void pileUp() {
    for (int i = 0; i < MANY; i++) {
      var _ = FutureViews.following(source);
    }
    System.gc();
  }

  @Test
  void viewsThatAreDroppedOrGivenUpGo() {
    Pair pair = fabric.connect();
    var busy = fabric.own(fabric.server().allocate(8));
    var _ = pair.server().recv(busy);
    var datagrams = fabric.own(fabric.client().createDatagramQueuePair(1));
    var stuck = fabric.connect().client();
    var _ = stuck.send(LocalMemory.empty());

    assertFewStay("closed", pair.client()::closed, _ -> {});
    assertFewStay("closed, cancelled", pair.client()::closed, view -> view.cancel(false));
    assertFewStay("closed, in a race", pair.client()::closed, FutureViewsTest::loseRace);
    assertFewStay("a region's closed", busy::closed, _ -> {});
    assertFewStay("idle", busy::idle, _ -> {});
    assertFewStay("datagrams' closed", datagrams::closed, _ -> {});
    assertFewStay("shutdown", () -> stuck.shutdown(Duration.ofHours(1)), _ -> {});

    // The earliest deadline counts.
    failure(stuck.shutdown(Duration.ofMillis(10)), Kind.TIMEOUT);
  }

  @Test
  void viewsOfThreadsThatHaveEndedGo() {
    assertFewStay(
        "one for each thread",
        () ->
            await(
                    CompletableFuture.supplyAsync(
                        () -> List.of(FutureViews.following(source)), Thread::startVirtualThread))
                .getFirst(),
        _ -> {});
  }

  @Test
  void viewsThatTimeOutTogetherGoThoughNothingElseMoves() {
    var views = new ArrayList<WeakReference<CompletableFuture<?>>>();
    for (int i = 0; i < MANY; i++) {
      var view = FutureViews.following(source);
      var _ = view.thenRun(() -> {});
      views.add(new WeakReference<>(view));
    }
    views.forEach(view -> view.get().completeExceptionally(new TimeoutException()));
    System.gc();
    assertThat(views).allMatch(view -> view.refersTo(null));
  }

  @Test
  void whatIsKeptOrHasAStageFinishesHoweverManyPileUp() {
    pileUp();
    var results = new ArrayList<CompletableFuture<?>>();
    var done = CompletableFuture.completedFuture("");
    results.add(FutureViews.following(source));
    pileUp();
    results.add(FutureViews.following(source).thenApply(String::length));
    results.add(CompletableFuture.allOf(done, FutureViews.following(source)));

    // These get their stage only when they have become idle, and are then dropped.
    List<Function<CompletableFuture<String>, CompletableFuture<?>>> stages =
        List.of(
            view -> view.thenApply(String::length),
            view -> done.thenCombine(view, String::concat),
            view -> new RdmaFuture<String>().applyToEither(view, String::length),
            view -> done.thenCompose(_ -> view),
            view -> view.minimalCompletionStage().toCompletableFuture());
    for (var stage : stages) {
      var held = new ArrayList<>(List.of(FutureViews.following(source)));
      pileUp();
      results.add(stage.apply(held.removeFirst()));
    }
    pileUp();

    FutureViews.following(source).cancel(false);
    assertThat(results).noneMatch(CompletableFuture::isDone);
    source.complete("over");
    awaitAll(results);
  }

  @Test
  void aSlowCallThatIsGivenUpBeforeItsTurnIsNotMade() {
    var gate = new CompletableFuture<Boolean>();
    var calls = new AtomicInteger();
    List<CompletableFuture<Boolean>> ahead;
    try {
      ahead =
          Stream.generate(() -> LibraryThreads.slowCall(gate::join, _ -> {})).limit(64).toList();
      LibraryThreads.slowCall(calls::incrementAndGet, _ -> {}).cancel(false);
    } finally {
      gate.complete(true);
    }
    awaitAll(ahead);
    await(LibraryThreads.slowCall(() -> true, _ -> {}));
    assertThat(calls).hasValue(0);
  }
}
