package io.rdmaasync.internal.queue;

import java.util.ArrayList;
import java.util.List;

/**
 * Lets an event loop that has just sent or received poll for what comes next, before it sleeps.
 * Waking a loop takes several times as long as a card's round trip. Only the loop's thread uses it.
 */
public final class LoopWaiter {
  /** How long after its last transfer a loop goes on polling. */
  private static final long PATIENCE_NANOS = 50_000;

  /** A card answers within this, unless some other thread has to run first. */
  private static final long NANOS_BEFORE_MAKING_WAY = 4_000;

  private final List<LoopPolling> polled = new ArrayList<>();
  private final SpinBudget budget = new SpinBudget();
  private final CoreOffers coreOffers = new CoreOffers();
  private boolean waiting;
  private long waitingSince;

  /** Notes a transfer on a queue, and returns whether to call {@link #poll} soon. */
  public boolean noteTransfer(WaitPolicy queue) {
    if (waiting) {
      waiting = false;
      budget.notePaid();
    }
    LoopPolling polling = queue.poller().loops;
    if (polled.contains(polling)) {
      return true;
    }
    if (!polling.isEnabled() || (polled.isEmpty() && !budget.worthTrying())) {
      return false;
    }
    polled.add(polling);
    polling.enter();
    return true;
  }

  public boolean isPolling() {
    return !polled.isEmpty();
  }

  /** Polls once, or returns false if it is time to sleep. */
  public boolean poll(long now) {
    if (polled.isEmpty()) {
      return false;
    }
    if (!waiting) {
      waiting = true;
      waitingSince = now;
    } else if (now - waitingSince > PATIENCE_NANOS) {
      budget.noteWasted();
      stop();
      return false;
    } else if (now - waitingSince > NANOS_BEFORE_MAKING_WAY) {
      coreOffers.offer(now);
    }
    for (int i = 0; i < polled.size(); i++) {
      polled.get(i).poll(now);
    }
    return true;
  }

  /** Hands the polling back to the pollers. */
  public void stop() {
    waiting = false;
    while (!polled.isEmpty()) {
      polled.removeLast().leave();
    }
  }
}
