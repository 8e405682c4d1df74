package io.rdmaasync.internal.rpc;

import static java.util.Objects.requireNonNull;

import io.rdmaasync.CallException;
import io.rdmaasync.QueuePair;
import io.rdmaasync.RdmaException;
import io.rdmaasync.RdmaException.Kind;
import io.rdmaasync.RemoteMemory;
import io.rdmaasync.internal.memory.HeldMemory;
import io.rdmaasync.internal.queue.Finisher;
import io.rdmaasync.internal.rpc.CallFrame.Body;
import io.rdmaasync.internal.rpc.CallFrame.BodyMode;
import io.rdmaasync.internal.runtime.Shortage;
import java.lang.foreign.MemorySegment;
import java.time.Duration;
import java.util.concurrent.TimeUnit;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/** One connection of a client, and the calls that are open on it. The client's lock guards it. */
final class ClientConnection implements CallChannel.Listener {
  /** A longer reply is copied to its buffer in the background, and not by the polling thread. */
  private static final int QUICK_COPY_BYTES = 64 << 10;

  /** How long a silent server may keep the memory of a call that was given up. */
  private static final long GRACE_NANOS = 1_000_000_000;

  /**
   * The server's answer may follow the longest body, so the grace grows by that body's time at 100
   * MB/s.
   */
  private static final long GRACE_NANOS_PER_BYTE = 10;

  final CallChannel channel;

  private final ClientCore client;
  private final Duration stallTimeout;
  private final ReplyLeases leases;
  private @Nullable CallGreeting limits;
  private Deadlines.@Nullable Deadline greetingDeadline;

  /** The open calls, by slot. */
  private @Nullable OutgoingCall<?>[] open = {};

  /** A stack, whose top is at {@link #openCount}. */
  private int[] freeSlots = {};

  /** How many answered calls' replies are being copied in the background. */
  private int copying;

  private int openCount;
  private Window window = new Window(0);
  private long answers;
  private boolean shutDown;
  private boolean closed;

  /** Whether the server ended its stream, which it does only after answering all that it ran. */
  private boolean endArrived;

  ClientConnection(ClientCore client, QueuePair queuePair) {
    this.client = client;
    channel = new CallChannel(queuePair, client.lock, this);
    leases = new ReplyLeases(client, channel);
    stallTimeout = CallChannel.stallTimeout(client.options);
  }

  void greet() {
    channel.sendGreeting(CallGreeting.ofClient());
    greetingDeadline =
        client.deadlines.add(
            client.options.connection().connectTimeout().toNanos(),
            () ->
                channel.abort(
                    CallGreeting.notGreeted("it sent no greeting in time", "CallServer")));
  }

  @Override
  public void onGreeting(byte[] message) {
    CallGreeting greeting = CallGreeting.decode(message);
    open = new OutgoingCall<?>[greeting.slots()];
    freeSlots = IntStream.range(0, greeting.slots()).toArray();
    window = new Window(greeting.windowBytes());
    limits = greeting;
    client.deadlines.remove(greetingDeadline);
    client.advance();
  }

  /** Returns the next call that {@link #send} can now send, or fail for good. */
  @Nullable OutgoingCall<?> next(CallLine<OutgoingCall<?>> line) {
    CallGreeting server = limits;
    if (server == null || channel.isAborted()) {
      return null;
    }
    OutgoingCall<?> tooLarge = line.anyAbove(server.maxBodyBytes());
    return tooLarge != null || openCount == server.slots() ? tooLarge : line.next(window);
  }

  private static BodyMode modeOf(OutgoingCall<?> call, CallGreeting server) {
    if (call.length <= FrameFormat.MAX_INLINE_BYTES) {
      return BodyMode.INLINE;
    }
    HeldMemory memory = call.requestMemory;
    return memory != null
            && memory.peersMayRead()
            && !call.needsCopy
            && call.length <= server.maxReadBytes()
        ? BodyMode.TRANSFER
        : BodyMode.SEPARATE;
  }

