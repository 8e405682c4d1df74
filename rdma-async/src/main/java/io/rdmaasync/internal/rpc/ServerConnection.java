package io.rdmaasync.internal.rpc;

import io.rdmaasync.CallOptions;
import io.rdmaasync.QueuePair;
import io.rdmaasync.RdmaException;
import io.rdmaasync.RdmaException.Kind;
import io.rdmaasync.internal.base.Domain;
import io.rdmaasync.internal.engine.DomainHandle;
import io.rdmaasync.internal.provider.GrowingQueue;
import io.rdmaasync.internal.queue.Finisher;
import io.rdmaasync.internal.rpc.CallFrame.BodyMode;
import io.rdmaasync.internal.rpc.CallFrame.Reason;
import java.util.Queue;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicInteger;
import org.jspecify.annotations.Nullable;

/**
 * One connection of a server, and the calls that are open on it. The server's lock guards it.
 *
 * <p>Each request gets exactly one answer, and no transfer starts after it. The end of the stream
 * follows the last answer, which tells the client that no call without an answer was run.
 */
final class ServerConnection implements CallChannel.Listener {
  private static final Set<Kind> EVERYDAY_ENDS =
      Set.of(Kind.CLOSED, Kind.PEER_CLOSED, Kind.PEER_LOST);

  final ServerCore server;
  final CallChannel channel;
  final Domain domain;
  final ServerMemory.Share memory;
  final WaitingCount waitingCount = new WaitingCount();

  /** The longest body that the device can move in one transfer. */
  final long maxTransferBytes;

  /** The open calls that no worker has taken yet, oldest first. */
  final Queue<IncomingCall> waiting = new GrowingQueue<>();

  /** The calls that workers have. One that ignores its interrupt counts though it was answered. */
  int running;

  /** Their copied requests, which stay on the heap after the answer has returned the window. */
  long runningWindowBytes;

  /** Whether it is among the connections that have a call for the workers to start. */
  boolean ready;

  private final CallGreeting limits;

  /** The open calls, by slot. */
  private final @Nullable IncomingCall[] open;

  /** It is counted down after the answer's send, which is made without the lock. */
  private final AtomicInteger unanswered = new AtomicInteger();

  private Deadlines.@Nullable Deadline greetingDeadline;
  private boolean greeted;
  private long openWindowBytes;
  private volatile boolean refusing;

  ServerConnection(ServerCore server, QueuePair queuePair) {
    CallOptions options = server.options;
    this.server = server;
    channel = new CallChannel(queuePair, server.lock, this);
    channel.adjustCounters(waitingCount::asUnread);
    domain = DomainHandle.domainOf(queuePair.domain());
    maxTransferBytes = domain.device.info.limits().messageBytes();
    // An admission may have put the connection into a domain that cannot use the server's memory.
    memory = server.memory.newShare(domain.equals(server.domain) ? maxTransferBytes : 0);
    open = new IncomingCall[options.maxCallsPerConnection()];
    // Where a read's target needs REMOTE_WRITE, the read itself would tell the client the key.
    boolean reads =
        !domain.device.provider.readsNeedRemoteWrite() && queuePair.connection().readDepth() > 0;
    limits =
        new CallGreeting(
            open.length,
            options.maxBodyBytes(),
            options.memoryBytesPerConnection(),
            reads ? memory.largestBytes : 0);
  }

  void expectGreeting() {
    greetingDeadline =
        server.deadlines.add(
            server.options.connection().connectTimeout().toNanos(),
            () ->
                channel.abort(
                    CallGreeting.notGreeted("it sent no greeting in time", "CallClient")));
  }

  @Override
  public void onGreeting(byte[] message) {
    CallGreeting.checkClient(message);
    server.deadlines.remove(greetingDeadline);
    greeted = true;
    channel.sendGreeting(limits.encode());
  }

