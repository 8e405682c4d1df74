package io.rdmaasync.internal.polling;

import java.util.ArrayDeque;
import java.util.Queue;
import java.util.function.IntSupplier;

/** A lane, a clock and a scheduler that a test drives by hand. Each poll takes a microsecond. */
final class FakeQueues extends Lane implements WhoPolls.Host, WhoPolls.Awaited {
  private static final long START = Long.MAX_VALUE - 5_000_000; // so that the clock wraps

  final Queue<Runnable> virtualThreads = new ArrayDeque<>();
  long now = START;
  int polls;
  int wakeUps;

  /** What the next poll does. */
  IntSupplier nextPoll = () -> 0;

  private boolean done;

  FakeQueues() {
    super(START);
  }

  @Override
  public long nanoTime() {
    return now += 50;
  }

  @Override
  public int carriers() {
    return 1;
  }

  @Override
  public void startVirtualThread(Runnable task) {
    virtualThreads.add(task);
  }

  /** Has a thread wait for a result that the next poll finds, and returns whether it got it. */
  boolean awaitQuickResult(WhoPolls who) {
    return await(
        who,
        () -> {
          done = true;
          return 1;
        },
        Long.MAX_VALUE);
  }

  boolean await(WhoPolls who, IntSupplier poll, long limitNanos) {
    done = false;
    nextPoll = poll;
    who.await(this, this, limitNanos);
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
