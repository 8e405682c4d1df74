package io.rdmaasync.internal.queue;

import io.rdmaasync.RdmaException;
import io.rdmaasync.RdmaException.Kind;
import org.jspecify.annotations.Nullable;

/**
 * A bounded queue of calls, linked through the calls themselves, so that one which is cancelled or
 * times out leaves at once. Its owner's lock guards it.
 */
@SuppressWarnings("ReferenceEquality") // a call is the very same object
public final class PendingCalls<C extends PendingCall<?>> {
  private final long limit;
  private @Nullable PendingCall<?> oldest;
  private @Nullable PendingCall<?> newest;
  private long size;

  public PendingCalls(long limit) {
    this.limit = limit;
  }

  /** Returns false if the queue is full. */
  public boolean offer(C call) {
    if (size >= limit) {
      return false;
    }
    add(call);
    return true;
  }

  /** Adds the call however many wait. */
  public void add(C call) {
    call.older = newest;
    if (newest == null) {
      oldest = call;
    } else {
      newest.newer = call;
    }
    newest = call;
    size++;
  }

  @SuppressWarnings("unchecked") // only offer links calls here
  public @Nullable C first() {
    return (C) oldest;
  }

  public long size() {
    return size;
  }

  public boolean contains(C call) {
    return call.older != null || oldest == call;
  }

  @SuppressWarnings("unchecked") // only offer links calls here
  @Nullable C after(C call) {
    return (C) call.newer;
  }

  /** Removes the call, if it is here. */
  public void remove(C call) {
    PendingCall<?> older = call.older;
    PendingCall<?> newer = call.newer;
    if (older != null) {
      older.newer = newer;
    } else if (oldest == call) {
      oldest = newer;
    } else {
      return;
    }
    if (newer != null) {
      newer.older = older;
    } else {
      newest = older;
    }
    call.older = null;
    call.newer = null;
    size--;
  }

  /** Returns the failure of a call that {@link #offer} refused. */
  public RdmaException overloaded(String calls, String owner) {
    return new RdmaException(
        Kind.OVERLOADED,
        "%d %s already wait on this %s; await some or, on a queue pair, raise backlogLimit"
            .formatted(limit, calls, owner));
  }
}
