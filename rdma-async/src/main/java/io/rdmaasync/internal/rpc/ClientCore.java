package io.rdmaasync.internal.rpc;

import io.rdmaasync.CallOptions;
import io.rdmaasync.Connector;
import io.rdmaasync.MemorySlice;
import io.rdmaasync.ProtectionDomain;
import io.rdmaasync.QueuePair;
import io.rdmaasync.RdmaException;
import io.rdmaasync.RdmaException.Kind;
import io.rdmaasync.internal.base.Handle;
import io.rdmaasync.internal.queue.Finisher;
import io.rdmaasync.internal.queue.PendingCalls;
import io.rdmaasync.internal.queue.Poller;
import io.rdmaasync.internal.queue.PollerHandle;
import io.rdmaasync.internal.runtime.LibraryThreads;
import java.net.InetSocketAddress;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.function.UnaryOperator;
import org.jspecify.annotations.Nullable;

/**
 * A client: its calls from their start to their outcome, and the connection that takes new ones.
 *
 * <p>A call <em>waits</em> here until it is sent, and is then <em>open</em> on its connection until
 * the server answers. It is <em>settled</em> once its outcome is decided, which a cancellation or
 * time-out does early. Its memory is held until it neither waits nor is open.
 */
final class ClientCore extends CallEnd {
  final String server;
  final WaitingCount waitingCount = new WaitingCount();

  /** That of the latest connection. A stale one costs only time. */
  volatile Poller poller;

  private final CallersMemory memory = new CallersMemory();
  private final PendingCalls<OutgoingCall<?>> waiting;
  private final Reconnector reconnector;

  /** The connection for new calls, which may still be waiting for the server's greeting. */
  private @Nullable ClientConnection current;

  /** Why there is no connection, for calls that expire in the pause before the next attempt. */
  private @Nullable RdmaException lastFailure;

  ClientCore(ProtectionDomain domain, InetSocketAddress address, CallOptions options) {
    super("call client of " + text(address), domain, options);
    server = text(address);
    poller = Handle.unwrap(domain.device().poller(), PollerHandle.class).resource;
    waiting = new PendingCalls<>(Math.max(1, options.connection().queuePair().backlogLimit()));
    int backlog = CallChannel.SENDS_PER_CALL * CallGreeting.MAX_SLOTS;
    Connector connector =
        Connector.to(domain, address, CallChannel.connectionOptions(options, backlog));
    reconnector = new Reconnector(this, connector);
  }

  <T> CompletableFuture<T> start(OutgoingCall<T> call) {
    CallFailure refusal;
    try (var _ = lock.hold()) {
      refusal = enter(call);
      if (refusal != null) {
        settle(call);
        memory.release(call);
      }
    }
    if (refusal != null) {
      call.finish(refusal);
    }
    return call;
  }

  /** Sends the call or has it wait, or returns why not. */
  private @Nullable CallFailure enter(OutgoingCall<?> call) {
    if (isClosing() || isShuttingDown()) {
      return notRun(Kind.CLOSED, "the client is closed");
    }
    if (call.timeoutNanos == 0) {
      return notRun(Kind.TIMEOUT, "its time-out is zero");
    }
    if (!memory.hold(call)) {
      return notRun(Kind.CLOSED, "its memory is closed");
    }
    if (call.timeoutNanos != Deadlines.NEVER) {
      call.deadline = deadlines.add(call.timeoutNanos, () -> expire(call));
    }
    if (!waiting.offer(call)) {
      return CallFailure.because(server, waiting.overloaded("calls", "client"), false);
    }
    waitingCount.add(call.length);
    advance();
    return null;
  }

  /** Sends the waiting calls that can go, or connects for them. */
  void advance() {
    ClientConnection connection = current;
    if (connection == null) {
      if (waiting.first() != null && !isClosing()) {
        reconnector.connectSoon();
      }
      closeIfDrained();
      return;
    }
    for (OutgoingCall<?> call; (call = waiting.first()) != null && connection.canTake(call); ) {
      stopWaiting(call);
      connection.send(call);
    }
    if (isShuttingDown() && waiting.first() == null) {
      connection.shutdownOnceAnswered();
    }
  }

