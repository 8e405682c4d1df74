package io.rdmaasync.internal.rpc;

import static java.util.Objects.requireNonNull;

import io.rdmaasync.MemorySlice;
import io.rdmaasync.RdmaException;
import io.rdmaasync.RemoteMemory;
import io.rdmaasync.internal.queue.Finisher;
import io.rdmaasync.internal.rpc.CallFrame.Reason;
import io.rdmaasync.internal.runtime.LibraryThreads;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Semaphore;
import java.util.concurrent.locks.LockSupport;
import org.jspecify.annotations.Nullable;

/**
 * A call on the server, from its request to its answer. The connection's lock guards it.
 *
 * <p>Whichever thread sees a cancellation answers it, so that needs nothing of the handler. Only a
 * read of the client's memory delays it, since no transfer may follow the answer.
 */
final class IncomingCall {
  private enum State {
    /** It has no thread yet. */
    WAITING,
    /** Its thread finds memory to read the request into. */
    PREPARING,
    READING,
    /** It was cancelled during its read, and is answered when that ends. */
    STOPPING,
    RUNNING,
    CANCELLED,
    /** No cancellation reaches it any more. It keeps its slot until its answer is sent. */
    ANSWERED
  }

  final ServerConnection connection;
  final CallFrame.Request request;
  final CallLine.Place<IncomingCall> place;

  private final Deadlines.@Nullable Deadline deadline;
  private volatile State state = State.WAITING;
  private @Nullable Thread thread;
  private Turns.@Nullable Turn turn;
  private @Nullable ReplyTarget asked;
  private @Nullable CompletableFuture<Void> reading;
  private @Nullable List<Runnable> cancelActions;

  /** Whether the handler's one answer has been used, though a cancellation may have dropped it. */
  private volatile boolean answerUsed;

  /** Whether its thread is parked until another thread answers. */
  private volatile boolean awaited;

  IncomingCall(ServerConnection connection, CallFrame.Request request) {
    this.connection = connection;
    this.request = request;
    place = new CallLine.Place<>(this, length());
    long timeout = request.timeoutNanos();
    deadline = timeout == 0 ? null : connection.deadlines.add(timeout, this::cancel);
  }

  int length() {
    return request.body().length();
  }

  /** Gives the call to this thread. The lock is held. */
  void start(Turns.Turn turn) {
    this.turn = turn;
    state = request.source() == null ? State.RUNNING : State.PREPARING;
    thread = Thread.currentThread();
  }

  /** Notes that its thread is about to end. The lock is held. */
  void leave() {
    turn = null;
  }

  /** Ends a call that was cancelled, expired or lost its connection. The lock is held. */
  void cancel() {
    cancel(Reason.STOPPED, Reason.STOPPED);
  }

  /** Does {@link #cancel()}, and tells the client the reason that fits. */
  void cancel(Reason ifNotRun, Reason ifRunning) {
    State before = state;
    if (before == State.READING) {
      LibraryThreads.whenDone(requireNonNull(reading), (_, _) -> cancelAfterRead(ifNotRun));
      // If the read had ended, that action has run already.
      if (state == State.READING) {
        state = State.STOPPING;
      }
      return;
    }
    if (before == State.WAITING) {
      connection.threads.remove(this);
      endCancelled(ifNotRun);
    } else if (before == State.PREPARING) {
      endCancelled(ifNotRun);
    } else if (before == State.RUNNING) {
      if (connection.server.options.interruptOnCancel()) {
        interrupt();
      }
      if (cancelActions != null) {
        LibraryThreads.prompt().execute(this::startCancelActions);
      }
      endCancelled(ifRunning);
    }
  }

  private void cancelAfterRead(Reason reason) {
    try (var _ = connection.lock.hold()) {
      if (state == State.READING || state == State.STOPPING) {
        endCancelled(reason);
      }
    }
  }

  /** Leaves it to another thread, since an interrupt takes a monitor and can close a file. */
  private void interrupt() {
    LibraryThreads.prompt().execute(requireNonNull(thread)::interrupt);
  }

