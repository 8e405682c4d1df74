package io.rdmaasync.internal.queue;

import org.jspecify.annotations.Nullable;

/** A call that can wait in {@link PendingCalls}. */
public abstract class PendingCall<T extends @Nullable Object> extends PolledFuture<T> {
  // Its neighbours while it waits. Its owner's lock guards them.
  @Nullable PendingCall<?> older;
  @Nullable PendingCall<?> newer;
}
