package io.rdmaasync.internal.rpc;

import static java.util.Objects.requireNonNull;

import io.rdmaasync.internal.queue.Finisher;
import io.rdmaasync.internal.queue.PolledFuture;
import io.rdmaasync.internal.queue.QueueLane;
import io.rdmaasync.internal.runtime.LibraryThreads;
import io.rdmaasync.internal.runtime.Shortage;
import java.util.ArrayDeque;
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
  private final Turns.Share turns;

  /** A call that waits for its client gives its turn away, but still counts here. */
  private final int maxRunning;

  /** The open calls that have no thread yet. */
  private final CallLine<IncomingCall> waiting = new CallLine<>();

  /** The newest is first, since that one is the likeliest to be polling still. */
  private final ArrayDeque<WakeUp> idle = new ArrayDeque<>(MAX_IDLE);

  /** The calls that have a thread. One that was cancelled counts until its handler returns. */
  private int running;

  /**
   * Counts the requests that handlers still hold after they have answered. The client has stopped
   * counting those, and may send more.
   */
  private final Window lingering;

  private boolean coming = true;
  private boolean stopped;

  HandlerThreads(ServerConnection connection, CallGreeting limits) {
    this.connection = connection;
    turns = connection.server.turns.new Share();
    maxRunning = Math.min(limits.slots(), connection.server.options.maxCalls());
    lingering = new Window(limits.windowBytes());
  }

  /** Starts the thread that counts as coming. The caller holds no lock. */
  void startThread() {
    LibraryThreads.virtual().execute(this::work);
  }

  void add(IncomingCall call, Finisher finisher) {
    waiting.add(call.place);
    waitingCount.add(call.length());
    wakeIfNeeded(finisher);
  }

  /** Removes a call that has not started. The one behind it may need less room, and start. */
  void remove(IncomingCall call) {
    if (waiting.remove(call.place)) {
      waitingCount.remove(call.length());
      wakeIfNeeded(null);
    }
  }

  /** Notes that a call which has a thread is answered. */
  void linger(IncomingCall call) {
    lingering.hold(call.place);
  }

  /** Ends the threads that have no call. */
  void stop() {
    stopped = true;
    for (WakeUp wakeUp; (wakeUp = idle.peek()) != null; idle.pop()) {
      wakeUp.finish(null);
    }
    turns.stop();
  }

  boolean hasEnded() {
    return stopped && running == 0;
  }

  /** Returns whether a call waits that this connection's limits let start. */
  private boolean mayStartCall() {
    return !stopped && running < maxRunning && waiting.next(lingering) != null;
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

  /** Waits for one call, runs it, and ends. */
  private void work() {
    Turns.Turn turn = null;
    IncomingCall call = null;
    try {
      turn = turns.newTurn();
      boolean needsSuccessor = false;
      while (call == null) {
        WakeUp wakeUp = null;
        try (var _ = connection.lock.hold()) {
          if (!mayStartCall()) {
            coming = false;
            if (stopped || idle.size() == MAX_IDLE) {
              return;
            }
            wakeUp = new WakeUp();
            idle.push(wakeUp);
          } else if (turn.tryTake()) {
            call = take(turn);
            needsSuccessor = mayStartCall() || idle.isEmpty();
            coming = needsSuccessor;
          }
        }
        if (wakeUp != null) {
          turn.release();
          wakeUp.join();
        } else if (call == null && !turn.take()) {
          return;
        }
      }
      if (needsSuccessor) {
        startThread();
      }
      call.run();
    } catch (RuntimeException | Error e) {
      connection.channel.abort(e);
    } finally {
      if (turn != null) {
        turn.release();
      }
      if (call != null) {
        finished(call);
      }
    }
  }

  private IncomingCall take(Turns.Turn turn) {
    IncomingCall call = requireNonNull(waiting.next(lingering));
    waiting.remove(call.place);
    waitingCount.remove(call.length());
    running++;
    call.start(turn);
    return call;
  }

  private void finished(IncomingCall call) {
    boolean needsSuccessor;
    boolean ended;
    try (var _ = connection.lock.hold()) {
      running--;
      call.leave();
      lingering.release(call.place);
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
