package io.rdmaasync.internal.polling;

import java.util.ArrayDeque;
import java.util.Queue;
import java.util.function.IntSupplier;

/** Queues, a clock and a scheduler that a test drives by hand. Each poll takes a microsecond. */
final class FakeQueues implements WhoPolls.Queues, WhoPolls.Awaited {
  final Queue<Runnable> virtualThreads = new ArrayDeque<>();
  long now = Long.MAX_VALUE - 5_000_000; // so that the clock wraps in most tests
  int polls;
  int wakeUps;

  /** What the next poll does. */
  IntSupplier nextPoll = () -> 0;

  private boolean done;

  WhoPolls create(WhoPolls.Waiters allowed) {
    return new WhoPolls(this, allowed, () -> now += 50, virtualThreads::add);
  }

  /** Has a thread wait for a result that the next poll finds, and returns whether it got it. */
  boolean awaitQuickResult(WhoPolls who) {
    return await(who, () -> (done = true) ? 1 : 0, Long.MAX_VALUE);
  }

  boolean await(WhoPolls who, IntSupplier poll, long limitNanos) {
    done = false;
    nextPoll = poll;
    who.await(this, limitNanos);
    return done;
  }

  @Override
  public int pollAsWaiter() {
    polls++;
    now += 1_000;
    return nextPoll.getAsInt();
  }

  @Override
  public boolean takeUnparked() {
    return false;
  }

  @Override
  public void wakePoller() {
    wakeUps++;
  }

  @Override
  public boolean hasResult() {
    return done;
  }
}
