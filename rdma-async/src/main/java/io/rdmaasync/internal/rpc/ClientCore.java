package io.rdmaasync.internal.rpc;

import static java.util.Objects.requireNonNull;

import io.rdmaasync.CallException;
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
import io.rdmaasync.internal.queue.PollerHandle;
import io.rdmaasync.internal.queue.QueueLane;
import io.rdmaasync.internal.runtime.PrintableText;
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
 * time-out does early. Its memory is held until nothing can reach it any more. A call that is
 * settled before that is <em>abandoned</em>. Later calls on that memory wait for it, on any client,
 * and so does the report of a failure.
 */
final class ClientCore extends CallEnd {
  final CallFailures failures;
  final WaitingCount waitingCount = new WaitingCount();

  /**
   * The poller that callers help while they wait. It may be an earlier connection's, which is
   * harmless: callers then only wake later.
   */
  volatile QueueLane lane;

  private final CallersMemory memory = new CallersMemory();
  private final PendingCalls<OutgoingCall<?>> waiting;

  /** The waiting calls, but for those that wait for an abandoned call to release their memory. */
  private final CallLine<OutgoingCall<?>> line = new CallLine<>();

  private final Reconnector reconnector;

  /** The connection for new calls, which may still be waiting for the server's greeting. */
  private @Nullable ClientConnection current;

  /** Why there is no connection, for calls that expire in the pause before the next attempt. */
  private @Nullable RdmaException lastFailure;

  ClientCore(ProtectionDomain domain, InetSocketAddress address, CallOptions options) {
    super("call client of " + PrintableText.of(address), domain, options);
    failures = new CallFailures(PrintableText.of(address));
    lane = Handle.unwrap(domain.device().poller(), PollerHandle.class).resource.firstLane;
    waiting = new PendingCalls<>(Math.max(1, options.connection().queuePair().backlogLimit()));
    int backlog = CallChannel.SENDS_PER_CALL * CallGreeting.MAX_SLOTS;
    Connector connector =
        Connector.to(domain, address, CallChannel.connectionOptions(options, backlog));
    reconnector = new Reconnector(this, connector);
  }

  <T> CompletableFuture<T> start(OutgoingCall<T> call) {
    CallException refusal;
    try (var _ = lock.hold()) {
      try {
        refusal = enter(call);
      } catch (RuntimeException | Error e) {
        discard(call);
        throw e;
      }
      if (refusal != null) {
        discard(call);
      }
    }
    if (refusal != null) {
      refuse(call, refusal);
    }
    return call;
  }

  private static void refuse(OutgoingCall<?> call, CallException refusal) {
    if (AbandonedCalls.areInTheWayOf(call)) {
      AbandonedCalls.whenClearOf(call, () -> call.finish(refusal));
    } else {
      call.finish(refusal);
    }
  }

  /** Sends the call or has it wait, or returns why not. If this throws, it was not sent. */
  private @Nullable CallException enter(OutgoingCall<?> call) {
    if (isClosing() || isShuttingDown()) {
      return failures.notRun(Kind.CLOSED, "the client is closed");
    }
    if (call.timeoutNanos == 0) {
      return failures.notRun(Kind.TIMEOUT, "its time-out is zero, which means not to wait");
    }
    if (!memory.hold(call)) {
      return failures.notRun(Kind.CLOSED, "its memory is closed");
    }
    if (call.timeoutNanos != Deadlines.NEVER) {
      call.deadline = deadlines.add(call.timeoutNanos, () -> expire(call));
    }
    if (!waiting.offer(call)) {
      return failures.because(waiting.overloaded("calls", "client"), false);
    }
    startWaiting(call);
    advance();
    return null;
  }

  private void startWaiting(OutgoingCall<?> call) {
    call.waits = true;
    waitingCount.add(call.length);
    line.add(call.place);
  }

  /** Takes back a call that was not run, since the server had no memory to read it into. */
  void sendAsCopy(OutgoingCall<?> call) {
    call.request = requireNonNull(call.requestMemory).slice().segment();
    call.needsCopy = true;
    call.wasSent = false;
    call.exposed = false;
    waiting.add(call);
    startWaiting(call);
  }

  private void discard(OutgoingCall<?> call) {
    release(call);
    settle(call);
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
    try {
      for (OutgoingCall<?> call; (call = connection.next(line)) != null; ) {
        if (AbandonedCalls.areInTheWayOf(call)) {
          stepAside(call);
        } else {
          connection.send(call);
          stopWaiting(call);
        }
      }
      if (isShuttingDown() && waiting.first() == null) {
        connection.shutdownOnceAnswered();
      }
    } catch (RuntimeException | Error e) {
      connection.channel.abort(e);
    }
  }