  void send(OutgoingCall<?> call) {
    CallGreeting server = requireNonNull(limits);
    if (call.length > server.maxBodyBytes()) {
      String why =
          "its %d bytes are above the server's maxBodyBytes of %d; split it, or raise the limit there"
              .formatted(call.length, server.maxBodyBytes());
      client.fail(call, client.failures.notRun(Kind.TOO_LARGE, named(why)));
      return;
    }
    BodyMode mode = modeOf(call, server);
    call.slot = freeSlots[openCount];
    CallFrame.Request request;
    byte[] encoded = null;
    try {
      request = request(call, mode);
      encoded = FrameFormat.encode(request);
    } catch (IllegalStateException e) {
      client.fail(call, client.failures.notRun(Kind.CLOSED, "the arena of its request is closed"));
      return;
    } finally {
      if (encoded == null) {
        leases.release(call);
      }
    }
    call.connection = this;
    call.wasSent = true;
    call.exposed = request.source() != null || offersTarget(call);
    call.offeredSource = request.source() != null;
    call.request = MemorySegment.NULL;
    open[call.slot] = call;
    openCount++;
    window.hold(call.place);
    call.requestSend = channel.send(request, encoded);
  }

  /** The server gets a key only for memory that it may have to read or write. */
  private CallFrame.Request request(OutgoingCall<?> call, BodyMode mode) {
    Body body = Body.copied(call.request);
    RemoteMemory source = null;
    if (mode == BodyMode.TRANSFER) {
      body = Body.transferred(call.length);
      source = requireNonNull(call.requestMemory).slice().remote();
    }
    RemoteMemory target = call.yieldsLease ? leases.offer(call) : null;
    if (offersTarget(call)) {
      target = requireNonNull(call.replyMemory).slice().remote();
    }
    long timeLeft =
        call.deadline == null ? 0 : Math.max(1, client.deadlines.nanosUntil(call.deadline));
    return new CallFrame.Request(
        call.slot, body, call.maxReplyBytes, timeLeft, source, target, call.yieldsLease);
  }

  private static boolean offersTarget(OutgoingCall<?> call) {
    return call.replyMemory != null
        && call.replyMemory.peersMayWrite()
        && call.maxReplyBytes > FrameFormat.MAX_INLINE_BYTES;
  }

  /** Tells the server to stop the call, which stays open until the server has answered. */
  void cancel(OutgoingCall<?> call) {
    try {
      withdrawRequest(call);
      channel.send(new CallFrame.Cancel(call.slot));
      long patience = stallTimeout.toNanos();
      if (call.exposed) {
        long grace = GRACE_NANOS + GRACE_NANOS_PER_BYTE * client.options.maxBodyBytes();
        patience = Math.min(patience, grace);
      }
      awaitAnswer(call, patience, answers + open.length);
    } catch (RuntimeException | Error e) {
      channel.abort(e);
    }
  }

  /**
   * Ends the connection unless a cancelled call is answered. The answers to earlier calls may be
   * long and come first, so each of those, up to {@code lastAnswer}, earns the server more time.
   */
  private void awaitAnswer(OutgoingCall<?> call, long nanos, long lastAnswer) {
    long before = answers;
    call.grace =
        client.deadlines.add(
            nanos,
            () -> {
              if (answers > before && answers < lastAnswer) {
                awaitAnswer(call, nanos, lastAnswer);
              } else {
                channel.abort(cancelIgnored(nanos));
              }
            });
  }

  private static RdmaException cancelIgnored(long nanos) {
    return new RdmaException(
        Kind.TIMEOUT,
        "the server did not answer the cancellation of a call within %d ms; it may be frozen"
            .formatted(TimeUnit.NANOSECONDS.toMillis(nanos)));
  }

  /** The caller may change its array next, and the server must not run a mix of old and new. */
  private static void withdrawRequest(OutgoingCall<?> call) {
    if (call.requestSend != null && !call.requestSend.isDone()) {
      call.requestSend.cancel(false);
    }
    call.requestSend = null;
  }

  @Override
  public void onFrame(CallFrame frame, Finisher finisher) {
    switch (frame) {
      case CallFrame.Reply(int slot, Body body) -> onReply(openCall(slot), body, finisher);
      case CallFrame.Failure failure -> {
        OutgoingCall<?> call = openCall(failure.slot());
        withdrawRequest(call);
        if (call.settled) {
          client.release(call);
        } else if (failure.reason() == CallFrame.Reason.NO_MEMORY
            && call.offeredSource
            && !call.wasAsked) {
          client.sendAsCopy(call);
        } else {
          client.fail(call, client.failures.answered(failure, call.maxReplyBytes, this::named));
        }
        close(call);
      }
      case CallFrame.Closing() -> {
        client.retire(this, null);
        return;
      }
      case CallFrame.Ask(int slot, int length) -> {
        leases.onAsk(openCall(slot), length);
        return;
      }
      case CallFrame.Request _, CallFrame.Cancel _, CallFrame.Grant _ ->
          throw FrameFormat.malformed("it sent a frame that only a client may send");
    }
    answers++;
    client.noteAnswer();
    client.advance();
  }

