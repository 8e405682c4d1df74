package io.rdmaasync.internal.queue;

import static java.util.Objects.requireNonNull;

import io.rdmaasync.RdmaException;
import io.rdmaasync.RdmaException.Kind;
import io.rdmaasync.internal.provider.Completions;
import io.rdmaasync.internal.provider.ReceiveChain;
import io.rdmaasync.internal.provider.SendChain;
import io.rdmaasync.internal.provider.WorkChain;
import io.rdmaasync.internal.runtime.LibraryThreads;
import io.rdmaasync.internal.runtime.PaddedLong;
import io.rdmaasync.internal.runtime.RdmaFuture;
import io.rdmaasync.internal.runtime.Shortage;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.locks.LockSupport;
import org.jspecify.annotations.Nullable;

/**
 * The posting half of a send, receive or shared receive queue. To post is to give a request to the
 * device. This class keeps the order of the calls, and no caller ever waits:
 *
 * <ol>
 *   <li>A caller that finds the lock free becomes the <em>poster</em>, and posts its own operation.
 *   <li>A caller that finds it taken pushes its operation on the <em>inbox</em>, a lock-free stack,
 *       and marks the lock.
 *   <li>The poster cannot unlock a marked lock. It posts the whole inbox as one chain of requests,
 *       which costs the device one notification, and tries again.
 *   <li>What the device has no room for waits in the <em>backlog</em>. When completions have made
 *       room, the polling thread becomes the poster.
 * </ol>
 */
public abstract class WorkQueue {
  /** The lock's state while nobody posts. */
  private static final long FREE = 0;

  /** One thread posts. */
  private static final long TAKEN = 1;

  /** Work came meanwhile, so the poster's unlock fails, and it goes round again. */
  private static final long TAKEN_WITH_MORE_TO_DO = 2;

  /** After this many turns of others' work, a caller passes the held lock to the poller. */
  private static final int MAX_TURNS = 16;

  /** A long backlog goes out in chains of this length, so that the device starts early. */
  private static final int MAX_CHAIN = 64;

  public final int depth;

  public final Poller poller;
  public final QueueLane lane;
  final QueueOwner owner;

  /** The upper half of each request's id, by which {@link QueueTable} finds this queue. */
  public long tag;

  private final PaddedLong lock = PaddedLong.create();
  private final @Nullable WorkChain chain;

  // The chain as its two types. A provider's may be both, so ask an operation for its direction.
  private final @Nullable SendChain sendChain;
  private final @Nullable ReceiveChain receiveChain;

  private final int backlogLimit;
  private final boolean sendsSkipBacklogLimit;
  private final Inbox inbox = new Inbox();
  private final Backlog backlog = new Backlog();
  private final AtomicLong failures = new AtomicLong();
  private final AtomicLong errors = new AtomicLong();
  private @Nullable RdmaException refusal;

  /** What {@link #close} has yet to fail. A backlog links them without needing heap. */
  private final Backlog unposted = new Backlog();

  /** Whether taking a completion has thrown. The polling lock guards it. */
  private boolean missedCompletion;

  private volatile boolean waitingForRoom;
  private volatile boolean stopped;
  private volatile boolean endIsExpected;
  private volatile @Nullable RdmaException unstoppable;

  /**
   * The sizes of a queue.
   *
   * @param depth how many requests the device holds
   * @param backlog how many further operations may wait
   * @param sendsSkipBacklog whether plain sends wait even past that, as their caller bounds them
   */
  public record Limits(int depth, int backlog, boolean sendsSkipBacklog) {}

  /** Without a chain, this is the receive side of a queue pair that uses a shared queue. */
  protected WorkQueue(QueueOwner owner, QueueLane lane, @Nullable WorkChain chain, Limits limits) {
    this.owner = owner;
    this.lane = lane;
    this.poller = lane.poller;
    this.sendChain = chain instanceof SendChain sends ? sends : null;
    this.receiveChain = chain instanceof ReceiveChain receives ? receives : null;
    this.chain = chain;
    this.depth = limits.depth();
    this.backlogLimit = limits.backlog();
    this.sendsSkipBacklogLimit = limits.sendsSkipBacklog();

    PostingFailures.load();
  }

  /** Returns whether the device has room for so many more requests. */
  protected abstract boolean hasRoom(int requests);

  /** Gives the operation its slots, and returns the id of its first request. */
  protected abstract long occupy(Operation<?> operation);

  /**
   * Takes one completion. {@link #afterCompletions} follows before long. If it throws, the
   * operation must still be there for {@link #failPosted}.
   */
  protected abstract void complete(Completions completions, int index, CompletionBatch batch);

  /** Fails what the device still had when it was destroyed. It must be safe to repeat. */
  protected abstract void failPosted(RdmaException cause, CompletionBatch batch);

