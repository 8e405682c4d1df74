package io.rdmaasync.internal.engine;

import io.rdmaasync.RdmaException;
import io.rdmaasync.RdmaException.Kind;
import io.rdmaasync.internal.provider.Completions;
import io.rdmaasync.internal.provider.WorkChain;
import java.util.ArrayList;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.atomic.AtomicReference;
import java.util.concurrent.locks.LockSupport;
import org.jspecify.annotations.Nullable;

/**
 * The posting half of a send, receive or shared receive queue: order, back-pressure, and one
 * doorbell for concurrent callers.
 *
 * <p>No caller waits. One that finds the queue free becomes its poster, and posts its own
 * operation. One that finds it taken leaves its operation in the inbox, and the poster sends all of
 * those in one chain before it leaves. What the device has no room for waits in the backlog, and
 * the poller becomes the poster when it has made room.
 */
abstract class WorkQueue {
  private static final int LOCK = Cells.POSTER;
  private static final long FREE = 0;
  private static final long TAKEN = 1;
  private static final long TAKEN_WITH_MORE_TO_DO = 2;

  /** After this many turns of others' work, a caller leaves the rest to the poller. */
  private static final int MAX_TURNS = 16;

  /** A long backlog goes out in chains of this length, so that the device starts early. */
  private static final int MAX_CHAIN = 64;

  final long[] cells = Cells.create();
  final int depth;
  final JoinSpin joinSpin;
  final Poller poller;
  final QueueOwner owner;

  /** The upper half of each request's id, by which {@link QueueTable} finds this queue. */
  long tag;

  private final int backlogLimit;
  private final AtomicReference<@Nullable Operation<?>> inbox = new AtomicReference<>();
  private final Backlog backlog = new Backlog();
  private final AtomicLong errors = new AtomicLong();
  private @Nullable RdmaException refusal;
  private volatile boolean starved;
  private volatile boolean stopped;

  WorkQueue(QueueOwner owner, Poller poller, int depth, int backlogLimit) {
    this.owner = owner;
    this.poller = poller;
    this.depth = depth;
    this.backlogLimit = backlogLimit;
    this.joinSpin = new JoinSpin(poller.allowsJoinSpin());
  }

  /** Returns whether the device has room for so many more requests. */
  abstract boolean hasRoom(int requests);

  /** Gives the operation its slots, and returns the id of its first request. */
  abstract long occupy(Operation<?> operation);

  abstract WorkChain chain();

  /** Takes one completion, on the poller. {@link #afterCompletions} follows before long. */
  abstract void complete(Completions completions, int index, Finished finished);

  /** Fails what the device still had when it was destroyed, on the poller. */
  abstract void failPosted(RdmaException cause, Finished finished);

  final <T extends @Nullable Object> Operation<T> submit(Operation<T> operation) {
    if (!operation.memory.hold.take()) {
      operation.claimUnshared();
      operation.finish(
          unstarted(
              operation, new RdmaException(Kind.CLOSED, "its memory or address handle is closed")));
    } else if (Cells.compareAndSet(cells, LOCK, FREE, TAKEN)) {
      postOwn(operation);
      if (!Cells.compareAndSet(cells, LOCK, TAKEN, FREE)) {
        serve();
      }
    } else {
      Operation<?> newest;
      do {
        newest = inbox.get();
        operation.next = newest;
      } while (!inbox.compareAndSet(newest, operation));
      signal();
    }
    return operation;
  }

  /** Returns a future that has failed without reaching the queue. */
  final <T extends @Nullable Object> CompletableFuture<T> refuse(String name, RdmaException cause) {
    errors.incrementAndGet();
    return RdmaFuture.failed(OperationException.because(name, cause, owner.peer(), false, -1));
  }

  /** Posts from the backlog if completions have made the room that it waits for. */
  void afterCompletions() {
    if (starved) {
      signal();
    }
  }

  final void noteWithdrawn() {
    backlog.noteWithdrawn();
  }

  final void noteError() {
    errors.incrementAndGet();
  }

  final long errors() {
    return errors.get();
  }

  final int backlog() {
    return backlog.size();
  }

  /** Posts nothing more. New operations wait for {@link #close} to tell them why. */
  final void stop() {
    stopped = true;
  }

  /** After {@link #stop}, waits until no thread is inside the provider's post. */
  final void awaitPoster() {
    seize();
    serve();
  }

  /** Fails all operations, present and future. The provider's queue must be gone. */
  final void close(RdmaException cause) {
    var waiting = new ArrayList<Operation<?>>();
    seize();
    admitInbox();
    refusal = cause;
    for (Operation<?> first = backlog.peek(); first != null; first = backlog.peek()) {
      if (backlog.claim(first)) {
        first.memory.hold.release();
        waiting.add(first);
      }
    }
    serve();
    poller.call(
        finished -> {
          failPosted(cause, finished);
          waiting.forEach(operation -> finished.add(operation, unstarted(operation, cause)));
        });
  }