  /** The call gets its place back once its memory is free, whichever client had that. */
  private void stepAside(OutgoingCall<?> call) {
    AbandonedCalls.whenClearOf(
        call,
        () -> {
          try (var _ = lock.hold()) {
            if (call.waits) {
              line.add(call.place);
              advance();
            }
          }
        });
    line.remove(call.place);
  }

  private void stopWaiting(OutgoingCall<?> call) {
    if (call.waits) {
      line.remove(call.place);
      waiting.remove(call);
      waitingCount.remove(call.length);
      call.waits = false;
    }
  }

  /** Takes a new connection, and returns it if it is to be started. */
  @Nullable CallChannel connected(QueuePair queuePair) {
    var connection = new ClientConnection(this, queuePair);
    if (!admit(connection.channel)) {
      return null;
    }
    current = connection;
    lastFailure = null;
    try {
      connection.channel.adjustCounters(waitingCount::asUnsent);
      lane = connection.channel.lane();
      connection.greet();
    } catch (RuntimeException | Error e) {
      connection.channel.abort(e);
    }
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
      connection.channel.adjustCounters(UnaryOperator.identity());
      if (cause != null) {
        failWaiting(cause);
      }
      reconnector.backOff();
      current = null;
    }
    advance();
  }

  void failWaiting(RdmaException cause) {
    lastFailure = cause;
    CallException failure = failures.because(cause, false);
    for (OutgoingCall<?> call; (call = waiting.first()) != null; ) {
      fail(call, failure);
    }
    closeIfDrained();
  }

  /** Ends a call whose memory is no longer in use. If it is settled, it keeps that outcome. */
  void succeed(OutgoingCall<?> call, Object result, Finisher finisher) {
    release(call);
    if (!call.settled) {
      finisher.add(call, result);
      settle(call);
    }
  }

  /**
   * Behaves like {@link #succeed}, but uses another thread, since a stage may block. The failure
   * gives the caller its memory back, so it waits for the abandoned calls on that.
   */
  void fail(OutgoingCall<?> call, CallException failure) {
    Runnable report = () -> call.finish(failure);
    release(call);
    if (!call.settled) {
      AbandonedCalls.whenClearOf(call, report);
      settle(call);
    }
  }

  void release(OutgoingCall<?> call) {
    stopWaiting(call);
    memory.release(call);
  }

  private void settle(OutgoingCall<?> call) {
    call.settled = true;
    deadlines.remove(call.deadline);
  }

  /**
   * Settles a call early, unless it has an outcome.
   *
   * @param report finishes its future, once no abandoned call can reach its memory
   */
  void giveUp(OutgoingCall<?> call, @Nullable Runnable report) {
    try (var _ = lock.hold()) {
      if (call.settled) {
        return;
      }
      if (call.exposed) {
        AbandonedCalls.add(call);
      }
      Watch watch = report == null ? null : AbandonedCalls.watch(call, report);
      settle(call);
      if (call.connection != null) {
        call.connection.cancel(call);
      }
      if (!call.exposed) {
        release(call);
      }
      if (watch != null) {
        watch.countDown();
      }
      advance();
    }
  }

  private void expire(OutgoingCall<?> call) {
    boolean sent = call.wasSent;
    String why =
        "%s within its time-out of %d ms"
            .formatted(
                sent
                    ? "no reply came"
                    : current == null
                        ? "there was no connection"
                        : AbandonedCalls.areInTheWayOf(call)
                            ? "a call that was given up did not release its memory"
                            : "the server had no room",
                TimeUnit.NANOSECONDS.toMillis(call.timeoutNanos));
    ClientConnection connection = sent ? call.connection : current;
    RdmaException cause = sent || connection != null ? null : lastFailure;
    if (cause != null) {
      why += ", after this: " + cause.getMessage();
    }
    CallException failure =
        failures.of(Kind.TIMEOUT, connection == null ? why : connection.named(why), sent, cause);
    giveUp(call, () -> call.finish(failure));
  }

  CompletableFuture<Void> idle(MemorySlice slice) {
    try (var _ = lock.hold()) {
      return memory.idle(slice);
    }
  }

  @Override
  void onShutdown() {
    try (var _ = lock.hold()) {
      advance();
    }
  }

  @Override
  boolean hasCalls() {
    return waiting.first() != null;
  }

  @Override
  void onAbort(RdmaException cause) {
    reconnector.stop();
    failWaiting(cause);
    abortConnections(cause);
  }
}
