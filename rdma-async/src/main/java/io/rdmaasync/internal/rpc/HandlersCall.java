package io.rdmaasync.internal.rpc;

import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static java.util.Objects.requireNonNull;

import io.rdmaasync.Call;
import io.rdmaasync.MemorySlice;
import io.rdmaasync.QueuePair;
import io.rdmaasync.RdmaException;
import io.rdmaasync.RdmaException.Kind;
import io.rdmaasync.internal.memory.HeldMemory;
import io.rdmaasync.internal.rpc.CallFrame.Body;
import io.rdmaasync.internal.rpc.CallFrame.Reason;
import io.rdmaasync.internal.runtime.StackRoom;
import java.lang.foreign.MemorySegment;
import java.time.Duration;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * What a handler holds of a call. It checks arguments, and chooses how the reply travels. It never
 * shows the server's own memory, which goes on to hold other clients' requests.
 */
final class HandlersCall implements Call {
  /** A segment that this thread may access is not confined. The thread is never started. */
  private static final Thread OTHER_THREAD = Thread.ofVirtual().unstarted(() -> {});

  private final IncomingCall call;
  private final ServerConnection connection;
  private final int slot;

  /** The server's memory into which the request was read, if it was. */
  private final @Nullable MemorySlice fetched;

  /** The request, once the handler has asked for it. */
  private volatile byte @Nullable [] requestBytes;

  private volatile boolean repliesLater;
  private volatile boolean returned;
  private volatile boolean over;

  HandlersCall(IncomingCall call, @Nullable MemorySlice fetched) {
    this.call = call;
    this.connection = call.connection;
    this.slot = call.request.slot();
    this.fetched = fetched;
  }

  /** Runs the handler, and returns once the call is over. */
  void serve() {
    try {
      connection.server.handler.handle(this);
      returned = true;
    } catch (Throwable e) {
      returned = true;
      reportThrown(e);
    }
    if (!call.isAnswerUsed()) {
      if (repliesLater) {
        call.awaitEnd();
      } else if (!call.isCancelled() && failAs(Reason.NO_REPLY)) {
        warn("returned without an answer; " + CallFailures.HOW_TO_ANSWER, null);
      }
    }
    over = true;
  }

  private void reportThrown(Throwable thrown) {
    boolean first = failAs(Reason.HANDLER_THREW);
    // Throwing is how a handler usually stops for a cancellation.
    if (call.isCancelled()) {
      ServerCore.LOG.debug("A handler threw for a cancelled {}", this, thrown);
    } else {
      warn("threw " + thrown.getClass().getName() + (first ? "" : " after its answer"), thrown);
    }
  }

  private void warn(String what, @Nullable Throwable thrown) {
    String line = "A handler of the %s %s [%s]".formatted(connection.server, what, queuePair());
    if (!ServerCore.HANDLER_WARNINGS.write(line, thrown)) {
      ServerCore.LOG.debug(line, thrown);
    }
  }

  private boolean failAs(Reason reason) {
    return call.answer(new CallFrame.Failure(slot, reason), null, false);
  }

  @Override
  public byte[] requestBytes() {
    byte[] known = requestBytes;
    if (known != null) {
      return known;
    }
    byte[] bytes;
    if (fetched == null) {
      checkNotOver();
      bytes = call.request.body().array();
      requestBytes = bytes;
      return bytes;
    }
    bytes = new byte[call.length()];
    copyRequest(0, MemorySegment.ofArray(bytes));
    try (var _ = connection.lock.hold()) {
      known = requestBytes;
      if (known == null) {
        known = bytes;
        requestBytes = bytes;
      }
      return known;
    }
  }

  @Override
  public int requestLength() {
    return call.length();
  }

  @Override
  public void copyRequest(int offset, MemorySegment target) {
    byte[] known = requestBytes;
    if (known != null) {
      MemorySegment.copy(MemorySegment.ofArray(known), offset, target, 0, target.byteSize());
      return;
    }
    checkNotOver();
    if (fetched == null) {
      MemorySegment body = requireNonNull(call.request.body().bytes());
      MemorySegment.copy(body, offset, target, 0, target.byteSize());
      return;
    }
    StackRoom.forNestedCalls();
    // The call may end on another thread, and the hold keeps the memory from being lent again.
    var held = new HeldMemory(fetched, connection.domain, false);
    if (!held.take()) {
      throw requestIsGone();
    }
    try {
      MemorySegment.copy(held.slice().segment(), offset, target, 0, target.byteSize());
    } finally {
      held.release();
    }
  }

