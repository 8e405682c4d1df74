package io.rdmaasync.internal.rpc;

import io.rdmaasync.internal.provider.GrowingQueue;
import io.rdmaasync.internal.queue.Finisher;
import io.rdmaasync.internal.queue.PolledFuture;
import io.rdmaasync.internal.queue.Poller;
import io.rdmaasync.internal.runtime.LibraryThreads;
import io.rdmaasync.internal.runtime.Shortage;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.Queue;
import org.jspecify.annotations.Nullable;

/**
 * The virtual threads that run a server's calls. The server's lock guards this class.
 *
 * <p>Handing a call to another thread costs more than a card's round trip. So a worker that has
 * finished one call takes the next, and if there is none it waits as {@code join()} does, polling
 * for that call itself. Since any handler may block, one further worker is always being woken while
 * a call could start. When that one takes a call, it wakes the next if need be.
 */
final class Workers {
  private static final int MAX_IDLE = 16;

  /** An idle worker's wait. */
  private static final class WakeUp extends PolledFuture<@Nullable Void> {
    private final Poller poller;

    WakeUp(Poller poller) {
      this.poller = poller;
    }

    @Override
    protected Poller poller() {
      return poller;
    }
  }

  private final ServerCore server;
  private final int maxCalls;

  /** The connections that have a call to start, which take turns. */
  private final Queue<ServerConnection> readyConnections = new GrowingQueue<>();

  /** Newest first, since that one is the likeliest to be polling still. */
  private final ArrayDeque<WakeUp> idle = new ArrayDeque<>(MAX_IDLE);

  private int running;
  private boolean waking;
  private boolean stopped;

  Workers(ServerCore server) {
    this.server = server;
    maxCalls = server.options.maxCalls();
  }

  void add(IncomingCall call, Finisher finisher) {
    call.connection.waiting.add(call);
    call.connection.waitingCount.add(call.length());
    markReady(call.connection);
    wakeIfNeeded(finisher);
  }

  /** Removes a call that has not started. */
  void remove(IncomingCall call) {
    ServerConnection connection = call.connection;
    if (connection.waiting.remove(call)) {
      connection.waitingCount.remove(call.length());
    }
    // Another call may be first now, and need more room or less.
    if (connection.ready && !connection.mayStartCall()) {
      readyConnections.remove(connection);
      connection.ready = false;
    }
    markReady(connection);
    wakeIfNeeded(null);
  }

  int running() {
    return running;
  }

  void stop() {
    stopped = true;
    for (WakeUp wakeUp; (wakeUp = idle.poll()) != null; ) {
      wakeUp.finish(null);
    }
  }

  private void markReady(ServerConnection connection) {
    if (!connection.ready && connection.mayStartCall()) {
      readyConnections.add(connection);
      connection.ready = true;
    }
  }

  private boolean mayStartCall() {
    return !readyConnections.isEmpty() && running < maxCalls && !stopped;
  }

  private void wakeIfNeeded(@Nullable Finisher finisher) {
    if (waking || !mayStartCall()) {
      return;
    }
    WakeUp wakeUp = idle.poll();
    if (wakeUp == null) {
      // The JDK takes a lock to start a thread, so the timer does that.
      var _ =
          LibraryThreads.schedule(
              () -> LibraryThreads.virtual().execute(this::work), Duration.ZERO);
    } else if (finisher == null) {
      wakeUp.finish(null);
    } else {
      // Through the poller's batch, which is how it learns that threads wait and may poll.
      finisher.add(wakeUp, null);
    }
    waking = true;
  }

  private void work() {
    IncomingCall last = null;
    Poller poller = null;
    while (true) {
      IncomingCall next;
      WakeUp wakeUp = null;
      Shortage.awaitHeap();
      try (var _ = server.lock.hold()) {
        if (last == null) {
          waking = false;
        } else {
          finished(last);
        }
        next = take();
        if (next == null && poller != null && idle.size() < MAX_IDLE && !stopped) {
          wakeUp = new WakeUp(poller);
          idle.push(wakeUp);
        }
      }
      last = next;
      if (next != null) {
        poller = next.connection.channel.poller();
        next.run();
      } else if (wakeUp != null) {
        wakeUp.join();
      } else {
        return;
      }
    }
  }

  private @Nullable IncomingCall take() {
    if (!mayStartCall()) {
      return null;
    }
    ServerConnection connection = readyConnections.remove();
    connection.ready = false;
    IncomingCall call = connection.waiting.remove();
    connection.running++;
    connection.runningWindowBytes += call.windowBytes();
    connection.waitingCount.remove(call.length());
    running++;
    call.start();
    markReady(connection);
    wakeIfNeeded(null);
    return call;
  }

  private void finished(IncomingCall call) {
    call.connection.running--;
    call.connection.runningWindowBytes -= call.windowBytes();
    running--;
    if (stopped && running == 0) {
      LibraryThreads.prompt().execute(server.memory::close);
    }
    markReady(call.connection);
    server.closeIfDrained();
  }
}