  private void seize() {
    while (!Cells.compareAndSet(cells, LOCK, FREE, TAKEN)) {
      LockSupport.parkNanos(20_000);
    }
  }

  private void signal() {
    if (Cells.swap(cells, LOCK, TAKEN_WITH_MORE_TO_DO) == FREE) {
      serve();
    }
  }

  /** Works as the poster until there is nothing to do, then frees the queue. */
  private void serve() {
    for (int turn = 0; turn < MAX_TURNS; turn++) {
      Cells.set(cells, LOCK, TAKEN);
      admitInbox();
      postBacklog();
      if (Cells.compareAndSet(cells, LOCK, TAKEN, FREE)) {
        return;
      }
    }
    if (refusal == null) {
      poller.execute(_ -> serve());
    } else {
      Background.virtual().execute(this::serve); // the poller may have gone with the device
    }
  }

  private void postOwn(Operation<?> operation) {
    int size = operation.size();
    if (size > 0 && refusal == null && backlog.isEmpty() && !stopped && hasRoom(size)) {
      operation.claimUnshared();
      try {
        operation.stage(occupy(operation));
        chain().post();
      } catch (RuntimeException | Error e) {
        postFailed(e);
      }
    } else {
      admit(operation, Runnable::run);
      postBacklog();
    }
  }

  private void admitInbox() {
    if (inbox.get() == null) {
      return;
    }
    Operation<?> oldest = null;
    for (Operation<?> newest = inbox.getAndSet(null); newest != null; ) {
      Operation<?> older = newest.next;
      newest.next = oldest;
      oldest = newest;
      newest = older;
    }
    while (oldest != null) {
      Operation<?> newer = oldest.next;
      oldest.next = null;
      // Its caller may have added stages by now, and those must not run on the poster.
      admit(oldest, Background.virtual());
      oldest = newer;
    }
  }

  private void admit(Operation<?> operation, Executor failOn) {
    RdmaException cause = refusal;
    if (cause == null && operation instanceof Fence fence) {
      refusal = fence.refusal;
      if (fence.last != null) {
        backlog.add(fence.last);
      }
    } else if (cause == null && isOverloadedBy(operation)) {
      cause =
          new RdmaException(
              Kind.OVERLOADED,
              depth
                  + " operations are posted and "
                  + backlogLimit
                  + " more wait. Await some before starting more, or raise QueuePairOptions.withBacklogLimit");
    }
    if (cause == null) {
      backlog.add(operation);
    } else if (operation.claim()) {
      operation.memory.hold.release();
      RdmaException error = unstarted(operation, cause);
      failOn.execute(() -> operation.finish(error));
    } else {
      backlog.forgetWithdrawn();
    }
  }

  private boolean isOverloadedBy(Operation<?> operation) {
    if (stopped || backlog.size() < backlogLimit || operation.isExemptFromBacklogLimit()) {
      return false;
    }
    postBacklog();
    return backlog.size() >= backlogLimit && !(backlog.isEmpty() && hasRoom(operation.size()));
  }

  private void postBacklog() {
    try {
      int staged = 0;
      for (Operation<?> first = backlog.peek(); first != null && !stopped; first = backlog.peek()) {
        if (!fitsOrStarves(first)) {
          break;
        }
        if (!backlog.claim(first)) {
          continue;
        }
        if (first instanceof Fence fence) {
          fence.pass();
          continue;
        }
        first.stage(occupy(first));
        staged += first.size();
        if (staged >= MAX_CHAIN) {
          chain().post();
          staged = 0;
        }
      }
      if (staged > 0) {
        chain().post();
      }
      if (starved && backlog.isEmpty()) {
        starved = false;
      }
    } catch (RuntimeException | Error e) {
      postFailed(e);
    }
  }

  private boolean fitsOrStarves(Operation<?> operation) {
    int needed = operation instanceof Fence ? depth : operation.size();
    if (hasRoom(needed)) {
      return true;
    }
    // The poller frees room and then reads this flag; here the order is the reverse.
    starved = true;
    return hasRoom(needed);
  }

  private void postFailed(Throwable error) {
    stop();
    if (error instanceof RdmaException refused) {
      owner.postRefused(refused);
    } else {
      owner.fail(new RdmaException(Kind.DEVICE, "posting failed: " + error, error));
    }
  }

  private RdmaException unstarted(Operation<?> operation, RdmaException cause) {
    if (operation instanceof Fence) {
      return cause;
    }
    errors.incrementAndGet();
    return OperationException.because(
        operation.name(), cause, owner.peer(), false, operation instanceof BatchOperation ? 0 : -1);
  }
}
