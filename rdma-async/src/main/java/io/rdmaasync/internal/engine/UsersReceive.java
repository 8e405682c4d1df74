package io.rdmaasync.internal.engine;

import io.rdmaasync.RdmaException;
import io.rdmaasync.Received;
import io.rdmaasync.internal.memory.AbstractLocalMemory;
import io.rdmaasync.internal.queue.WorkQueue;
import io.rdmaasync.internal.runtime.ClaimFuture;
import io.rdmaasync.internal.runtime.StackRoom;
import java.util.List;
import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;
import org.jspecify.annotations.Nullable;

/**
 * A receive that the user has posted. It cannot be taken back from the device, so once the user has
 * moved on from it, the message that lands in it breaks the queue pair as lost.
 *
 * <p>The user has moved on if the future or all of its stages were cancelled or timed out. After a
 * {@code get} that ended early, the user may yet wait again. That receive is passed over only when
 * the same thread posts a new one, and uses that one first.
 */
final class UsersReceive<T extends Received> extends Receive<T> {
  /** The receives of one queue whose last wait ended early. */
  static final class Left {
    private final Queue<UsersReceive<?>> receives = new ConcurrentLinkedQueue<>();

    private List<UsersReceive<?>> byCurrentThread() {
      if (receives.isEmpty()) {
        return List.of();
      }
      // A receive that was seen just as it was left has not taken itself out.
      receives.removeIf(receive -> receive.hasResult() && receive.isWanted());
      return receives.stream().filter(ClaimFuture::wasLeftByCurrentThread).toList();
    }
  }

  private final Left left;

  /**
   * The receives that the posting thread had stopped waiting for when it posted this one. They are
   * passed over if this one is used first.
   */
  private List<UsersReceive<?>> earlier;

  private volatile boolean passedOver;
  private volatile @Nullable Arrival arrival;

  UsersReceive(
      WorkQueue queue, AbstractLocalMemory memory, @Nullable QueuePairCore source, Left left) {
    super(queue, memory, source);
    this.left = left;
    this.earlier = left.byCurrentThread();
  }

  @Override
  protected boolean takesAnItem() {
    return true;
  }

  @Override
  protected void reconsider() {
    left.receives.remove(this);
    if (isWanted()) {
      passedOver = false;
    } else if (hasOnlyCancelledStages()) {
      passOver();
    } else {
      left.receives.add(this);
    }
  }

  @Override
  protected void onUse() {
    if (!isWanted()) {
      left.receives.remove(this);
    }
    if (earlier.isEmpty()) {
      return;
    }
    StackRoom.forCall();
    earlier.stream().filter(other -> !other.isWanted()).forEach(UsersReceive::passOver);
    earlier = List.of();
    // Its message may have come already, and would hide the gap.
    RdmaException gap = arrival == null ? null : failureForGap();
    if (gap != null) {
      obtrudeException(gap);
    }
  }

  private void passOver() {
    left.receives.remove(this);
    // Whoever polls notes the arrival and then reads this flag, so one of the two sees the other.
    passedOver = true;
    Arrival landed = arrival;
    if (landed != null) {
      noteLoss(landed);
    }
  }

  @Override
  boolean isPassedOverBy(Arrival landed) {
    arrival = landed;
    return passedOver || super.isPassedOverBy(landed);
  }
}
