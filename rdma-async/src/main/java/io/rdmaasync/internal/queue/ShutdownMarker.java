<<<<<<< Updated upstream
package io.rdmaasync.internal.engine;

import io.rdmaasync.RdmaException;
=======
package io.rdmaasync.internal.queue;

import io.rdmaasync.RdmaException;
import io.rdmaasync.internal.base.LibraryThreads;
import io.rdmaasync.internal.memory.AbstractLocalMemory;
>>>>>>> Stashed changes
import org.jspecify.annotations.Nullable;

/**
 * The last entry of a send queue that is shutting down. It takes its place in the order of calls,
 * makes the queue refuse what comes after it, and finishes when all before it have.
 */
<<<<<<< Updated upstream
final class Fence extends Operation<@Nullable Void> {
  final RdmaException refusal;

  /** Joins the queue right before the fence, however long the backlog is. It holds no memory. */
  final @Nullable Operation<?> last;

  Fence(WorkQueue queue, RdmaException refusal, @Nullable Operation<?> last) {
    super(queue, Local.EMPTY);
=======
public final class ShutdownMarker extends Operation<@Nullable Void> {
  private final RdmaException refusal;

  /** Joins the queue right before the marker, however long the backlog is. It holds no memory. */
  private final @Nullable Operation<?> last;

  public ShutdownMarker(WorkQueue queue, RdmaException refusal, @Nullable Operation<?> last) {
    super(queue, AbstractLocalMemory.EMPTY);
>>>>>>> Stashed changes
    this.last = last;
    this.refusal = refusal;
  }

<<<<<<< Updated upstream
  void pass() {
    Background.release().execute(() -> finish(null));
  }

  @Override
  String name() {
=======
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
>>>>>>> Stashed changes
    return "shutdown";
  }

  @Override
  int size() {
    return 0;
  }

  @Override
<<<<<<< Updated upstream
  void stage(long id) {}
=======
  protected void stage(long id) {}
>>>>>>> Stashed changes
}
