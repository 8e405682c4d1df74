package io.rdmaasync.internal.runtime;

import static io.rdmaasync.conformance.Await.await;
import static io.rdmaasync.conformance.Await.awaitAll;
import static io.rdmaasync.conformance.Await.until;
import static org.assertj.core.api.Assertions.assertThat;

import java.time.Duration;
import java.time.temporal.ChronoUnit;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.Executor;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

class LibraryThreadsTest {
  @Test
  void alarmsRingInTheOrderOfTheirTimesUnlessCancelled() {
    var rung = new ConcurrentLinkedQueue<Integer>();
    var never = LibraryThreads.schedule(() -> rung.add(-1), ChronoUnit.FOREVER.getDuration());
    var last = new CompletableFuture<Boolean>();
    // From the timer's own thread, so that none can ring before all are set.
    LibraryThreads.schedule(
        () -> {
          LibraryThreads.schedule(() -> last.complete(true), Duration.ofMillis(600));
          LibraryThreads.schedule(() -> rung.add(2), Duration.ofMillis(300));
          LibraryThreads.schedule(() -> rung.add(-1), Duration.ofMillis(1)).cancel();
          LibraryThreads.schedule(() -> rung.add(0), Duration.ZERO);
          LibraryThreads.schedule(() -> rung.add(1), Duration.ZERO);
        },
        Duration.ZERO);

    await(last);
    never.cancel();
    assertThat(rung).containsExactly(0, 1, 2);
  }

  @Test
  void aRepeatingAlarmOutlivesItsTasksErrorsUntilItIsCancelled() {
    var runs = new AtomicInteger();
    var alarm = new CompletableFuture<Alarm>();
    Runnable task =
        () -> {
          if (runs.incrementAndGet() == 1) {
            throw new IllegalStateException("on purpose");
          }
          if (runs.get() >= 3 && alarm.isDone()) {
            alarm.join().cancel();
          }
        };
    alarm.complete(LibraryThreads.repeat(task, Duration.ofMillis(1)));
    until("it has run again", () -> runs.get() >= 3);

    var later = new CompletableFuture<Integer>();
    LibraryThreads.schedule(() -> later.complete(runs.get()), Duration.ofMillis(50));
    var muchLater = new CompletableFuture<Integer>();
    int seen = await(later);
    LibraryThreads.schedule(() -> muchLater.complete(runs.get()), Duration.ofMillis(50));
    assertThat(await(muchLater)).isEqualTo(seen);
  }

  @Test
  void noTaskInheritsTheThreadLocalsOfWhoeverHandedItOver() {
    var local = new InheritableThreadLocal<String>();
    local.set("a stranger's");
    try {
      for (Executor executor : List.of(LibraryThreads.virtual(), LibraryThreads.prompt())) {
        assertThat(await(CompletableFuture.supplyAsync(local::get, executor))).isNull();
      }
    } finally {
      local.remove();
    }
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

  @Test
  void aSpinLockLetsInOneThreadOfEitherKindAtATimeAndAgain() {
    var lock = new SpinLock();
    long[] count = {0};
    Runnable add =
        () -> {
          for (int i = 0; i < 50_000; i++) {
            try (var _ = lock.hold()) {
              try (var _ = lock.hold()) {
                count[0]++;
              }
              count[0]++;
            }
          }
        };
    awaitAll(
        Stream.of(Thread.ofVirtual(), Thread.ofVirtual(), Thread.ofPlatform(), Thread.ofPlatform())
            .map(kind -> CompletableFuture.runAsync(add, kind::start))
            .toList());
    assertThat(count[0]).isEqualTo(400_000);
    assertThat(lock.isHeldByCurrentThread()).isFalse();
  }
}