  @Override
  public void onFrame(CallFrame frame, Finisher finisher) {
    switch (frame) {
      case CallFrame.Request request -> onRequest(request, finisher);
      case CallFrame.Cancel(int slot) -> {
        // If the slot is empty, the cancellation has crossed the answer.
        IncomingCall call = open[checked(slot)];
        if (call != null) {
          call.stop();
        }
      }
      case CallFrame.Reply _, CallFrame.Failure _, CallFrame.Closing _ ->
          throw FrameFormat.malformed("it sent a frame that only a server may send");
    }
  }

  private int checked(int slot) {
    if (slot >= open.length) {
      throw FrameFormat.malformed("it used slot %d of %d".formatted(slot, open.length));
    }
    return slot;
  }

  private void onRequest(CallFrame.Request request, Finisher finisher) {
    int slot = checked(request.slot());
    checkLimits(request);
    if (refusing || request.body().isWithdrawn()) {
      var _ =
          channel.send(
              new CallFrame.Failure(slot, refusing ? Reason.SHUTTING_DOWN : Reason.STOPPED));
      return;
    }
    var call = new IncomingCall(this, request);
    open[slot] = call;
    openWindowBytes += windowBytes(request);
    unanswered.incrementAndGet();
    server.workers.add(call, finisher);
  }

  private void checkLimits(CallFrame.Request request) {
    int length = request.body().length();
    BodyMode mode = request.body().mode();
    if (open[request.slot()] != null) {
      throw FrameFormat.malformed("it used slot " + request.slot() + " for two calls at once");
    }
    if (length > limits.maxBodyBytes()
        || (mode == BodyMode.TRANSFER && length > limits.maxReadBytes())
        || (mode == BodyMode.SEPARATE && !limits.windowAllows(openWindowBytes, length))) {
      throw FrameFormat.malformed(
          "a request of %d bytes is beyond the limits in this end's greeting".formatted(length));
    }
  }

  static int windowBytes(CallFrame.Request request) {
    return request.body().mode() == BodyMode.SEPARATE ? request.body().length() : 0;
  }

  /** Returns whether a call waits, and this connection's limits let the oldest one start. */
  boolean mayStartCall() {
    IncomingCall next = waiting.peek();
    return next != null
        && running < open.length
        && (next.windowBytes() == 0 || limits.windowAllows(runningWindowBytes, next.windowBytes()));
  }

  /** Frees the call's slot, which the client may use again as soon as the answer has gone. */
  void close(CallFrame.Request request) {
    open[request.slot()] = null;
    openWindowBytes -= windowBytes(request);
  }

  /** Sends a closed call's answer, as {@link CallChannel#send} does. It needs no lock. */
  @Nullable CompletableFuture<Void> answer(CallFrame answer) {
    CompletableFuture<Void> body;
    try {
      body = channel.send(answer);
    } catch (IllegalStateException closedArena) {
      int slot = ((CallFrame.Reply) answer).slot();
      body =
          channel.send(
              new CallFrame.Failure(slot, Reason.HANDLER_FAILED, 0, closedArena.toString()));
    }
    if (unanswered.decrementAndGet() == 0 && refusing) {
      endStream();
    }
    return body;
  }

  /** Ends the stream once the open calls are answered. */
  void refuseFurtherCalls() {
    if (refusing) {
      return;
    }
    if (greeted) {
      var _ = channel.send(new CallFrame.Closing());
    }
    refusing = true;
    if (unanswered.get() == 0) {
      endStream();
    }
  }

  private void endStream() {
    channel.shutdown(CallChannel.stallTimeout(server.options));
  }

  @Override
  public void onEndOfStream() {
    refuseFurtherCalls();
  }

  @Override
  public void onClosed(RdmaException cause) {
    server.deadlines.remove(greetingDeadline);
    for (IncomingCall call : open) {
      if (call != null) {
        call.stop();
      }
    }
    server.remove(this);
    // Clients come and go, but nobody else would hear of one that was dropped for a fault.
    if (!EVERYDAY_ENDS.contains(cause.kind()) && !server.isClosing()) {
      ServerCore.WARNINGS.write(
          "The %s dropped a client with %s: %s".formatted(server, cause.kind(), cause.getMessage()),
          null);
    }
  }
}
