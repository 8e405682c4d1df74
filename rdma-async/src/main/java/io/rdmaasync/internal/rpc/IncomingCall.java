package io.rdmaasync.internal.rpc;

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
import io.rdmaasync.internal.runtime.LibraryThreads;
import io.rdmaasync.internal.runtime.NonBlockingThread;
import io.rdmaasync.internal.runtime.PrintableText;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;
import java.time.Duration;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.concurrent.atomic.AtomicBoolean;
import org.jspecify.annotations.Nullable;

/**
 * A call on the server, from its request to its answer. Whoever {@linkplain #close closes} it sends
 * the answer: its worker, or the thread that sees it cancelled. So a cancellation is answered at
 * once, whatever the handler does, unless the client's memory is being read.
 */
final class IncomingCall implements Call {
  private static final MemorySegment NOTHING = MemorySegment.ofArray(new byte[0]);

  private enum State {
    WAITING,
    RUNNING,
    READING,
    /** Stopped during its read, after which its worker answers. */
    STOPPING,
    /** Stopped and answered. */
    STOPPED,
    /** Answered by its worker or handler. */
    ANSWERED
  }

  final ServerConnection connection;

  private final ServerCore server;
  private final CallFrame.Request request;
  private final Deadlines.@Nullable Deadline deadline;
  private final AtomicBoolean replied = new AtomicBoolean();

  /** It changes under the server's lock. */
  private volatile State state = State.WAITING;

  /** The thread to interrupt. This call's own monitor guards its end. */
  private volatile @Nullable Thread worker;

  /** Holds a request that was read. */
  private ServerMemory.@Nullable Buffer buffer;

  /** The server's lock is held. */
  IncomingCall(ServerConnection connection, CallFrame.Request request) {
    this.connection = connection;
    this.server = connection.server;
    this.request = request;
    long timeout = request.timeoutNanos();
    deadline = timeout == 0 ? null : server.deadlines.add(timeout, this::stop);
  }

  int length() {
    return request.body().length();
  }

  int windowBytes() {
    return ServerConnection.windowBytes(request);
  }

  /** Gives the call to this thread. The server's lock is held. */
  void start() {
    state = State.RUNNING;
    worker = Thread.currentThread();
  }

  /** Ends a call that was cancelled, expired or lost its connection. The server's lock is held. */
  void stop() {
    State before = state;
    if (before == State.READING) {
      state = State.STOPPING;
    } else if (before == State.WAITING || before == State.RUNNING) {
      close(State.STOPPED);
      var _ = connection.answer(new CallFrame.Failure(request.slot(), Reason.STOPPED));
      if (before == State.WAITING) {
        server.workers.remove(this);
      } else {
        // Not on this thread: an interrupt closes the handler's NIO channel, which can block.
        LibraryThreads.prompt().execute(this::interrupt);
      }
    }
  }

  private synchronized void interrupt() {
    Thread thread = worker;
    if (thread != null) {
      thread.interrupt();
    }
  }

  private void close(State end) {
    state = end;
    connection.close(request);
    server.deadlines.remove(deadline);
  }

  /** Returns whether this thread is the one to answer, which it then must. */
  private boolean claimAnswer() {
    try (var _ = server.lock.hold()) {
      if (state != State.RUNNING) {
        return false;
      }
      close(State.ANSWERED);
      return true;
    }
  }

  private boolean fail(Reason reason, int neededBytes, String text) {
    var failure = new CallFrame.Failure(request.slot(), reason, neededBytes, text);
    boolean claimed = claimAnswer();
    if (claimed) {
      var _ = connection.answer(failure);
    }
    return claimed;
  }

  /** Runs the call on its worker, and never throws. */
  void run() {
    try {
      RemoteMemory source = request.source();
      if (source == null || read(source)) {
        handle();
      }
    } catch (RuntimeException | Error e) {
      // The heap is full, so the call may have no answer.
      connection.channel.abortFor(e);
    } finally {
      synchronized (this) {
        worker = null;
      }
      Thread.interrupted(); // this call's interrupt is not the next one's
      if (buffer != null) {
        buffer.close();
      }
    }
  }

  /** Fetches the request, and returns whether the handler is to run. */
  private boolean read(RemoteMemory source) {
    try {
      buffer = connection.memory.acquire(length());
    } catch (InterruptedException | RdmaException | IllegalArgumentException e) {
      fail(Reason.NO_MEMORY, 0, String.valueOf(e.getMessage()));
      return false;
    }
    try (var _ = server.lock.hold()) {
      if (state != State.RUNNING) {
        return false;
      }
      state = State.READING;
    }
    RdmaException failure = outcomeOf(queuePair().read(buffer.slice(), source));
    try (var _ = server.lock.hold()) {
      boolean stopping = state == State.STOPPING;
      state = State.RUNNING;
      if (failure != null) {
        connection.channel.abort(failure);
      }
      if (stopping || failure != null) {
        close(State.STOPPED);
        if (failure == null) {
          var _ = connection.answer(new CallFrame.Failure(request.slot(), Reason.STOPPED));
        }
        return false;
      }
      return true;
    }
  }

  private void handle() {
    try {
      server.handler.handle(this);
    } catch (Throwable e) {
      replied.set(true);
      String text = describe(e);
      // What a stopped handler throws is most likely its interrupt.
      if (fail(Reason.HANDLER_FAILED, 0, text) || state == State.STOPPED) {
        ServerCore.LOG.debug("A handler of the {} threw [{}]", server, queuePair(), e);
      } else {
        ServerCore.WARNINGS.write(
            "A handler of the %s threw after its reply: %s [%s]"
                .formatted(server, PrintableText.of(text), queuePair()),
            e);
      }
      return;
    }
    if (!replied.get() && replied.compareAndSet(false, true)) {
      send(NOTHING);
    }
  }

