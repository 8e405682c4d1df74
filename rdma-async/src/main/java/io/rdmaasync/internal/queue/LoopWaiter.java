package io.rdmaasync.internal.queue;

import io.rdmaasync.internal.polling.WhoPolls;
import io.rdmaasync.internal.runtime.StackRoom;
import java.util.ArrayList;
import java.util.List;

/**
 * An event loop as a waiter of {@link WhoPolls}. After a transfer it polls for what comes next, on
 * every poller that its channels have used, and serves its channels between the steps. Only the
 * loop's thread uses it.
 */
public final class LoopWaiter {

  private final List<WhoPolls> entered = new ArrayList<>();
  private boolean waiting;
  private long waitingSince;

  /** Notes a transfer on a poller's queue, and returns whether to call {@link #poll} soon. */
  public boolean noteTransfer(Poller poller) {
    WhoPolls who = poller.whoPolls;
    if (waiting) {
      waiting = false;
      who.noteResult(waitingSince);
    }
    if (entered.contains(who)) {
      return true;
    }
    entered.add(who);
    if (who.enter(System.nanoTime())) {
      return true;
    }
    entered.removeLast();
    return false;
  }

  public boolean isPolling() {
    return !entered.isEmpty();
  }

  /** Polls once, or returns false if it is time to sleep. */
  public boolean poll(long now) {
    if (entered.isEmpty()) {
      return false;
    }
    StackRoom.forNestedCalls();
    if (!waiting) {
      waiting = true;
      waitingSince = now;
    }
    for (int i = entered.size() - 1; i >= 0; i--) {
      if (!entered.get(i).step(waitingSince, now)) {
        entered.remove(i).leave();
      }
    }
    waiting = isPolling();
    return waiting;
  }

  /** Hands the polling back to the pollers. */
  public void stop() {
    waiting = false;
    while (!entered.isEmpty()) {
      entered.removeLast().leave();
    }
  }
}
