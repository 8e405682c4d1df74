package io.rdmaasync.internal.rpc;

import io.rdmaasync.internal.queue.Finisher;
import io.rdmaasync.internal.queue.PolledFuture;
import io.rdmaasync.internal.queue.QueueLane;
import io.rdmaasync.internal.runtime.LibraryThreads;
import io.rdmaasync.internal.runtime.Shortage;
import java.util.ArrayDeque;
import java.util.concurrent.Semaphore;
import org.jspecify.annotations.Nullable;

/**
 * The virtual threads that run one connection's calls. Each runs one call and ends, so that no
 * thread-local or interrupt passes to the next. The connection's lock guards this class.
 *
 * <p>Starting or waking a thread costs more than a card's round trip. So threads are started ahead
 * of their calls. One that has finished starts its successor, which waits as {@code join()} does,
 * and so polls for its own request. A second one is parked in reserve, for a request that comes
 * while a handler blocks.
 *
 * <p>At all times a thread is idle, or one is <em>coming</em>: it has been started or woken, and
 * has not yet taken a call. So whoever polls never has to start one, for which the JDK takes a
 * lock. Only the coming thread queues for the server's {@code maxCalls}, so connections take turns
 * there.
 */
final class HandlerThreads {
  private static final int MAX_IDLE = 2;

  /** An idle thread's wait. */
  private final class WakeUp extends PolledFuture<@Nullable Void> {
    @Override
    protected QueueLane lane() {
      return connection.channel.lane();
    }
  }

  final WaitingCount waitingCount = new WaitingCount();

  private final ServerConnection connection;
  private final CallGreeting limits;
  private final Semaphore turns;

  /** The open calls that have no thread yet, oldest first. It has room for all that may be open. */
  private final ArrayDeque<IncomingCall> waiting;

  /** The newest is first, since that one is the likeliest to be polling still. */
  private final ArrayDeque<WakeUp> idle = new ArrayDeque<>(MAX_IDLE);

  /** The calls that have a thread. One that was cancelled counts until its handler returns. */
  private int running;

  /** The bytes of the running calls' separate requests, which are on the heap until they return. */
  private long runningWindowBytes;

  private boolean coming = true;

  /** The coming thread, while it queues for a turn. */
  private @Nullable Thread queueing;

  private boolean stopped;

  HandlerThreads(ServerConnection connection, CallGreeting limits) {
    this.connection = connection;
    this.limits = limits;
    turns = connection.server.turns;
    waiting = new ArrayDeque<>(limits.slots());
  }

  /** Starts the thread that counts as coming. The caller holds no lock. */
  void startThread() {
    LibraryThreads.virtual().execute(this::work);
  }

  void add(IncomingCall call, Finisher finisher) {
    waiting.add(call);
    waitingCount.add(call.length());
    wakeIfNeeded(finisher);
  }

  /** Removes a call that has not started. The one behind it may need less room, and start. */
  void remove(IncomingCall call) {
    if (waiting.remove(call)) {
      waitingCount.remove(call.length());
      wakeIfNeeded(null);
    }
  }

  /** Ends the threads that have no call. */
  void stop() {
    stopped = true;
    for (WakeUp wakeUp; (wakeUp = idle.peek()) != null; idle.pop()) {
      wakeUp.finish(null);
    }
    Thread thread = queueing;
    if (thread != null) {
      LibraryThreads.prompt().execute(thread::interrupt);
    }
  }

  boolean hasEnded() {
    return stopped && running == 0;
  }

  /** Returns whether a call waits, and this connection's limits let the oldest one start. */
  private boolean mayStartCall() {
    IncomingCall next = waiting.peek();
    return next != null
        && !stopped
        && running < limits.slots()
        && (next.windowBytes() == 0 || limits.windowAllows(runningWindowBytes, next.windowBytes()));
  }

  private void wakeIfNeeded(@Nullable Finisher finisher) {
    if (coming || !mayStartCall()) {
      return;
    }
    if (finisher == null) {
      idle.element().finish(null);
    } else {
      // The poller learns from its batch that threads are waiting, and then lets them poll.
      finisher.add(idle.element(), null);
    }
    idle.pop();
    coming = true;
  }

  /** Is the whole life of one thread. */
  private void work() {
    boolean hasTurn = false;
    IncomingCall call = null;
    try {
      boolean needsSuccessor = false;
      while (call == null) {
        WakeUp wakeUp = null;
        try (var _ = connection.lock.hold()) {
          queueing = null;
          if (!mayStartCall()) {
            coming = false;
            if (stopped || idle.size() == MAX_IDLE) {
              return;
            }
            wakeUp = new WakeUp();
            idle.push(wakeUp);
          } else if (hasTurn || (!turns.hasQueuedThreads() && turns.tryAcquire())) {
            hasTurn = true;
            call = take();
            needsSuccessor = mayStartCall() || idle.isEmpty();
            coming = needsSuccessor;
          } else {
            queueing = Thread.currentThread();
          }
        }
        if (wakeUp != null) {
          if (hasTurn) {
            hasTurn = false;
            turns.release();
          }
          wakeUp.join();
        } else if (call == null) {
          turns.acquire();
          hasTurn = true;
        }
      }
      if (needsSuccessor) {
        startThread();
      }
      call.run();
    } catch (InterruptedException e) {
      // The connection has ended while this thread queued for a turn.
    } catch (RuntimeException | Error e) {
      connection.channel.abort(e);
    } finally {
      if (hasTurn) {
        turns.release();
      }
      if (call != null) {
        finished(call);
      }
    }
  }

  private IncomingCall take() {
    IncomingCall call = waiting.remove();
    waitingCount.remove(call.length());
    running++;
    runningWindowBytes += call.windowBytes();
    call.start();
    return call;
  }

  private void finished(IncomingCall call) {
    boolean needsSuccessor;
    boolean ended;
    try (var _ = connection.lock.hold()) {
      running--;
      runningWindowBytes -= call.windowBytes();
      needsSuccessor = !coming && !stopped && (mayStartCall() || idle.size() < MAX_IDLE);
      coming |= needsSuccessor;
      ended = hasEnded();
    }
    if (ended) {
      Shortage.persist(connection.forget);
    } else if (needsSuccessor) {
      try {
        startThread();
      } catch (RuntimeException | Error e) {
        connection.channel.abort(e);
      }
    }
  }
}