  /** Refuses a small request too, so that a mistake shows in a test with small ones. */
  private void checkNotOver() {
    if (over) {
      throw requestIsGone();
    }
  }

  private static IllegalStateException requestIsGone() {
    return new IllegalStateException(
        "the call is over, and its request is gone; to keep a request, keep what requestBytes() returns");
  }

  @Override
  public Optional<Duration> timeLeft() {
    return call.timeLeft();
  }

  @Override
  public boolean isCancelled() {
    return call.isCancelled();
  }

  @Override
  public void onCancel(Runnable action) {
    StackRoom.forCall();
    call.onCancel(requireNonNull(action, "action"));
  }

  @Override
  public int maxReplyBytes() {
    return Math.min(call.request.maxReplyBytes(), connection.server.options.maxBodyBytes());
  }

  @Override
  public QueuePair queuePair() {
    return connection.channel.queuePair;
  }

  @Override
  public void replyLater() {
    if (returned && !repliesLater) {
      throw new IllegalStateException("the handler has returned; call replyLater() before that");
    }
    repliesLater = true;
  }

  @Override
  public void fail(String text) {
    StackRoom.forNestedCalls();
    answer(new CallFrame.Failure(slot, Reason.FAILED, 0, requireNonNull(text, "text")), null);
  }

  @Override
  public void reply(MemorySegment reply) {
    StackRoom.forNestedCalls();
    int length = checkedLength(reply.byteSize());
    if (!reply.scope().isAlive() || !reply.isAccessibleBy(Thread.currentThread())) {
      throw new IllegalStateException("the reply's arena is closed, or confined to another thread");
    }
    // It never waits for memory, since the calls that hold it all may be waiting here too.
    try (var staged = mayWrite(length) ? connection.memory.tryAcquire(length) : null) {
      if (staged == null) {
        send(reply);
      } else {
        staged.slice().segment().copyFrom(reply);
        write(staged.slice());
      }
    }
  }

  @Override
  public void reply(MemorySlice reply) {
    StackRoom.forNestedCalls();
    int length = checkedLength(reply.length());
    var held = new HeldMemory(reply, connection.domain, false);
    if (!held.take()) {
      throw new RdmaException(Kind.CLOSED, "the reply's memory is closed");
    }
    try {
      if (mayWrite(length)) {
        write(reply);
      } else {
        send(held.slice().segment());
      }
    } finally {
      held.release();
    }
  }

  private static int checkedLength(long bytes) {
    if (bytes > FrameFormat.MAX_BODY_BYTES) {
      throw new IllegalArgumentException(
          "a reply of %d bytes is above the 1 GiB that any call can carry; split it"
              .formatted(bytes));
    }
    return (int) bytes;
  }

  private boolean mayWrite(int length) {
    return length > FrameFormat.MAX_INLINE_BYTES
        && length <= Math.min(connection.maxTransferBytes, maxReplyBytes())
        && call.request.target() != null
        && call.isOnOwnThread();
  }

  private void write(MemorySlice reply) {
    answer(new CallFrame.Reply(slot, Body.transferred((int) reply.length())), reply);
  }

  private void send(MemorySegment reply) {
    int length = (int) reply.byteSize();
    if (length > maxReplyBytes()) {
      answer(new CallFrame.Failure(slot, Reason.REPLY_TOO_LARGE, length, ""), null);
      return;
    }
    // Other threads send a long body later. Only the call's own thread waits for that, and they
    // cannot read a confined segment.
    boolean copies =
        length > FrameFormat.MAX_INLINE_BYTES
            && (!call.isOnOwnThread() || !reply.isAccessibleBy(OTHER_THREAD));
    MemorySegment bytes = copies ? MemorySegment.ofArray(reply.toArray(JAVA_BYTE)) : reply;
    answer(new CallFrame.Reply(slot, Body.copied(bytes)), null);
  }

  private void answer(CallFrame answer, @Nullable MemorySlice written) {
    if (!call.answer(answer, written, call.isOnOwnThread())) {
      throw new IllegalStateException(
          "the call has an answer already, or its handler returned without calling replyLater()");
    }
  }

  @Override
  public String toString() {
    return "call of %d bytes to the %s [%s]"
        .formatted(call.length(), connection.server, queuePair());
  }
}