  /** Gives each action a thread, so that one which blocks or throws holds up no other. */
  private void startCancelActions() {
    List<Runnable> actions;
    try (var _ = connection.lock.hold()) {
      actions = cancelActions;
      cancelActions = null;
    }
    for (int i = 0; actions != null && i < actions.size(); i++) {
      LibraryThreads.virtual().execute(actions.get(i));
    }
  }

  private void endCancelled(Reason reason) {
    var failure = new CallFrame.Failure(request.slot(), reason);
    byte[] encoded = FrameFormat.encode(failure);
    close(State.CANCELLED);
    var _ = connection.answer(failure, encoded);
  }

  private void close(State end) {
    state = end;
    connection.close(request);
    connection.deadlines.remove(deadline);
    if (turn != null) {
      connection.threads.linger(this);
    }
    if (asked != null) {
      asked.giveUp();
    }
    if (awaited) {
      LockSupport.unpark(thread);
    }
  }

  /** Serves the call on its thread. */
  void run() {
    RemoteMemory source = request.source();
    if (source == null) {
      new HandlersCall(this, null).serve();
      return;
    }
    try (var buffer = connection.server.memory.take(length())) {
      if (buffer == null) {
        try (var _ = connection.lock.hold()) {
          cancel(Reason.NO_MEMORY, Reason.NO_MEMORY);
        }
      } else if (read(buffer, source)) {
        new HandlersCall(this, buffer).serve();
      }
    }
  }

  /** Fetches the request, and returns whether the handler is to run. */
  private boolean read(CallMemory.Block buffer, RemoteMemory source) {
    CompletableFuture<Void> read;
    try (var _ = connection.lock.hold()) {
      if (state != State.PREPARING) {
        return false;
      }
      read = connection.channel.queuePair.read(buffer.slice, source);
      reading = read;
      state = State.READING;
    }
    RdmaException failure = awaitClient(read);
    if (failure != null) {
      buffer.spoil();
    } else if (!requireNonNull(turn).take()) {
      return false;
    }
    try (var _ = connection.lock.hold()) {
      if (failure != null) {
        connection.channel.abort(failure);
      } else if (state == State.READING) {
        state = State.RUNNING;
      }
      return state == State.RUNNING;
    }
  }

  /**
   * Sends the handler's answer, unless the call was cancelled. Returns false if the handler has
   * given one before.
   *
   * <p>The call's own thread waits until the device no longer reads the reply.
   *
   * @param written the memory of a reply that is still to be written to the target
   */
  boolean answer(CallFrame answer, @Nullable MemorySlice written, @Nullable RemoteMemory target) {
    byte[] encoded = FrameFormat.encode(answer);
    CompletableFuture<Void> reads = null;
    try (var _ = connection.lock.hold()) {
      if (answerUsed) {
        return false;
      }
      answerUsed = true;
      if (state != State.RUNNING) {
        return true;
      }
      state = State.ANSWERED;
      if (written == null) {
        reads = sendAnswer(answer, encoded);
      }
    }
    if (written != null) {
      reads = writeAndAnswer(written, requireNonNull(target), answer, encoded);
    }
    if (reads != null && isOnOwnThread()) {
      var _ = awaitClient(reads);
    }
    return true;
  }

  /** Frees the call's slot and sends its answer. The lock is held. */
  private @Nullable CompletableFuture<Void> sendAnswer(CallFrame answer, byte[] encoded) {
    try {
      close(State.ANSWERED);
      return connection.answer(answer, encoded);
    } catch (RuntimeException | Error e) {
      connection.channel.abort(e);
      return null;
    }
  }

  /**
   * Posts the write without the lock, since Soft-RoCE makes the whole transfer inside the post. The
   * answer follows without waiting for the write, which it cannot overtake.
   */
  private @Nullable CompletableFuture<Void> writeAndAnswer(
      MemorySlice reply, RemoteMemory target, CallFrame answer, byte[] encoded) {
    CompletableFuture<Void> write = null;
    CallFrame sent = answer;
    byte[] bytes = encoded;
    try {
      write = connection.channel.queuePair.write(reply, target);
      if (write.isCompletedExceptionally()) {
        // It was never posted, as when another thread has just closed the memory.
        sent = new CallFrame.Failure(request.slot(), Reason.REPLY_CLOSED);
        bytes = FrameFormat.encode(sent);
      }
    } catch (RuntimeException | Error e) {
      try (var _ = connection.lock.hold()) {
        connection.channel.abort(e);
        close(State.ANSWERED);
      }
      return write;
    }
    try (var _ = connection.lock.hold()) {
      var _ = sendAnswer(sent, bytes);
    }
    return write;
  }

