package io.rdmaasync.internal.engine;

import io.rdmaasync.RdmaException;
import org.jspecify.annotations.Nullable;

/**
 * The last entry of a send queue that is shutting down. It takes its place in the order of calls,
 * makes the queue refuse what comes after it, and finishes when all before it have.
 */
final class Fence extends Operation<@Nullable Void> {
  final RdmaException refusal;

  /** Joins the queue right before the fence, however long the backlog is. It holds no memory. */
  final @Nullable Operation<?> last;

  Fence(WorkQueue queue, RdmaException refusal, @Nullable Operation<?> last) {
    super(queue, Local.EMPTY);
    this.last = last;
    this.refusal = refusal;
  }

  void pass() {
    Background.release().execute(() -> finish(null));
  }

  @Override
  String name() {
    return "shutdown";
  }

  @Override
  int size() {
    return 0;
  }

  @Override
  void stage(long id) {}
}