  /** An exception's text comes from the user's code too, and may be missing or throw. */
  private static String describe(Throwable thrown) {
    try {
      return requireNonNull(thrown.toString());
    } catch (RuntimeException e) {
      return thrown.getClass().getName();
    }
  }

  @Override
  public MemorySegment request() {
    return buffer != null ? buffer.slice().segment() : requireNonNull(request.body().bytes());
  }

  @Override
  public byte[] requestBytes() {
    return buffer != null ? request().toArray(ValueLayout.JAVA_BYTE) : request.body().array();
  }

  @Override
  public Optional<Duration> timeLeft() {
    return Optional.ofNullable(deadline)
        .map(due -> Duration.ofNanos(Math.max(0, server.deadlines.nanosUntil(due))));
  }

  @Override
  public int maxReplyBytes() {
    return Math.min(request.maxReplyBytes(), server.options.maxBodyBytes());
  }

  @Override
  public QueuePair queuePair() {
    return connection.channel.queuePair;
  }

  @Override
  public void reply(MemorySegment reply) {
    int length = server.checkedLength("reply", reply.byteSize());
    if (!reply.scope().isAlive() || !reply.isAccessibleBy(Thread.currentThread())) {
      throw new IllegalStateException("the reply's arena is closed, or confined to another thread");
    }
    if (!beginReply(length)) {
      return;
    }
    RemoteMemory target = targetFor(length);
    if (target == null) {
      send(reply);
    } else if (buffer != null && isInside(reply, request())) {
      write(buffer.slice().slice(reply.address() - request().address(), length), target);
    } else {
      copyAndWrite(reply, target);
    }
  }

  private static boolean isInside(MemorySegment part, MemorySegment whole) {
    return whole.asOverlappingSlice(part).map(MemorySegment::byteSize).orElse(0L)
        == part.byteSize();
  }

  /** It never waits for memory, since the calls that hold it all may be waiting here too. */
  private void copyAndWrite(MemorySegment reply, RemoteMemory target) {
    try (var staged = connection.memory.tryAcquire((int) reply.byteSize())) {
      if (staged == null) {
        send(reply);
      } else {
        staged.slice().segment().copyFrom(reply);
        write(staged.slice(), target);
      }
    }
  }

  @Override
  public void reply(MemorySlice reply) {
    int length = server.checkedLength("reply", reply.length());
    var held = new HeldMemory(reply, connection.domain, false);
    if (!held.take()) {
      throw new RdmaException(Kind.CLOSED, "the reply's memory is closed");
    }
    try {
      if (beginReply(length)) {
        RemoteMemory target = targetFor(length);
        if (target == null) {
          send(reply.segment());
        } else {
          write(reply, target);
        }
      }
    } finally {
      held.release();
    }
  }

  /** Returns whether a reply of this length is still to be sent. */
  private boolean beginReply(int length) {
    if (!replied.compareAndSet(false, true)) {
      throw new IllegalStateException("the call has a reply already, or its handler has returned");
    }
    if (length > request.maxReplyBytes()) {
      fail(Reason.REPLY_TOO_LARGE, length, "");
    }
    return state == State.RUNNING;
  }

  private @Nullable RemoteMemory targetFor(int length) {
    boolean transferable =
        length > FrameFormat.MAX_INLINE_BYTES && length <= connection.maxTransferBytes;
    return transferable && !NonBlockingThread.isCurrent() ? request.target() : null;
  }

  private void send(MemorySegment reply) {
    // A stage on the poller cannot wait until the bytes have gone, so it sends a copy of them.
    boolean mayWait = !NonBlockingThread.isCurrent();
    MemorySegment bytes =
        mayWait ? reply : MemorySegment.ofArray(reply.toArray(ValueLayout.JAVA_BYTE));
    var answer = new CallFrame.Reply(request.slot(), Body.copied(bytes));
    if (claimAnswer()) {
      CompletableFuture<Void> body = connection.answer(answer);
      if (body != null && mayWait) {
        var _ = outcomeOf(body);
      }
    }
  }

  /** The answer follows the write without waiting for it, since it cannot overtake it. */
  private void write(MemorySlice reply, RemoteMemory target) {
    int length = (int) reply.length();
    CallFrame answer = new CallFrame.Reply(request.slot(), Body.transferred(length));
    if (claimAnswer()) {
      CompletableFuture<Void> write = queuePair().write(reply, target);
      if (write.isCompletedExceptionally()) {
        // It was never posted, as when another thread has just closed the memory.
        String text = write.exceptionNow().toString();
        answer = new CallFrame.Failure(request.slot(), Reason.HANDLER_FAILED, 0, text);
      }
      var _ = connection.answer(answer);
      var _ = outcomeOf(write);
    }
  }

  /** Waits until the memory is free. The stall time-out bounds that. */
  private static @Nullable RdmaException outcomeOf(CompletableFuture<Void> operation) {
    try {
      operation.join();
      return null;
    } catch (CompletionException e) {
      return (RdmaException) e.getCause();
    }
  }

  @Override
  public String toString() {
    return "call of %d bytes to the %s [%s]".formatted(length(), server, queuePair());
  }
}
