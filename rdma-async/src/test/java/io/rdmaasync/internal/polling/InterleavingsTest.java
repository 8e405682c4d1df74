package io.rdmaasync.internal.polling;

import static io.rdmaasync.testing.Interleavings.check;
import static io.rdmaasync.testing.Interleavings.together;

import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicInteger;
import org.jetbrains.lincheck.Lincheck;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** The hand-overs between waiters and the poller, in the interleavings that Lincheck finds. */
@Tag("interleavings")
class InterleavingsTest {
  private static final int INTERLEAVINGS = 300;

  /** Counts wake-ups, and polls that overlap. */
  private static final class Counted implements WhoPolls.Queues {
    final AtomicInteger inside = new AtomicInteger();
    final AtomicInteger overlaps = new AtomicInteger();
    final AtomicInteger wakeUps = new AtomicInteger();
    final WhoPolls who = new WhoPolls(this, WhoPolls.Waiters.POLL, () -> 0, _ -> {});
    int result;

    @Override
    public int pollAsWaiter() {
      overlaps.addAndGet(inside.getAndIncrement());
      inside.decrementAndGet();
      return result;
    }

    @Override
    public boolean takeUnparked() {
      return false;
    }

    @Override
    public void wakePoller() {
      wakeUps.incrementAndGet();
    }
  }

  /** Lincheck runs a class's initialiser in its first interleaving only, which confuses it. */
  @BeforeAll
  static void loadClasses() {
    var queues = new Counted();
    queues.who.beginSleep();
    queues.who.step(0, 0);
  }

  @ParameterizedTest
  @ValueSource(ints = {1, WhoPolls.NEEDS_POLLER})
  void oneThreadPollsAtATimeAndARecallWakesThePollerOnce(int pollResult) {
    Lincheck.runConcurrentTest(
        INTERLEAVINGS,
        () -> {
          var queues = new Counted();
          WhoPolls who = queues.who;
          queues.result = pollResult;
          who.beginSleep();
          together(
              () -> who.step(0, 0),
              () -> who.step(0, 0),
              () -> {
                who.recall();
                if (who.isPolledBy(true)) {
                  queues.pollAsWaiter();
                }
              });
          check(queues.overlaps.get() == 0 && queues.wakeUps.get() == 1 && who.isPolledBy(true));
        });
  }

  @Test
  void thePollerNeverStandsByForAWaiterThatHasGoneToSleep() {
    Lincheck.runConcurrentTest(
        INTERLEAVINGS,
        () -> {
          var queues = new Counted();
          WhoPolls who = queues.who;
          var stoodBy = new AtomicBoolean();
          check(who.enter(0) && who.enter(0));
          together(who::leave, who::leave, () -> stoodBy.set(who.beginStandby(false)));
          check(who.isPolledBy(true) && (stoodBy.get() || queues.wakeUps.get() <= 1));
        });
  }

  @Test
  void aPollerThatResumesDuringAPollIsWokenWhenThatEnds() {
    Lincheck.runConcurrentTest(
        INTERLEAVINGS,
        () -> {
          var queues = new Counted();
          WhoPolls who = queues.who;
          var resumed = new AtomicBoolean();
          check(who.enter(0) && who.beginStandby(false));
          together(() -> who.step(0, 0), () -> resumed.set(who.resume()));
          check((resumed.get() || queues.wakeUps.get() == 1) && who.resume());
        });
  }
}
