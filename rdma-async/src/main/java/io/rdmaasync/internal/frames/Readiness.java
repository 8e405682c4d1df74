package io.rdmaasync.internal.frames;

import io.rdmaasync.internal.frames.NonBlockingStream.Listener;
import io.rdmaasync.internal.queue.Finisher;
import io.rdmaasync.internal.queue.PolledFuture;
import io.rdmaasync.internal.queue.QueueLane;
import io.rdmaasync.internal.runtime.RdmaFuture;
import java.net.SocketException;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;

/**
 * Tells a stream's waiting threads and its listener when it is ready. What has changed is collected
 * under the stream's lock, and told outside it.
 */
final class Readiness {
  private static final int READABLE = 1;
  private static final int WRITABLE = 2;
  private static final int END_OF_INPUT = 4;
  private static final int FAILURE = 8;

  /** A future for one wait. A thread that waits for it polls the device meanwhile. */
  private final class Ready extends PolledFuture<Void> {
    private final String what;
    private final QueueLane lane;

    Ready(String what, QueueLane lane) {
      this.what = what;
      this.lane = lane;
    }

    @Override
    protected QueueLane lane() {
      return lane;
    }

    @Override
    protected String describe() {
      return what + " " + state;
    }
  }

  private final StreamState state;
  private final StreamReader reader;
  private final StreamWriter writer;

  private volatile @Nullable Listener listener;
  private @Nullable Ready readable;
  private @Nullable Ready writable;
  private boolean bytesArrived;
  private boolean writeWasShort;

  /** Which of END_OF_INPUT and FAILURE have been collected. Each is told only once. */
  private int finalEvents;

  Readiness(StreamState state, StreamReader reader, StreamWriter writer) {
    this.state = state;
    this.reader = reader;
    this.writer = writer;
  }

  void listen(Listener newListener) {
    int events;
    try (var _ = state.lock.hold()) {
      listener = newListener;
      events =
          finalEvents | (reader.available() > 0 ? READABLE : 0) | (writer.isReady() ? WRITABLE : 0);
    }
    tell(events);
  }

  CompletableFuture<Void> whenReadable() {
    try (var _ = state.lock.hold()) {
      if (reader.isReady()) {
        return RdmaFuture.done();
      }
      if (readable == null) {
        readable = new Ready("wait to read from", state.messages.receiveLane());
      }
      return readable;
    }
  }

  CompletableFuture<Void> whenWritable() {
    try (var _ = state.lock.hold()) {
      if (writer.isReady()) {
        return RdmaFuture.done();
      }
      if (writable == null) {
        writable = new Ready("wait to write to", state.messages.sendLane());
      }
      return writable;
    }
  }

  // The caller of the next methods holds the lock.

  void noteBytesArrived() {
    bytesArrived = true;
  }

  void noteShortWrite() {
    writeWasShort = true;
  }

  void noteWriteFinished() {
    writeWasShort = false;
  }

  boolean hasWaitingWriter() {
    return writeWasShort;
  }

  /** A listener counts as a reader that always waits. */
  boolean hasWaitingReader() {
    return readable != null || listener != null;
  }

  /** Has the finisher wake the threads that can go on, and returns the events to {@link #tell}. */
  int collect(Finisher finisher) {
    assert state.lock.isHeldByCurrentThread();
    if (readable != null && reader.isReady()) {
      finisher.add(readable, null);
      readable = null;
    }
    boolean mayWrite = writer.isReady();
    if (writable != null && mayWrite) {
      finisher.add(writable, null);
      writable = null;
    }
    int once =
        (state.endArrived ? END_OF_INPUT : 0)
            | (state.lastArrived || state.leaving || state.endCause != null ? FAILURE : 0);
    int events =
        (once & ~finalEvents)
            | (bytesArrived ? READABLE : 0)
            | (writeWasShort && mayWrite ? WRITABLE : 0);
    finalEvents = once;
    bytesArrived = false;
    writeWasShort &= !mayWrite;
    return events;
  }

  /** Calls the listener. The caller does not hold the lock. */
  void tell(int events) {
    if (events != 0 && listener != null) {
      try {
        callListener(events);
      } catch (RuntimeException | Error e) {
        // The listener hears of the stream's end when this has broken it.
        try (var _ = state.lock.hold()) {
          finalEvents = 0;
        }
        throw e;
      }
    }
  }

  private void callListener(int events) {
    Listener told = listener;
    if (told == null) {
      return;
    }
    if ((events & READABLE) != 0) {
      told.onReadable();
    }
    if ((events & WRITABLE) != 0) {
      told.onWritable();
    }
    if ((events & END_OF_INPUT) != 0) {
      told.onEndOfInput();
    }
    if ((events & FAILURE) != 0) {
      SocketException cause;
      try (var _ = state.lock.hold()) {
        cause = writer.refusal();
      }
      told.onFailure(cause);
    }
  }
}