  public final SendChain sendChain() {
    return requireNonNull(sendChain);
  }

  public final ReceiveChain receiveChain() {
    return requireNonNull(receiveChain);
  }

  public final <T extends @Nullable Object> Operation<T> submit(Operation<T> operation) {
    if (!operation.memory.hold.take()) {
      operation.claimUnshared();
      operation.finish(
          operation.notPosted(
              new RdmaException(Kind.CLOSED, "its memory or address handle is closed")));
    } else if (!operation.isReceive() && poller.whoPolls.shouldDeferPosts(lane)) {
      if (inbox.add(operation) && !lane.deferredPosts.add(this)) {
        signal();
      }
    } else if (inbox.isEmpty() && lock.compareAndSet(FREE, TAKEN)) {
      postOwn(operation);
      if (!lock.compareAndSet(TAKEN, FREE)) {
        postAndUnlock();
      }
    } else {
      inbox.add(operation);
      signal();
    }
    return operation;
  }

  /** Returns a future that has failed without reaching the queue. */
  public final <T extends @Nullable Object> CompletableFuture<T> refuse(
      String name, RdmaException cause) {
    noteFailed(cause);
    return RdmaFuture.failed(OperationException.because(name, cause, owner.origin(), false, -1));
  }

  /** Returns the lane on which a thread should wait for this queue's results. */
  public QueueLane laneToWaitOn() {
    return lane;
  }

  /**
   * Takes one completion. If that throws, the owner ends, and no later completion is delivered,
   * since that would hide the gap.
   */
  final void take(Completions completions, int index, CompletionBatch batch) {
    try {
      if (!missedCompletion) {
        complete(completions, index, batch);
      }
    } catch (RuntimeException | Error e) {
      missedCompletion = true;
      owner.fail(Shortage.explain(e));
    }
  }

  /** Posts from the backlog if completions have made the room that it waits for. */
  void afterCompletions() {
    if (waitingForRoom) {
      signal();
    }
  }

  final void noteWithdrawn() {
    if (backlog.noteWithdrawn()) {
      signal();
    }
  }

  /**
   * Counts a failed operation. One that a close ends is no error, or every connection would have
   * some.
   */
  public final void noteFailed(RdmaException cause) {
    failures.incrementAndGet();
    boolean orderly =
        cause.kind() == Kind.PEER_CLOSED || (endIsExpected && cause.kind() == Kind.PEER_LOST);
    if (cause.kind() != Kind.CLOSED && !orderly) {
      errors.incrementAndGet();
    }
  }

  /** Counts the loss of the peer as no error from now on. */
  public final void expectEnd() {
    endIsExpected = true;
  }

  /** Returns the operations that failed for any reason. */
  public final long failures() {
    return failures.get();
  }

  public final long errors() {
    return errors.get();
  }

  final int backlog() {
    return backlog.size();
  }

  /** Posts nothing more. New operations wait for {@link #close} to tell them why. */
  public final void stop() {
    stopped = true;
  }

  /** After {@link #stop}, waits until no thread is inside the provider's post. */
  public final void awaitPoster() {
    lockAsPoster();
    postAndUnlock();
  }

  /** Notes, before {@link #close}, that the device may go on using the memory of what is posted. */
  public final void noteUnstoppable(RdmaException why) {
    unstoppable = why;
  }

  /** Ends the hold of a posted operation that will get no completion. */
  protected final void endHold(Operation<?> operation) {
    RdmaException why = unstoppable;
    if (why == null) {
      operation.memory.hold.release();
    } else {
      operation.memory.hold.abandon(why);
    }
  }

  /** Fails all operations, present and future. The provider's queue must be gone or unstoppable. */
  public final void close(RdmaException cause) {

    lockAsPoster();
    try {
      admitAll(inbox.takeAll());
      refusal = cause;
      for (Operation<?> first = backlog.peek(); first != null; first = backlog.peek()) {
        if (backlog.claim(first)) {
          first.memory.hold.release();
          unposted.add(first);
        }
      }
    } finally {
      postAndUnlock();
    }
    poller.call(
        batch -> {
          failPosted(cause, batch);
          for (Operation<?> first; (first = unposted.peek()) != null; unposted.unlink(first)) {
            first.report(first.notPosted(cause), batch);
          }
        });
  }

  private void lockAsPoster() {
    while (!lock.compareAndSet(FREE, TAKEN)) {
      LockSupport.parkNanos(20_000);
    }
  }

  /** Posts what waits, or has the current poster do so. */
  final void signal() {
    if (lock.getAndSet(TAKEN_WITH_MORE_TO_DO) == FREE) {
      postAndUnlock();
    }
  }

