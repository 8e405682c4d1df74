package io.rdmaasync.internal.rpc;

import io.rdmaasync.CallOptions;
import io.rdmaasync.internal.runtime.SpinLock;
import java.util.LinkedHashSet;
import java.util.SequencedSet;
import java.util.concurrent.locks.LockSupport;
import org.jspecify.annotations.Nullable;

/**
 * A server's {@code maxCalls}: a handler needs a turn to run, and threads get one in order.
 *
 * <p>Unless the user has lowered the limit, each connection also has one turn of its own. Otherwise
 * handlers that call another server could take all turns from the calls which that one makes back.
 */
final class Turns {
  private final SpinLock lock = new SpinLock();
  private final SequencedSet<Turn> line = new LinkedHashSet<>();
  private final boolean connectionsOwnOne;
  private int free;

  Turns(int maxCalls) {
    free = maxCalls;
    connectionsOwnOne = maxCalls >= CallOptions.defaults().maxCalls();
  }

  /** One connection's part in the turns. */
  final class Share {
    private final SequencedSet<Turn> waiting = new LinkedHashSet<>();
    private boolean ownIsFree = connectionsOwnOne;
    private boolean stopped;

    /** Returns the current thread's claim, which has no turn yet. */
    Turn newTurn() {
      return new Turn(this);
    }

    /** Ends the waits, now and later. */
    void stop() {
      try (var _ = lock.hold()) {
        stopped = true;
        while (!waiting.isEmpty()) {
          waiting.getFirst().endWait(Held.NONE);
        }
      }
    }
  }

  private enum Held {
    NONE,
    AWAITED,
    SHARED,
    OWN
  }

  /** A thread's claim to a turn. Only that thread calls it. */
  final class Turn {
    private final Share share;
    private final Thread thread = Thread.currentThread();
    private volatile Held held = Held.NONE;

    private Turn(Share share) {
      this.share = share;
    }

    /** Returns whether it has a turn, or could take one at once. */
    boolean tryTake() {
      try (var _ = lock.hold()) {
        if (held == Held.NONE && share.ownIsFree) {
          share.ownIsFree = false;
          held = Held.OWN;
        } else if (held == Held.NONE && free > 0) {
          free--;
          held = Held.SHARED;
        }
        return held != Held.NONE;
      }
    }

    /** Waits for a turn, and returns false if the connection ends first. */
    boolean take() {
      try (var _ = lock.hold()) {
        if (!tryTake() && !share.stopped) {
          join();
        }
      }
      while (held == Held.AWAITED) {
        LockSupport.park(this);
      }
      return held != Held.NONE;
    }

    private void join() {
      share.waiting.add(this);
      try {
        line.add(this);
      } catch (Error e) {
        share.waiting.remove(this);
        throw e;
      }
      held = Held.AWAITED;
    }

    /** Passes the turn on, if it has one. */
    void release() {
      try (var _ = lock.hold()) {

        Turn next = held == Held.NONE ? null : first(held == Held.OWN ? share.waiting : line);
        if (next != null) {
          next.endWait(held);
        } else if (held == Held.OWN) {
          share.ownIsFree = true;
        } else if (held == Held.SHARED) {
          free++;
        }
        held = Held.NONE;
      }
    }

    private void endWait(Held outcome) {
      line.remove(this);
      share.waiting.remove(this);
      held = outcome;
      LockSupport.unpark(thread);
    }
  }

  private static @Nullable Turn first(SequencedSet<Turn> turns) {
    return turns.isEmpty() ? null : turns.getFirst();
  }
}
