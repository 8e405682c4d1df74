package io.rdmaasync.internal.rpc;

import io.rdmaasync.internal.base.LibraryThreads;
import io.rdmaasync.internal.provider.Shortage;
import io.rdmaasync.internal.queue.Finisher;
import io.rdmaasync.internal.queue.PolledFuture;
import io.rdmaasync.internal.queue.WaitPolicy;
import java.util.ArrayDeque;
import org.jspecify.annotations.Nullable;

/**
 * The virtual threads that run a server's calls. The server's lock guards this class.
 *
 * <p>Handing a call to another thread costs more than a card's round trip. So a worker that has
 * finished one call takes the next, and if there is none it waits as {@code join()} does, polling
 * for that call itself. Since any handler may block, there is always one <em>summoned</em> worker
 * on its way while a call could start. When it takes a call, it summons the next if need be.
 */
final class Workers {
  private static final int MAX_IDLE = 16;

  /** An idle worker's wait. */
  private static final class Summons extends PolledFuture<@Nullable Void> {
    private final WaitPolicy waitPolicy;

    Summons(WaitPolicy waitPolicy) {
      this.waitPolicy = waitPolicy;
    }

    @Override
    protected WaitPolicy waitPolicy() {
      return waitPolicy;
    }
  }

  private final ServerCore server;
  private final int maxCalls;
  private final int maxCallsPerConnection;

  /** The connections that have a call to start, which take turns. */
  private final ArrayDeque<ServerConnection> line = new ArrayDeque<>();

  /** Newest first, since that one is the likeliest to be polling still. */
  private final ArrayDeque<Summons> idle = new ArrayDeque<>(MAX_IDLE);

  private int running;
  private boolean summoned;
  private boolean stopped;

  Workers(ServerCore server) {
    this.server = server;
    maxCalls = server.options.maxCalls();
    maxCallsPerConnection = server.options.maxCallsPerConnection();
  }

  void add(IncomingCall call, Finisher finisher) {
    call.connection.waiting.add(call);
    call.connection.waitingCount.add(call.length());
    lineUp(call.connection);
    summonIfNeeded(finisher);
  }

  /** Removes a call that has not started. */
  void remove(IncomingCall call) {
    ServerConnection connection = call.connection;
    if (connection.waiting.remove(call)) {
      connection.waitingCount.remove(call.length());
    }
    if (connection.waiting.isEmpty() && connection.inLine) {
      line.remove(connection);
      connection.inLine = false;
    }
  }

  int running() {
    return running;
  }

  void stop() {
    stopped = true;
    for (Summons summons; (summons = idle.poll()) != null; ) {
      summons.finish(null);
    }
  }

  private void lineUp(ServerConnection connection) {
    if (!connection.inLine
        && !connection.waiting.isEmpty()
        && connection.running < maxCallsPerConnection) {
      line.add(connection);
      connection.inLine = true;
    }
  }

  private boolean mayStartCall() {
    return !line.isEmpty() && running < maxCalls && !stopped;
  }

  private void summonIfNeeded(@Nullable Finisher finisher) {
    if (summoned || !mayStartCall()) {
      return;
    }
    Summons summons = idle.poll();
    if (summons == null) {
      LibraryThreads.virtual().execute(this::work);
    } else if (finisher == null) {
      summons.finish(null);
    } else {
      // Through the poller's batch, which is how it learns that threads wait and may poll.
      finisher.add(summons, null);
    }
    summoned = true;
  }

  private void work() {
    IncomingCall last = null;
    WaitPolicy waitPolicy = null;
    while (true) {
      IncomingCall next;
      Summons summons = null;
      Shortage.awaitHeap();
      synchronized (server.lock) {
        if (last == null) {
          summoned = false;
        } else {
          finished(last);
        }
        next = take();
        if (next == null && waitPolicy != null && idle.size() < MAX_IDLE && !stopped) {
          summons = new Summons(waitPolicy);
          idle.push(summons);
        }
      }
      last = next;
      if (next != null) {
        waitPolicy = next.connection.channel.waitPolicy();
        next.run();
      } else if (summons != null) {
        summons.join();
      } else {
        return;
      }
    }
  }

  private @Nullable IncomingCall take() {
    if (!mayStartCall()) {
      return null;
    }
    ServerConnection connection = line.remove();
    connection.inLine = false;
    IncomingCall call = connection.waiting.remove();
    connection.running++;
    connection.waitingCount.remove(call.length());
    running++;
    call.start();
    lineUp(connection);
    summonIfNeeded(null);
    return call;
  }

  private void finished(IncomingCall call) {
    call.connection.running--;
    running--;
    lineUp(call.connection);
    server.closeIfDrained();
  }
}
