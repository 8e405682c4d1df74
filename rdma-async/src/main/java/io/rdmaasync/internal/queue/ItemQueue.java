package io.rdmaasync.internal.queue;

import static java.util.Objects.requireNonNull;

import io.rdmaasync.internal.runtime.RdmaFuture;
import io.rdmaasync.internal.runtime.SpinLock;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;

/** The calls that wait to take an item. The caller holds the owner's lock, given at creation. */
public final class ItemQueue<T> {
  /** Where the items come from. */
  public interface Source {
    QueueLane lane();

    /** Takes the lock, and gives the items that are there to the calls that wait. */
    void serve(Finisher finisher);
  }

  final Source source;
  final Object owner;

  private final SpinLock lock;
  private final PendingCalls<ItemFuture<T>> calls;

  /** Takes the owner's lock and what names it in messages, and how many calls may wait. */
  public ItemQueue(SpinLock lock, Object owner, long limit, Source source) {
    this.lock = lock;
    this.owner = owner;
    this.calls = new PendingCalls<>(limit);
    this.source = source;
  }

  /** Returns a call that waits, or one that has failed as {@code OVERLOADED}. */
  public CompletableFuture<T> await() {
    var call = new ItemFuture<T>(this);
    return calls.offer(call)
        ? call
        : RdmaFuture.failed(calls.overloaded("receives", owner.toString()));
  }

  public boolean isEmpty() {
    return calls.first() == null;
  }

  /** Gives an item or an {@code RdmaException} to the oldest call. There must be one. */
  public void give(Object outcome, Finisher finisher) {
    ItemFuture<T> call = requireNonNull(calls.first());
    finisher.add(call, outcome);
    call.outcome = outcome;
    calls.remove(call);
  }

  /** Gives the same outcome to every call. */
  public void giveAll(Object outcome, Finisher finisher) {
    while (!isEmpty()) {
      give(outcome, finisher);
    }
  }

  /** Forgets a call that is given up, unless it has been matched: then returns its outcome. */
  @Nullable Object withdraw(ItemFuture<T> call) {
    try (var _ = lock.hold()) {
      calls.remove(call);
      call.withdrawn = true;
      if (call.followers.isEmpty()) {
        return call.outcome;
      }
      bringBackFollowers(call);
    }
    Finisher.after(source::serve);
    return null;
  }

  /** Has a call step out of line or back in, and returns its outcome if it has been matched. */
  @Nullable Object reconsider(ItemFuture<T> call) {
    try (var _ = lock.hold()) {
      if (call.outcome != null || call.withdrawn) {
        return call.outcome;
      }
      if (!call.isWanted()) {
        stepOut(call);
        return null;
      }
      if (calls.contains(call)) {
        return null;
      }
      calls.add(call);
      bringBackFollowers(call);
    }
    Finisher.after(source::serve);
    return null;
  }

  /**
   * A thread that reads ahead has several calls in line, and waits for the first again and again.
   * The others step out with that one, or they would get the items that come before theirs.
   */
  private void stepOut(ItemFuture<T> call) {
    if (!calls.contains(call)) {
      return;
    }
    var followers = new ArrayList<ItemFuture<T>>();
    call.followers = followers;
    for (ItemFuture<T> next;
        (next = calls.after(call)) != null && next.caller == call.caller && next.suspend(); ) {
      followers.add(next);
      calls.remove(next);
    }
    calls.remove(call);
  }

  private void bringBackFollowers(ItemFuture<T> call) {
    for (ItemFuture<T> follower : call.followers) {
      if (follower.outcome == null && !follower.withdrawn && !calls.contains(follower)) {
        follower.resume();
        calls.add(follower);
      }
    }
    call.followers = List.of();
  }
}
