package io.rdmaasync.internal.channel;

import io.rdmaasync.internal.queue.PolledFuture;
import org.jspecify.annotations.Nullable;

/** A call that can wait in {@link PendingCalls}. */
abstract class PendingCall<T extends @Nullable Object> extends PolledFuture<T> {
  // Its neighbours while it waits. The channel's lock guards them.
  @Nullable PendingCall<?> older;
  @Nullable PendingCall<?> newer;
}
