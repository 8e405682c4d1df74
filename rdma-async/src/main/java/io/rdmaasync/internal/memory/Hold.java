package io.rdmaasync.internal.memory;

import io.rdmaasync.RdmaException;
import java.util.Arrays;
import java.util.Collection;
import java.util.LinkedHashSet;
import java.util.List;

/** Keeps an operation's memory from being freed, from the call until the device is done with it. */
public sealed interface Hold permits HoldCount, Hold.Group {
  Hold NOTHING = new Group(List.of());

  /** Takes the hold, unless its object is closed. */
  boolean take();

  /** Releases the hold of so many operations. */
  void release(int operations);

  default void release() {
    release(1);
  }

  /**
   * Ends an operation's hold although the device may still reach the memory. That memory never
   * counts as idle again.
   */
  void abandon(RdmaException why);

  boolean isClosed();

  /** Returns one hold on all of them. */
  static Hold all(Collection<? extends Hold> holds) {
    var distinct = new LinkedHashSet<Hold>(holds);
    distinct.remove(NOTHING);
    return distinct.size() == 1 ? distinct.getFirst() : new Group(distinct);
  }

  static Hold both(Hold first, Hold second) {
    return new Group(List.of(first, second));
  }

  /** Several holds, taken all or not at all. */
  final class Group implements Hold {
    private final Hold[] holds;

    private Group(Collection<Hold> holds) {
      this.holds = holds.toArray(Hold[]::new);
    }

    @Override
    public boolean take() {
      for (int i = 0; i < holds.length; i++) {
        if (!holds[i].take()) {
          releaseFirst(i, 1);
          return false;
        }
      }
      return true;
    }

    @Override
    public void release(int operations) {
      releaseFirst(holds.length, operations);
    }

    @Override
    public void abandon(RdmaException why) {
      Arrays.stream(holds).forEach(hold -> hold.abandon(why));
    }

    @Override
    public boolean isClosed() {
      return Arrays.stream(holds).anyMatch(Hold::isClosed);
    }

    private void releaseFirst(int count, int operations) {
      for (int i = 0; i < count; i++) {
        holds[i].release(operations);
      }
    }
  }
}
