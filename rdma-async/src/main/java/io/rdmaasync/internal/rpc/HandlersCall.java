package io.rdmaasync.internal.rpc;

import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static java.util.Objects.requireNonNull;

import io.rdmaasync.Call;
import io.rdmaasync.MemorySlice;
import io.rdmaasync.QueuePair;
import io.rdmaasync.RdmaException;
import io.rdmaasync.RdmaException.Kind;
import io.rdmaasync.RemoteMemory;
import io.rdmaasync.internal.memory.HeldMemory;
import io.rdmaasync.internal.rpc.CallFrame.Body;
import io.rdmaasync.internal.rpc.CallFrame.Reason;
import io.rdmaasync.internal.runtime.StackRoom;
import java.io.EOFException;
import java.io.IOException;
import java.lang.foreign.MemorySegment;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel;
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

  /** The JDK reads a file into an array through a native buffer of the same size. */
  private static final int MAX_READ_BYTES = 512 << 10;

  private final IncomingCall call;
  private final ServerConnection connection;
  private final int slot;

  /** The server's memory into which the request was read, if it was. */
  private final CallMemory.@Nullable Block fetched;

  /** The request, once the handler has asked for it. */
  private volatile byte @Nullable [] requestBytes;

  private volatile boolean repliesLater;
  private volatile boolean returned;
  private volatile boolean over;

  HandlersCall(IncomingCall call, CallMemory.@Nullable Block fetched) {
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
    return call.answer(new CallFrame.Failure(slot, reason), null, null);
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
    // The call may end on another thread, and the memory must not be lent again meanwhile.
    if (!fetched.retain()) {
      throw requestIsGone();
    }
    try (fetched) {
      MemorySegment.copy(fetched.slice.segment(), offset, target, 0, target.byteSize());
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
    answer(new CallFrame.Failure(slot, Reason.FAILED, 0, requireNonNull(text, "text")));
  }

  @Override
  public void reply(MemorySegment reply) {
    StackRoom.forNestedCalls();
    int length = checkedLength(reply.byteSize());
    if (!reply.scope().isAlive() || !reply.isAccessibleBy(Thread.currentThread())) {
      throw new IllegalStateException("the reply's arena is closed, or confined to another thread");
    }
    // Messages need no memory beyond what the handler has, so this does not wait for any.
    int staged = stagedBytes(length);
    if (mayWrite(length)
        && !connection.staging.hasQueuedThreads()
        && connection.staging.tryAcquire(staged)) {
      try {
        if (stage(
            length, (offset, piece) -> piece.copyFrom(reply.asSlice(offset, piece.byteSize())))) {
          return;
        }
      } finally {
        connection.staging.release(staged);
      }
    }
    send(reply);
  }

  @Override
  public void reply(FileChannel file, long position, long length) throws IOException {
    StackRoom.forNestedCalls();
    requireNonNull(file, "file");
    if (position < 0 || length < 0 || position + length < 0) {
      throw new IllegalArgumentException(
          "no file has %d bytes at position %d".formatted(length, position));
    }
    int bytes = checkedLength(length);
    if (bytes > maxReplyBytes()) {
      refuseAsTooLarge(bytes);
      return;
    }
    StagedReply.Source<IOException> source =
        (offset, piece) -> read(file, position + offset, piece);
    if (mayWrite(bytes)) {
      int staged = stagedBytes(bytes);
      call.awaitRoom(connection.staging, staged);
      try {
        if (stage(bytes, source)) {
          return;
        }
      } finally {
        connection.staging.release(staged);
      }
    }
    sendFromFile(bytes, source);
  }

  private void sendFromFile(int length, StagedReply.Source<IOException> source) throws IOException {
    var room = length > StagedReply.MAX_BLOCK_BYTES ? connection.largeCopies : connection.staging;
    int staged = 0;
    if (length > FrameFormat.MAX_INLINE_BYTES && call.isOnOwnThread()) {
      staged = Math.min(length, connection.server.options.memoryBytesPerConnection());
      call.awaitRoom(room, staged);
    }
    try {
      // A call that is over needs no bytes, only the check for a second answer.
      var bytes = MemorySegment.ofArray(new byte[call.isRunning() ? length : 0]);
      source.copy(0, bytes);
      answer(new CallFrame.Reply(slot, Body.copied(bytes)));
    } finally {
      if (staged > 0) {
        room.release(staged);
      }
    }
  }

  private static void read(FileChannel file, long position, MemorySegment target)
      throws IOException {
    ByteBuffer buffer = target.asByteBuffer();
    for (int done = 0; done < buffer.capacity(); done = buffer.position()) {
      buffer.limit(done + Math.min(buffer.capacity() - done, MAX_READ_BYTES));
      if (file.read(buffer, position + done) < 0) {
        throw new EOFException(
            "the reply reaches beyond the end of its file, which has %d bytes"
                .formatted(file.size()));
      }
    }
  }

  private int stagedBytes(int length) {
    return Math.min(CallMemory.blockBytes(length), connection.maxStagedBytes);
  }

  /** Returns false if the reply must be copied instead. */
  private <E extends Exception> boolean stage(int length, StagedReply.Source<E> source) throws E {
    StagedReply.Outcome outcome = StagedReply.write(call, length, source);
    checkFirstAnswer(outcome != StagedReply.Outcome.TOO_LATE);
    return outcome == StagedReply.Outcome.ANSWERED;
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
      RemoteMemory target = null;
      if (mayWrite(length) && length <= connection.maxTransferBytes) {
        call.askForTarget(length);
        target = call.awaitTarget(length);
      }
      if (target != null) {
        var answer = new CallFrame.Reply(slot, Body.transferred(length));
        checkFirstAnswer(call.answer(answer, reply, target));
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
        && length <= maxReplyBytes()
        && (call.request.target() != null || call.request.mayAsk())
        && call.isOnOwnThread();
  }

  private void refuseAsTooLarge(int length) {
    answer(new CallFrame.Failure(slot, Reason.REPLY_TOO_LARGE, length, ""));
  }

  private void send(MemorySegment reply) {
    int length = (int) reply.byteSize();
    if (length > maxReplyBytes()) {
      refuseAsTooLarge(length);
      return;
    }
    // Other threads send a long body later. Only the call's own thread waits for that, and they
    // cannot read a confined segment.
    boolean copies =
        length > FrameFormat.MAX_INLINE_BYTES
            && (!call.isOnOwnThread() || !reply.isAccessibleBy(OTHER_THREAD));
    MemorySegment bytes = copies ? MemorySegment.ofArray(reply.toArray(JAVA_BYTE)) : reply;
    answer(new CallFrame.Reply(slot, Body.copied(bytes)));
  }

  private void answer(CallFrame answer) {
    checkFirstAnswer(call.answer(answer, null, null));
  }

  private static void checkFirstAnswer(boolean isFirst) {
    if (!isFirst) {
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
