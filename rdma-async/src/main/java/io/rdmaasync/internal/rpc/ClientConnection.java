package io.rdmaasync.internal.rpc;

import static java.util.Objects.requireNonNull;

import io.rdmaasync.QueuePair;
import io.rdmaasync.RdmaException;
import io.rdmaasync.RdmaException.Kind;
import io.rdmaasync.RemoteMemory;
import io.rdmaasync.internal.memory.HeldMemory;
import io.rdmaasync.internal.queue.Finisher;
import io.rdmaasync.internal.rpc.CallFrame.Body;
import io.rdmaasync.internal.rpc.CallFrame.BodyMode;
import java.lang.foreign.MemorySegment;
import java.time.Duration;
import java.util.HashSet;
import java.util.Set;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/** One connection of a client, and the calls that are open on it. The client's lock guards it. */
final class ClientConnection implements CallChannel.Listener {
  /** A longer reply is copied to its buffer in the background, and not by the polling thread. */
  private static final int QUICK_COPY_BYTES = 64 << 10;

  final CallChannel channel;

  private final ClientCore client;
  private final Duration stallTimeout;
  private @Nullable CallGreeting limits;
  private Deadlines.@Nullable Deadline greetingDeadline;

  /** The open calls, by slot. */
  private @Nullable OutgoingCall<?>[] open = {};

  /** A stack, whose top is at {@link #openCount}. */
  private int[] freeSlots = {};

  /** The answered calls whose replies are being copied in the background. */
  private final Set<OutgoingCall<?>> copying = new HashSet<>();

  private int openCount;
  private long openWindowBytes;
  private long answers;
  private boolean shutDown;
  private boolean closed;

  /** Whether the server ended its stream, which it does only after answering all that it ran. */
  private boolean endArrived;

  ClientConnection(ClientCore client, QueuePair queuePair) {
    this.client = client;
    channel = new CallChannel(queuePair, client.lock, this);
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
    limits = greeting;
    client.deadlines.remove(greetingDeadline);
    client.advance();
  }

  /** Returns whether {@link #send} can now send the call, or fail it for good. */
  boolean canTake(OutgoingCall<?> call) {
    CallGreeting server = limits;
    return server != null
        && openCount < server.slots()
        && (modeOf(call, server) != BodyMode.SEPARATE
            || server.windowAllows(openWindowBytes, call.length));
  }

  private static BodyMode modeOf(OutgoingCall<?> call, CallGreeting server) {
    if (call.length <= FrameFormat.MAX_INLINE_BYTES) {
      return BodyMode.INLINE;
    }
    HeldMemory memory = call.requestMemory;
    return memory != null && memory.peersMayRead() && call.length <= server.maxReadBytes()
        ? BodyMode.TRANSFER
        : BodyMode.SEPARATE;
  }

  void send(OutgoingCall<?> call) {
    CallGreeting server = requireNonNull(limits);
    if (call.length > server.maxBodyBytes()) {
      String why =
          "its %d bytes are above the server's maxBodyBytes of %d; split it, or raise the limit there"
              .formatted(call.length, server.maxBodyBytes());
      client.fail(call, client.notRun(Kind.RECEIVE_TOO_SMALL, named(why)));
      return;
    }
    BodyMode mode = modeOf(call, server);
    call.slot = freeSlots[openCount++];
    call.connection = this;
    call.wasSent = true;
    call.windowBytes = mode == BodyMode.SEPARATE ? call.length : 0;
    open[call.slot] = call;
    openWindowBytes += call.windowBytes;
    try {
      call.requestSend = channel.send(request(call, mode));
    } catch (IllegalStateException e) {
      // Nothing was sent, since the frame is encoded first.
      close(call);
      client.fail(call, client.notRun(Kind.CLOSED, "the arena of its request is closed"));
    } catch (OutOfMemoryError e) {
      channel.abortForHeap();
    }
    call.request = MemorySegment.NULL;
  }

  /** The server gets a key only for memory that it may have to read or write. */
  private CallFrame request(OutgoingCall<?> call, BodyMode mode) {
    Body body = Body.copied(call.request);
    RemoteMemory source = null;
    if (mode == BodyMode.TRANSFER) {
      body = Body.transferred(call.length);
      source = requireNonNull(call.requestMemory).slice().remote();
    }
    RemoteMemory target =
        offersTarget(call) ? requireNonNull(call.replyMemory).slice().remote() : null;
    long timeLeft =
        call.deadline == null ? 0 : Math.max(1, client.deadlines.nanosUntil(call.deadline));
    return new CallFrame.Request(call.slot, body, call.maxReplyBytes, timeLeft, source, target);
  }