  private OutgoingCall<?> openCall(int slot) {
    OutgoingCall<?> call = slot < open.length ? open[slot] : null;
    if (call == null) {
      throw FrameFormat.malformed("it answered in slot " + slot + ", where no call is open");
    }
    return call;
  }

  private void onReply(OutgoingCall<?> call, Body body, Finisher finisher) {
    boolean written = body.mode() == BodyMode.TRANSFER;
    if (body.length() > call.maxReplyBytes
        || (written && !offersTarget(call) && !ReplyLeases.hasRoom(call, body.length()))) {
      throw FrameFormat.malformed("a reply of " + body.length() + " bytes was not asked for so");
    }
    withdrawRequest(call);
    if (call.settled) {
      client.release(call);
    } else if (body.isWithdrawn()) {
      String why = named(CallFailures.REPLY_CLOSED);
      client.fail(call, client.failures.of(Kind.HANDLER_FAILED, why, true, null));
    } else if (call.yieldsLease) {
      leases.deliver(call, body, finisher);
    } else if (written) {
      client.succeed(call, body.length(), finisher);
    } else if (call.replyMemory == null) {
      client.succeed(call, body.array(), finisher);
    } else if (body.length() <= QUICK_COPY_BYTES) {
      copyReply(call, body, finisher);
    } else {
      Finisher.inBackground(new LongCopy(call, body)::run);
      call.exposed = true;
      copying++;
    }
    close(call);
  }

  /** The copy of a long reply. A background task is run again if the heap was full. */
  private final class LongCopy {
    private final OutgoingCall<?> call;
    private final Body body;
    private boolean begun;
    private boolean ended;
    private @Nullable Throwable failure;

    LongCopy(OutgoingCall<?> call, Body body) {
      this.call = call;
      this.body = body;
    }

    void run(Finisher finisher) {
      // A second run must not copy again, since the caller may have its memory back.
      if (!begun) {
        begun = true;
        try {
          copyReply(call, body, finisher);
        } catch (RuntimeException | Error e) {
          failure = e;
        }
      }
      try (var _ = client.lock.hold()) {
        if (!ended) {
          if (failure != null) {
            client.fail(call, client.failures.because(Shortage.explain(failure), true));
          }
          ended = true;
          copying--;
        }
        leaveIfDone();
      }
    }
  }

  /** The client's close waits for this, and promises that no buffer changes afterwards. */
  private void leaveIfDone() {
    if (closed && copying == 0) {
      client.remove(channel);
    }
  }

  /** Copies the reply without the lock, which is safe since the call still holds its memory. */
  private void copyReply(OutgoingCall<?> call, Body body, Finisher finisher) {
    try {
      requireNonNull(call.replyMemory).slice().segment().copyFrom(requireNonNull(body.bytes()));
    } catch (IllegalStateException e) {
      String why = "the arena of its reply buffer is closed";
      try (var _ = client.lock.hold()) {
        client.fail(call, client.failures.of(Kind.CLOSED, why, true, e));
      }
      return;
    }
    try (var _ = client.lock.hold()) {
      client.succeed(call, body.length(), finisher);
    }
  }

  private void close(OutgoingCall<?> call) {
    client.deadlines.remove(call.grace);
    open[call.slot] = null;
    freeSlots[--openCount] = call.slot;
    window.release(call.place);
    leases.release(call);
    call.connection = null;
  }

  void shutdownOnceAnswered() {
    if (openCount == 0) {
      shutdown();
    }
  }

  private void shutdown() {
    if (!shutDown) {
      shutDown = true;
      channel.shutdown(stallTimeout);
    }
  }

  @Override
  public void onEndOfStream() {
    endArrived = true;
    client.retire(
        this, limits == null ? new RdmaException(Kind.PEER_CLOSED, "the server shut down") : null);
    shutdown();
  }

  @Override
  public void onClosed(RdmaException cause) {
    client.deadlines.remove(greetingDeadline);
    leases.close();
    CallException failure =
        endArrived
            ? client.failures.notRun(Kind.PEER_CLOSED, named(CallFailures.SHUTTING_DOWN))
            : client.failures.because(cause, true);
    for (OutgoingCall<?> call : open) {
      if (call != null) {
        withdrawRequest(call);
        client.fail(call, failure);
        close(call);
      }
    }
    client.retire(this, cause);
    closed = true;
    leaveIfDone();
  }

  /** Adds the connection's name, as every error of a connection has it. */
  String named(String why) {
    return why + " [" + channel.queuePair + "]";
  }
}
