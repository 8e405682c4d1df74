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
  private static final class Counted extends Lane implements WhoPolls.Host {
    final AtomicInteger inside = new AtomicInteger();
    final AtomicInteger overlaps = new AtomicInteger();
    final AtomicInteger wakeUps = new AtomicInteger();
    final WhoPolls who = new WhoPolls(this, WhoPolls.Waiters.POLL, this);
    int result;

    Counted() {
      super(0);
    }

    @Override
    public long nanoTime() {
      return 0;
    }

    @Override
    public int carriers() {
      return 1;
    }

    @Override
    public void startVirtualThread(Runnable task) {}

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
    queues.who.release();
    queues.who.step(queues, null, 0, 0);
  }

  @ParameterizedTest
  @ValueSource(ints = {1, Lane.NEEDS_POLLER})
  void oneThreadPollsAtATimeAndARecallWakesThePollerOnce(int pollResult) {
    Lincheck.runConcurrentTest(
        INTERLEAVINGS,
        () -> {
          var queues = new Counted();
          WhoPolls who = queues.who;
          queues.result = pollResult;
          who.release();
          together(
              () -> who.step(queues, null, 0, 0),
              () -> who.step(queues, null, 0, 0),
              () -> {
                who.recall();
                if (who.isRecalled()) {
                  queues.pollAsWaiter();
                }
              });
          check(queues.overlaps.get() == 0 && queues.wakeUps.get() == 1 && who.isRecalled());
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
          check(who.enter(queues, 0));
          check(who.enter(queues, 0));
          together(
              () -> who.leave(queues),
              () -> who.leave(queues),
              () -> stoodBy.set(who.beginStandby()));
          check(who.isRecalled() && queues.wakeUps.get() == (stoodBy.get() ? 1 : 0));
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
          check(who.enter(queues, 0) && who.beginStandby());
          together(() -> who.step(queues, null, 0, 0), () -> resumed.set(who.resume()));
          check((resumed.get() || queues.wakeUps.get() == 1) && who.resume());
        });
  }
}
