package io.rdmaasync.internal.queue;

import java.util.concurrent.atomic.AtomicInteger;
import org.jspecify.annotations.Nullable;

/** The operations that wait for room, oldest first. Only its queue's current poster changes it. */
final class Backlog {
  private static final int PURGE_THRESHOLD = 64;

  /** Withdrawn operations that are still linked here, or on their way here. */
  private final AtomicInteger withdrawn = new AtomicInteger();

  private @Nullable Operation<?> head;
  private @Nullable Operation<?> tail;

  /** One thread at a time writes it, so it needs no atomic update and no fence. */
  private final AtomicInteger linked = new AtomicInteger();

  boolean isEmpty() {
    return head == null;
  }

  /** Returns how many operations wait. Any thread may call it. */
  int size() {
    return Math.max(0, linked.get() - withdrawn.get());
  }

  /**
   * Counts a withdrawal, and returns whether {@link #purgeIfDue} has work. Any thread may call it.
   */
  boolean noteWithdrawn() {
    withdrawn.incrementAndGet();
    return isPurgeDue();
  }

  /**
   * A purge walks the whole list. Waiting until half are withdrawn keeps the cost for each
   * constant.
   */
  private boolean isPurgeDue() {
    return withdrawn.get() > Math.max(PURGE_THRESHOLD, linked.get() / 2);
  }

  /** Takes back the count of a withdrawn operation that is not, or no longer, linked here. */
  void forgetWithdrawn() {
    withdrawn.decrementAndGet();
  }

  /** Returns the oldest operation that has not been withdrawn. */
  @Nullable Operation<?> peek() {
    while (head != null && head.isWithdrawn()) {
      unlink(head);
      forgetWithdrawn();
    }
    return head;
  }

  /** Removes what {@link #peek} returned, and says whether it could still be claimed. */
  boolean claim(Operation<?> first) {
    unlink(first);
    if (first.claim()) {
      return true;
    }
    forgetWithdrawn();
    return false;
  }

  /** Unlinks withdrawn operations, which would pile up behind a full queue. */
  void purgeIfDue() {
    if (!isPurgeDue()) {
      return;
    }
    for (int i = linked.get(); i > 0 && head != null; i--) {
      Operation<?> first = head;
      unlink(first);
      if (first.isWithdrawn()) {
        forgetWithdrawn();
      } else {
        add(first);
      }
    }
  }

  void add(Operation<?> operation) {
    operation.next = null;
    if (tail == null) {
      head = operation;
    } else {
      tail.next = operation;
    }
    tail = operation;
    linked.setRelease(linked.getPlain() + 1);
  }

  void unlink(Operation<?> first) {
    head = first.next;
    first.next = null;
    if (head == null) {
      tail = null;
    }
    linked.setRelease(linked.getPlain() - 1);
  }
}
