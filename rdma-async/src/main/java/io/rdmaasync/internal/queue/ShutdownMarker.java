package io.rdmaasync.internal.queue;

import io.rdmaasync.RdmaException;
import io.rdmaasync.internal.memory.AbstractLocalMemory;
import io.rdmaasync.internal.runtime.LibraryThreads;
import org.jspecify.annotations.Nullable;

/**
 * The last entry of a send queue that is shutting down. It takes its place in the order of calls,
 * makes the queue refuse what comes after it, and finishes when all before it have.
 */
public final class ShutdownMarker extends Operation<@Nullable Void> {
  private final RdmaException refusal;

  /** Joins the queue right before the marker, however long the backlog is. It holds no memory. */
  private final @Nullable Operation<?> last;

  public ShutdownMarker(WorkQueue queue, RdmaException refusal, @Nullable Operation<?> last) {
    super(queue, AbstractLocalMemory.EMPTY);
    this.last = last;
    this.refusal = refusal;
  }

  @Override
  void onAdmitted() {
    queue.refuseFromNowOn(refusal, last);
  }

  /** All of the queue's room is free once every earlier operation has finished. */
  @Override
  int roomNeeded() {
    return queue.depth;
  }

  @Override
  RdmaException notPosted(RdmaException cause) {
    return cause;
  }

  @Override
  void start() {
    LibraryThreads.release().execute(() -> finish(null));
  }

  @Override
  public String name() {
    return "shutdown";
  }

  @Override
  int size() {
    return 0;
  }

  @Override
  protected void stage(long id) {}
}