  private static boolean offersTarget(OutgoingCall<?> call) {
    return call.replyMemory != null
        && call.replyMemory.peersMayWrite()
        && call.maxReplyBytes > FrameFormat.MAX_INLINE_BYTES;
  }

  /** Tells the server to stop the call, which stays open until the server has answered. */
  void cancel(OutgoingCall<?> call) {
    withdrawRequest(call);
    var _ = channel.send(new CallFrame.Cancel(call.slot));
    awaitAnswer(call, answers + open.length);
  }

  /**
   * Ends the connection unless a cancelled call is answered. The answers to earlier calls may be
   * long and come first, so each of those, up to {@code lastAnswer}, earns the server more time.
   */
  private void awaitAnswer(OutgoingCall<?> call, long lastAnswer) {
    long before = answers;
    call.deadline =
        client.deadlines.add(
            stallTimeout.toNanos(),
            () -> {
              if (answers > before && answers < lastAnswer) {
                awaitAnswer(call, lastAnswer);
              } else {
                channel.abort(cancelIgnored());
              }
            });
  }

  private RdmaException cancelIgnored() {
    return new RdmaException(
        Kind.TIMEOUT,
        "the server did not answer a cancellation within the stall time-out of %d ms"
            .formatted(stallTimeout.toMillis()));
  }

  /** The caller may change its array next, and the server must not run a mix of old and new. */
  private static void withdrawRequest(OutgoingCall<?> call) {
    if (call.requestSend != null) {
      call.requestSend.cancel(false);
      call.requestSend = null;
    }
  }

  @Override
  public void onFrame(CallFrame frame, Finisher finisher) {
    switch (frame) {
      case CallFrame.Reply(int slot, Body body) -> onReply(openCall(slot), body, finisher);
      case CallFrame.Failure failure -> {
        OutgoingCall<?> call = openCall(failure.slot());
        close(call);
        if (call.settled) {
          client.forget(call);
        } else {
          client.fail(
              call, CallFailure.answered(client.server, this::named, failure, call.maxReplyBytes));
        }
      }
      case CallFrame.Closing() -> {
        client.retire(this, null);
        return;
      }
      case CallFrame.Request _, CallFrame.Cancel _ ->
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
    if (body.length() > call.maxReplyBytes || (written && !offersTarget(call))) {
      throw FrameFormat.malformed("a reply of " + body.length() + " bytes was not asked for so");
    }
    close(call);
    if (call.settled) {
      client.forget(call);
    } else if (body.isWithdrawn()) {
      String why = "its handler closed the reply's memory before that was sent";
      client.fail(call, new CallFailure(client.server, Kind.REJECTED, named(why), true, null));
    } else if (written) {
      client.succeed(call, body.length(), finisher);
    } else if (call.replyMemory == null) {
      client.succeed(call, body.array(), finisher);
    } else if (body.length() <= QUICK_COPY_BYTES) {
      copyReply(call, body, finisher);
    } else {
      Finisher.inBackground(later -> copyLongReply(call, body, later));
      copying.add(call);
    }
  }

  private void copyLongReply(OutgoingCall<?> call, Body body, Finisher finisher) {
    copyReply(call, body, finisher);
    try (var _ = client.lock.hold()) {
      copying.remove(call);
      leaveIfDone();
    }
  }

  /** The client's close waits for this, and promises that no buffer changes afterwards. */
  private void leaveIfDone() {
    if (closed && copying.isEmpty()) {
      client.remove(channel);
    }
  }

  /** It takes the lock only after the copy, which the call's hold on its memory covers. */
  private void copyReply(OutgoingCall<?> call, Body body, Finisher finisher) {
    try {
      requireNonNull(call.replyMemory).slice().segment().copyFrom(requireNonNull(body.bytes()));
    } catch (IllegalStateException e) {
      String why = "the arena of its reply buffer is closed";
      try (var _ = client.lock.hold()) {
        client.fail(call, new CallFailure(client.server, Kind.CLOSED, why, true, e));
      }
      return;
    }
    try (var _ = client.lock.hold()) {
      client.succeed(call, body.length(), finisher);
    }
  }

  private void close(OutgoingCall<?> call) {
    if (call.settled) {
      client.deadlines.remove(call.deadline);
    }
    if (call.requestSend != null && !call.requestSend.isDone()) {
      withdrawRequest(call);
    }
    open[call.slot] = null;
    freeSlots[--openCount] = call.slot;
    openWindowBytes -= call.windowBytes;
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
    CallFailure failure =
        endArrived
            ? client.notRun(Kind.PEER_CLOSED, named(CallFailure.SHUTTING_DOWN))
            : CallFailure.because(client.server, cause, true);
    for (OutgoingCall<?> call : open) {
      if (call != null) {
        close(call);
        client.fail(call, failure);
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