  /** Works as the poster until there is nothing to do, then frees the queue. */
  private void postAndUnlock() {
    for (int turn = 1; ; turn++) {
      lock.set(TAKEN);
      admitAll(postWhatFits(inbox.takeAll()));
      backlog.purgeIfDue();
      postBacklog();
      if (lock.compareAndSet(TAKEN, FREE) || (turn >= MAX_TURNS && passOn())) {
        return;
      }
    }
  }

  /** Passes the held lock to another thread, or returns false if there is no heap for that. */
  private boolean passOn() {
    try {
      if (refusal == null) {
        poller.execute(_ -> postAndUnlock());
      } else {
        // The poller may have gone with the device.
        LibraryThreads.prompt().execute(this::postAndUnlock);
      }
      return true;
    } catch (OutOfMemoryError e) {
      return false;
    }
  }

  private void postOwn(Operation<?> operation) {
    if (canSkipBacklog(operation)) {
      operation.claimUnshared();
      try {
        operation.start();
        requireNonNull(chain).post();
      } catch (RuntimeException | Error e) {
        postFailed(e);
      }
    } else {
      admit(operation, /* shared= */ false);
      postBacklog();
    }
  }

  private boolean canSkipBacklog(Operation<?> operation) {
    int size = operation.size();
    return size > 0 && refusal == null && backlog.isEmpty() && !stopped && hasRoom(size);
  }

  /** Posts linked operations until one has to wait, and returns that one. */
  private @Nullable Operation<?> postWhatFits(@Nullable Operation<?> oldest) {
    try {
      int staged = 0;
      while (oldest != null && canSkipBacklog(oldest) && oldest.claim()) {
        Operation<?> operation = oldest;
        oldest = operation.next;
        operation.next = null;
        staged = stage(operation, staged);
      }
      if (staged > 0) {
        requireNonNull(chain).post();
      }
    } catch (RuntimeException | Error e) {
      postFailed(e);
    }
    return oldest;
  }

  /** Adds to a chain of so many requests, posts it if it is long, and returns its new length. */
  private int stage(Operation<?> operation, int staged) {
    operation.start();
    if (staged + operation.size() < MAX_CHAIN) {
      return staged + operation.size();
    }
    requireNonNull(chain).post();
    return 0;
  }

  private void admitAll(@Nullable Operation<?> oldest) {
    while (oldest != null) {
      Operation<?> newer = oldest.next;
      oldest.next = null;
      admit(oldest, /* shared= */ true);
      oldest = newer;
    }
  }

  private void admit(Operation<?> operation, boolean shared) {
    RdmaException cause = refusal;
    if (cause == null && isOverloadedBy(operation)) {
      cause = PostingFailures.overloaded(!operation.isReceive(), depth, backlogLimit);
    }
    if (cause == null) {
      operation.onAdmitted();
      backlog.add(operation);
    } else if (operation.claim()) {
      operation.memory.hold.release();
      PostingFailures.refuse(operation, cause, shared);
    } else {
      backlog.forgetWithdrawn();
    }
  }

  private boolean isOverloadedBy(Operation<?> operation) {
    if (stopped
        || backlog.size() < backlogLimit
        || operation.size() == 0
        || (sendsSkipBacklogLimit && operation.isSend())) {
      return false;
    }
    postBacklog();
    return backlog.size() >= backlogLimit && !(backlog.isEmpty() && hasRoom(operation.size()));
  }

  private void postBacklog() {
    try {
      int staged = 0;
      for (Operation<?> first = backlog.peek(); first != null && !stopped; first = backlog.peek()) {
        if (!hasRoomOrAsksForIt(first)) {
          break;
        }
        if (backlog.claim(first)) {
          staged = stage(first, staged);
        }
      }
      if (staged > 0) {
        requireNonNull(chain).post();
      }
      if (waitingForRoom && backlog.isEmpty()) {
        waitingForRoom = false;
      }
    } catch (RuntimeException | Error e) {
      postFailed(e);
    }
  }

  private boolean hasRoomOrAsksForIt(Operation<?> operation) {
    int needed = operation.roomNeeded();
    if (hasRoom(needed)) {
      return true;
    }
    // Set the flag, then look again. Whoever polls frees room, then reads the flag. So at least one
    // of the two sees the other, and the backlog cannot get stuck.
    waitingForRoom = true;
    return hasRoom(needed);
  }

  private void postFailed(Throwable error) {
    stop();
    PostingFailures.breakOwner(owner, error);
  }

  /** Refuses all later operations, and queues a last one however long the backlog is. */
  final void refuseFromNowOn(RdmaException cause, @Nullable Operation<?> last) {
    refusal = cause;
    if (last != null) {
      backlog.add(last);
    }
  }
}
