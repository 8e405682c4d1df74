package io.rdmaasync.internal.rpc;

import io.rdmaasync.CallOptions;
import io.rdmaasync.QueuePair;
import io.rdmaasync.RdmaException;
import io.rdmaasync.RdmaException.Kind;
import io.rdmaasync.RemoteMemory;
import io.rdmaasync.internal.base.Domain;
import io.rdmaasync.internal.engine.DomainHandle;
import io.rdmaasync.internal.queue.Finisher;
import io.rdmaasync.internal.rpc.CallFrame.BodyMode;
import io.rdmaasync.internal.rpc.CallFrame.Reason;
import io.rdmaasync.internal.runtime.SpinLock;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Semaphore;
import org.jspecify.annotations.Nullable;

/**
 * One connection of a server, and the calls that are open on it. Its own lock guards it.
 *
 * <p>Each request gets exactly one answer, and no transfer starts after it. The end of the stream
 * follows the last answer, which tells the client that no call without an answer was run.
 */
final class ServerConnection implements CallChannel.Listener {
  private static final Set<Kind> EVERYDAY_ENDS =
      Set.of(Kind.CLOSED, Kind.PEER_CLOSED, Kind.PEER_LOST);

  final SpinLock lock = new SpinLock();
  final Deadlines deadlines = new Deadlines(lock);
  final ServerCore server;
  final CallChannel channel;
  final HandlerThreads threads;
  final Domain domain;

  /**
   * Counts the bytes of this connection's replies that the server has copied or read from a file,
   * so that a client which takes none holds only its share. Only calls' own threads use it.
   */
  final Semaphore staging;

  /**
   * The same for files that are copied whole. Apart, a large one that waits holds up no small one.
   */
  final Semaphore largeCopies;

  /** The longest block of the server's memory for a reply, which may be 0. */
  final int maxStagedBytes;

  /** The longest body that the device can move in one transfer. */
  final long maxTransferBytes;

  /** Takes it off the server, once it has closed and its handlers have returned. */
  final Runnable forget;

  private final CallGreeting limits;

  /** The open calls, by slot. */
  private final @Nullable IncomingCall[] open;

  private Deadlines.@Nullable Deadline greetingDeadline;
  private boolean greeted;
  private int openCount;
  private long openWindowBytes;
  private boolean refusing;

  /** Whether the server was closed, so that the stream's end need not wait for the client's. */
  private boolean closing;

  ServerConnection(ServerCore server, QueuePair queuePair) {
    CallOptions options = server.options;
    this.server = server;
    channel = new CallChannel(queuePair, lock, this);
    forget = () -> server.forget(this);
    domain = DomainHandle.domainOf(queuePair.domain());
    maxTransferBytes = domain.device.info.limits().messageBytes();
    // An admission may have put the connection into a domain that cannot use the server's memory.
    int share = options.memoryBytesPerConnection();
    int largestBytes =
        domain.equals(server.domain)
            ? (int)
                Math.min(
                    maxTransferBytes,
                    Math.min(Integer.highestOneBit(share), server.memory.largestBytes))
            : 0;
    staging = new Semaphore(share, true);
    largeCopies = new Semaphore(share, true);
    maxStagedBytes = Math.min(largestBytes, StagedReply.MAX_BLOCK_BYTES);
    open = new IncomingCall[options.maxCallsPerConnection()];
    // Where a read's target needs REMOTE_WRITE, the read itself would tell the client the key.
    boolean reads =
        !domain.device.provider.readsNeedRemoteWrite() && queuePair.connection().readDepth() > 0;
    limits = new CallGreeting(open.length, options.maxBodyBytes(), share, reads ? largestBytes : 0);
    threads = new HandlerThreads(this, limits);
  }

  /** Begins to serve a connection that the server has admitted. It never throws. */
  void start() {
    try {
      try (var _ = lock.hold()) {
        greetingDeadline =
            deadlines.add(
                server.options.connection().connectTimeout().toNanos(),
                () ->
                    channel.abort(
                        CallGreeting.notGreeted("it sent no greeting in time", "CallClient")));
      }
      channel.adjustCounters(threads.waitingCount::asUnread);
      if (server.isShuttingDown()) {
        refuseFurtherCalls();
      }
      threads.startThread();
    } catch (RuntimeException | Error e) {
      channel.abort(e);
    }
    channel.start();
  }

