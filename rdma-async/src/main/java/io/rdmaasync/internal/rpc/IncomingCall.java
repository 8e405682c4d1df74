package io.rdmaasync.internal.rpc;

import static java.util.Objects.requireNonNull;

import io.rdmaasync.MemorySlice;
import io.rdmaasync.RdmaException;
import io.rdmaasync.RemoteMemory;
import io.rdmaasync.internal.rpc.CallFrame.Reason;
import io.rdmaasync.internal.runtime.LibraryThreads;
import io.rdmaasync.internal.runtime.Shortage;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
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
    /** Its thread waits for memory to read the request into. */
    PREPARING,
    READING,
    /** It was cancelled during its read, and is answered when that ends. */
    STOPPING,
    RUNNING,
    CANCELLED,
    ANSWERED
  }

  final ServerConnection connection;
  final CallFrame.Request request;

  private final Deadlines.@Nullable Deadline deadline;
  private volatile State state = State.WAITING;
  private @Nullable Thread thread;
  private @Nullable CompletableFuture<Void> reading;
  private @Nullable List<Runnable> cancelActions;

  /** Whether the handler's one answer has been used, though a cancellation may have dropped it. */
  private volatile boolean answerUsed;

  /** Whether its thread is parked until another thread answers. */
  private volatile boolean awaited;

  IncomingCall(ServerConnection connection, CallFrame.Request request) {
    this.connection = connection;
    this.request = request;
    long timeout = request.timeoutNanos();
    deadline = timeout == 0 ? null : connection.deadlines.add(timeout, this::cancel);
  }

  int length() {
    return request.body().length();
  }

  int windowBytes() {
    return ServerConnection.windowBytes(request);
  }

  /** Gives the call to this thread. The lock is held. */
  void start() {
    state = request.source() == null ? State.RUNNING : State.PREPARING;
    thread = Thread.currentThread();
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
      interrupt();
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
    ServerMemory.Buffer buffer;
    try {
      buffer = connection.memory.acquire(length());
    } catch (InterruptedException | RdmaException | IllegalArgumentException e) {
      try (var _ = connection.lock.hold()) {
        cancel(Reason.NO_MEMORY, Reason.NO_MEMORY);
      }
      return;
    }
    try (buffer) {
      if (read(buffer.slice(), source)) {
        new HandlersCall(this, buffer.slice()).serve();
      }
    }
  }

  /** Fetches the request, and returns whether the handler is to run. */
  private boolean read(MemorySlice buffer, RemoteMemory source) {
    CompletableFuture<Void> read;
    try (var _ = connection.lock.hold()) {
      if (state != State.PREPARING) {
        return false;
      }
      read = connection.channel.queuePair.read(buffer, source);
      reading = read;
      state = State.READING;
    }
    RdmaException failure = outcomeOf(read);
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
   * @param written the memory of a reply that is a transfer
   * @param waits whether to wait until the device no longer reads the reply
   */
  boolean answer(CallFrame answer, @Nullable MemorySlice written, boolean waits) {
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
      try {
        close(State.ANSWERED);
        if (written == null) {
          reads = connection.answer(answer, encoded);
        } else {
          reads = connection.channel.queuePair.write(written, requireNonNull(request.target()));
          answerAfter(reads, answer, encoded);
        }
      } catch (RuntimeException | Error e) {
        connection.channel.abort(e);
      }
    }
    if (reads != null && waits) {
      var _ = outcomeOf(reads);
    }
    return true;
  }

  /** The answer follows the write without waiting for it, since it cannot overtake it. */
  private void answerAfter(CompletableFuture<Void> write, CallFrame answer, byte[] encoded) {
    if (write.isCompletedExceptionally()) {
      // It was never posted, as when another thread has just closed the memory.
      var failure = new CallFrame.Failure(request.slot(), Reason.REPLY_CLOSED);
      var _ = connection.answer(failure, FrameFormat.encode(failure));
    } else {
      var _ = connection.answer(answer, encoded);
    }
  }

  /** Waits until the memory is free. The stall time-out bounds that. */
  private static @Nullable RdmaException outcomeOf(CompletableFuture<Void> operation) {
    try {
      operation.join();
      return null;
    } catch (CompletionException e) {
      return Shortage.explain(LibraryThreads.unwrap(e));
    }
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