  private void stopWaiting(OutgoingCall<?> call) {
    waiting.remove(call);
    waitingCount.remove(call.length);
  }

  /** Takes a new connection, and returns it if it is to be started. */
  @Nullable CallChannel connected(QueuePair queuePair) {
    var connection = new ClientConnection(this, queuePair);
    if (!admit(connection.channel)) {
      return null;
    }
    current = connection;
    lastFailure = null;
    connection.channel.adjustCounters(waitingCount::asUnsent);
    poller = connection.channel.poller();
    connection.greet();
    advance();
    return connection.channel;
  }

  /** The server has answered a call, so that it is worth connecting to at once after a loss. */
  void noteAnswer() {
    reconnector.reset();
  }

  /**
   * Sends no more calls on the connection. With a cause, the waiting calls fail for it; without,
   * they go to the next connection.
   */
  @SuppressWarnings("ReferenceEquality") // the very same connection
  void retire(ClientConnection connection, @Nullable RdmaException cause) {
    if (current == connection) {
      current = null;
      connection.channel.adjustCounters(UnaryOperator.identity());
      reconnector.backOff();
      if (cause != null) {
        failWaiting(cause);
      }
      advance();
    }
  }

  void failWaiting(RdmaException cause) {
    lastFailure = cause;
    CallFailure failure = CallFailure.because(server, cause, false);
    for (OutgoingCall<?> call; (call = waiting.first()) != null; ) {
      stopWaiting(call);
      fail(call, failure);
    }
    closeIfDrained();
  }

  /** Ends a call that neither waits nor is open. */
  void succeed(OutgoingCall<?> call, Object result, Finisher finisher) {
    memory.release(call);
    if (settle(call)) {
      finisher.add(call, result);
    }
  }

  /** Ends a call that neither waits nor is open. */
  void fail(OutgoingCall<?> call, CallFailure failure) {
    memory.release(call);
    if (settle(call)) {
      finishSoon(call, failure);
    }
  }

  /** Ends a call that was settled while it was open. */
  void forget(OutgoingCall<?> call) {
    memory.release(call);
  }

  /** On a thread of its own, since this one holds the lock and a stage may block. */
  private static void finishSoon(OutgoingCall<?> call, CallFailure failure) {
    LibraryThreads.prompt().execute(() -> call.finish(failure));
  }

  private boolean settle(OutgoingCall<?> call) {
    if (call.settled) {
      return false;
    }
    call.settled = true;
    deadlines.remove(call.deadline);
    return true;
  }

  void giveUp(OutgoingCall<?> call) {
    try (var _ = lock.hold()) {
      if (settle(call)) {
        withdraw(call);
      }
    }
  }

  private void expire(OutgoingCall<?> call) {
    boolean sent = call.wasSent;
    String why =
        "%s within its time-out of %d ms"
            .formatted(
                sent
                    ? "no reply came"
                    : current == null ? "there was no connection" : "the server had no room",
                TimeUnit.NANOSECONDS.toMillis(call.timeoutNanos));
    ClientConnection connection = sent ? call.connection : current;
    RdmaException cause = sent || connection != null ? null : lastFailure;
    if (cause != null) {
      why += ", after this: " + cause.getMessage();
    }
    var failure =
        new CallFailure(
            server, Kind.TIMEOUT, connection == null ? why : connection.named(why), sent, cause);
    if (settle(call)) {
      withdraw(call);
      finishSoon(call, failure);
    }
  }

  /** Stops a call that was settled early. If its reply is being copied, that goes on. */
  private void withdraw(OutgoingCall<?> call) {
    if (call.connection != null) {
      call.connection.cancel(call);
    } else if (!call.wasSent) {
      stopWaiting(call);
      memory.release(call);
      advance();
    }
  }

  CompletableFuture<Void> idle(MemorySlice slice) {
    try (var _ = lock.hold()) {
      return memory.idle(slice);
    }
  }

  CallFailure notRun(Kind kind, String why) {
    return new CallFailure(server, kind, why, false, null);
  }

  @Override
  void onShutdown() {
    advance();
  }

  @Override
  boolean hasCalls() {
    return waiting.first() != null;
  }

  @Override
  void onAbort(RdmaException cause) {
    reconnector.stop();
    failWaiting(cause);
  }
}