  @Override
  public void onGreeting(byte[] message) {
    RdmaException mismatch = CallGreeting.checkClient(message);
    deadlines.remove(greetingDeadline);
    greeted = true;
    // A client of another version gets the greeting too, and so can tell its user why it failed.
    channel.sendGreeting(limits.encode());
    if (mismatch != null) {
      channel.refuse(mismatch);
    }
  }

  @Override
  public void onFrame(CallFrame frame, Finisher finisher) {
    switch (frame) {
      case CallFrame.Request request -> onRequest(request, finisher);
      case CallFrame.Cancel(int slot) -> {
        // If the slot is empty, the cancellation has crossed the answer.
        IncomingCall call = open[checked(slot)];
        if (call != null) {
          call.cancel();
        }
      }
      case CallFrame.Grant(int slot, RemoteMemory target) -> {
        // A grant too can cross the answer.
        IncomingCall call = open[checked(slot)];
        if (call != null) {
          call.onGrant(target, finisher);
        }
      }
      case CallFrame.Reply _, CallFrame.Failure _, CallFrame.Closing _, CallFrame.Ask _ ->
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
      channel.send(new CallFrame.Failure(slot, refusing ? Reason.SHUTTING_DOWN : Reason.STOPPED));
      return;
    }
    var call = new IncomingCall(this, request);
    open[slot] = call;
    openWindowBytes += windowBytes(request);
    openCount++;
    threads.add(call, finisher);
  }

  private void checkLimits(CallFrame.Request request) {
    int length = request.body().length();
    BodyMode mode = request.body().mode();
    if (open[request.slot()] != null) {
      throw FrameFormat.malformed("it used slot " + request.slot() + " for two calls at once");
    }
    if (length > limits.maxBodyBytes()
        || (mode == BodyMode.TRANSFER && length > limits.maxReadBytes())
        || (mode != BodyMode.INLINE && openWindowBytes > limits.windowBytes())) {
      throw FrameFormat.malformed(
          "a request of %d bytes is beyond the limits in this end's greeting".formatted(length));
    }
  }

  private static int windowBytes(CallFrame.Request request) {
    return CallLine.windowBytes(request.body().length());
  }

  /** Frees the call's slot, which the client may use again as soon as the answer has gone. */
  void close(CallFrame.Request request) {
    open[request.slot()] = null;
    openCount--;
    openWindowBytes -= windowBytes(request);
  }

  /** Sends a closed call's answer, as {@link CallChannel#send(CallFrame, byte[])} does. */
  @Nullable CompletableFuture<Void> answer(CallFrame answer, byte[] encoded) {
    CompletableFuture<Void> body = channel.send(answer, encoded);
    endStreamIfAnswered();
    return body;
  }

  /** Ends the stream once the open calls are answered. */
  void refuseFurtherCalls() {
    try (var _ = lock.hold()) {
      if (!refusing) {
        announceClosing();
        endStreamIfAnswered();
      }
    }
  }

  /** Cancels the open calls, and closes once all answers have been delivered. */
  void closeAfterAnswers() {
    try (var _ = lock.hold()) {
      closing = true;
      if (!refusing) {
        announceClosing();
      }
      endStreamIfAnswered();
      for (IncomingCall call : open) {
        if (call != null) {
          call.cancel(Reason.SHUTTING_DOWN, Reason.SERVER_CLOSED);
        }
      }
    }
  }

  private void announceClosing() {
    if (greeted) {
      channel.send(new CallFrame.Closing());
    }
    refusing = true;
  }

  private void endStreamIfAnswered() {
    if (!refusing || openCount > 0) {
      return;
    }
    try {
      if (closing) {
        channel.close();
      } else {
        channel.shutdown(CallChannel.stallTimeout(server.options));
      }
    } catch (RuntimeException | Error e) {
      channel.abort(e);
    }
  }

  @Override
  public void onEndOfStream() {
    refuseFurtherCalls();
  }

  @Override
  public void onClosed(RdmaException cause) {
    deadlines.close();
    threads.stop();
    for (IncomingCall call : open) {
      if (call != null) {
        call.cancel();
      }
    }
    try (var _ = server.lock.hold()) {
      server.remove(channel);
    }
    if (threads.hasEnded()) {
      forget.run();
    }
    // Clients come and go, but nobody else would hear of one that was dropped for a fault.
    if (!EVERYDAY_ENDS.contains(cause.kind()) && !server.isClosing()) {
      ServerCore.WARNINGS.write(
          "The %s dropped a client with %s: %s".formatted(server, cause.kind(), cause.getMessage()),
          null);
    }
  }
}
