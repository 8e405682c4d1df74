package io.rdmaasync.internal.queue;

import org.jspecify.annotations.Nullable;

/** A call that can wait in {@link PendingCalls}. */
public abstract class PendingCall<T extends @Nullable Object> extends PolledFuture<T> {
  // The calls before and after this one, while it waits. The owner's lock guards them.
  @Nullable PendingCall<?> older;
  @Nullable PendingCall<?> newer;
}
