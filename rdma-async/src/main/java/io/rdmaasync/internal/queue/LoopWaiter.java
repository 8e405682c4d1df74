package io.rdmaasync.internal.queue;

import io.rdmaasync.internal.polling.WhoPolls;
import io.rdmaasync.internal.runtime.StackRoom;
import java.util.ArrayList;
import java.util.List;

/**
 * An event loop as a waiter of {@link WhoPolls}. After a transfer it polls for what comes next, on
 * every lane that its channels have used, and serves its channels between the steps. Only the
 * loop's thread uses it.
 */
public final class LoopWaiter {

  private final List<QueueLane> entered = new ArrayList<>();
  private boolean waiting;
  private long waitingSince;
  private long lastPoll;

  /** When the loop last stopped waiting, or woke up, for a transfer. */
  private long busySince;

  /** Notes a transfer on a lane, and returns whether to call {@link #poll} soon. */
  public boolean noteTransfer(QueueLane lane) {
    WhoPolls who = lane.poller.whoPolls;
    if (waiting) {
      waiting = false;
      busySince = lastPoll;
      who.noteResult(lane, waitingSince);
    }
    if (entered.contains(lane)) {
      return true;
    }
    long now = System.nanoTime();
    if (entered.isEmpty()) {
      busySince = now;
    }
    entered.add(lane);
    if (who.enter(lane, now)) {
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
    lastPoll = now;
    if (!waiting) {
      waiting = true;
      waitingSince = now;
      for (int i = 0; i < entered.size(); i++) {
        QueueLane lane = entered.get(i);
        lane.poller.whoPolls.noteBusy(lane, now - busySince, now);
      }
    }
    for (int i = entered.size() - 1; i >= 0; i--) {
      QueueLane lane = entered.get(i);
      if (!lane.poller.whoPolls.step(lane, null, waitingSince, now)) {
        leave(entered.remove(i));
      }
    }
    waiting = isPolling();
    return waiting;
  }

  /** Polls a lane once in the middle of a task, if the loop is its waiter and has the stack. */
  public void pollMeanwhile(QueueLane lane) {
    if (!entered.contains(lane)) {
      return;
    }
    try {
      StackRoom.forNestedCalls();
    } catch (StackOverflowError _) {
      return;
    }
    long now = System.nanoTime();
    var _ = lane.poller.whoPolls.step(lane, null, now, now);
  }

  /** Hands the polling back to the pollers. */
  public void stop() {
    waiting = false;
    while (!entered.isEmpty()) {
      leave(entered.removeLast());
    }
  }

  private static void leave(QueueLane lane) {
    lane.poller.whoPolls.leave(lane);
  }
}