  /** Writes a part of the reply, unless the call is over. If it cannot, the connection ends. */
  @Nullable CompletableFuture<Void> write(MemorySlice piece, RemoteMemory target) {
    try (var _ = connection.lock.hold()) {
      if (state != State.RUNNING) {
        return null;
      }
      try {
        CompletableFuture<Void> write = connection.channel.queuePair.write(piece, target);
        if (write.isCompletedExceptionally()) {
          connection.channel.abort(write.exceptionNow());
        }
        return write;
      } catch (RuntimeException | Error e) {
        connection.channel.abort(e);
        return null;
      }
    }
  }

  /** Asks the client for a target, unless it has given one that suits or was asked before. */
  void askForTarget(int length) {
    RemoteMemory given = request.target();
    // The caller keeps a lease's whole block, so a reply does not go into one that is far too long.
    boolean suits = given != null && length <= given.length() && length > given.length() / 4;
    if (request.mayAsk() && !suits) {
      try (var _ = connection.lock.hold()) {
        if (state == State.RUNNING && asked == null) {
          var ask = new CallFrame.Ask(request.slot(), length);
          byte[] encoded = FrameFormat.encode(ask);
          asked = new ReplyTarget(connection, length);
          var _ = connection.channel.send(ask, encoded);
        }
      }
    }
  }

  void onGrant(@Nullable RemoteMemory target, Finisher finisher) {
    if (asked == null) {
      throw FrameFormat.malformed("it gave memory that was not asked for");
    }
    asked.onGrant(target, finisher);
  }

  /** Returns where a reply of this length goes, or null if it must be copied. */
  @Nullable RemoteMemory awaitTarget(int length) {
    RemoteMemory target = request.target();
    if (asked != null) {
      target = awaitClient(asked) == null ? asked.join() : null;
    }
    return target != null && length <= target.length() ? target : null;
  }

  /**
   * Has the call's own thread wait for something that needs the client, and returns its failure.
   * The stall time-out bounds the wait, and an interrupt does not end it.
   */
  @Nullable RdmaException awaitClient(CompletableFuture<?> operation) {
    return ClientWaits.outcomeOf(operation, requireNonNull(turn));
  }

  /** Has the call's own thread wait until its connection may stage so many bytes more. */
  void awaitRoom(Semaphore room, int bytes) {
    ClientWaits.acquire(room, bytes, requireNonNull(turn));
  }

  /** Parks the call's thread until the call is answered or cancelled. */
  void awaitEnd() {
    awaited = true;
    while (state == State.RUNNING) {
      Thread.interrupted(); // an interrupt would end each park at once
      LockSupport.park(this);
    }
  }

  /**
   * Returns whether this is the thread that the server started for the call. No other may wait for
   * a reply to leave: it could be an event loop, or the very thread that finishes the send.
   */
  boolean isOnOwnThread() {
    return Thread.currentThread().equals(thread);
  }

  boolean isAnswerUsed() {
    return answerUsed;
  }

  boolean isRunning() {
    return state == State.RUNNING;
  }

  boolean isCancelled() {
    return state == State.CANCELLED;
  }

  void onCancel(Runnable action) {
    try (var _ = connection.lock.hold()) {
      if (state == State.ANSWERED) {
        return;
      }
      if (cancelActions == null) {
        cancelActions = new ArrayList<>();
      }
      cancelActions.add(action);
      if (state == State.CANCELLED) {
        LibraryThreads.prompt().execute(this::startCancelActions);
      }
    }
  }

  Optional<Duration> timeLeft() {
    return Optional.ofNullable(deadline)
        .map(due -> Duration.ofNanos(Math.max(0, connection.deadlines.nanosUntil(due))));
  }
}
