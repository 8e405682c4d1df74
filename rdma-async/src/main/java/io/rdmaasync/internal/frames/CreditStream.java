package io.rdmaasync.internal.frames;

import io.rdmaasync.RdmaException;
import io.rdmaasync.RdmaException.Kind;
import io.rdmaasync.StreamOptions;
import io.rdmaasync.internal.engine.ChannelFactory.Host;
import io.rdmaasync.internal.monitor.LayerGauge;
import io.rdmaasync.internal.queue.Finisher;
import io.rdmaasync.internal.queue.WaitPolicy;
import io.rdmaasync.internal.runtime.LibraryThreads;
import io.rdmaasync.internal.runtime.Milestone;
import io.rdmaasync.internal.runtime.Shortage;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.Objects;
import java.util.concurrent.CompletableFuture;
import java.util.function.LongSupplier;
import org.jspecify.annotations.Nullable;

/**
 * Opens a byte stream, and takes it through its close or failure. An orderly close has these steps:
 *
 * <ol>
 *   <li>The closing end drops its input. It goes on returning window, so that two ends that close
 *       at once cannot block each other.
 *   <li>It sends what was written, as the peer's window allows, and then its last frame.
 *   <li>The peer's library answers with its own last frame, without waiting for its user.
 *   <li>That answer proves delivery, and the closing end shuts the queue pair down.
 *   <li>Each end frees its buffers once its queue pair has ended and none of them has unread bytes.
 * </ol>
 */
final class CreditStream implements NonBlockingStream, LayerGauge {
  /** How long an abort waits for posted frames. They take one round trip if the peer is alive. */
  private static final Duration ABORT_TIMEOUT = Duration.ofSeconds(1);

  final Readiness readiness;

  private final StreamState state;
  private final StreamReader reader;
  private final StreamWriter writer;

  /** Finishes once the queue pair has ended and the buffers are free. */
  private final Milestone<Void> released = new Milestone<>(() -> "close of " + this);

  // Made beforehand, so that a full heap cannot keep a stream from ending.
  private final Runnable release = this::release;
  private final Runnable startRelease = this::startRelease;
  private final Runnable abort = this::startAbort;
  private final Runnable breakQueuePair = this::breakQueuePair;

  private volatile LongSupplier bytesQueuedByCaller = () -> 0;
  private @Nullable Duration closeTimeout;
  private boolean closeTimedOut;
  private boolean abortWaits;
  private boolean releasing;

  private CreditStream(Host host, StreamOptions options) {
    state = StreamState.of(host, options);
    reader = new StreamReader(this, state);
    writer = new StreamWriter(this, state);
    readiness = new Readiness(state, reader, writer);
  }

  static CreditStream open(Host host, StreamOptions options) {
    var stream = new CreditStream(host, options);
    host.messages().monitor().attach(stream);
    stream.state.open(host, stream.reader, stream::advance, stream::finish);
    return stream;
  }

  @Override
  public void listen(Listener listener) {
    readiness.listen(listener);
  }

  @Override
  public int read(ByteBuffer target) throws IOException {
    return reader.read(target);
  }

  @Override
  public int available() {
    return reader.available();
  }

  @Override
  public int write(ByteBuffer source) throws IOException {
    return (int) writer.write(new ByteBuffer[] {source}, 0, 1);
  }

  @Override
  public long write(ByteBuffer[] sources, int offset, int length) throws IOException {
    Objects.checkFromIndexSize(offset, length, sources.length);
    return writer.write(sources, offset, offset + length);
  }

  @Override
  public CompletableFuture<Void> whenReadable() {
    return readiness.whenReadable();
  }

  @Override
  public CompletableFuture<Void> whenWritable() {
    return readiness.whenWritable();
  }

  @Override
  public WaitPolicy waitPolicy() {
    return state.messages.receiveWaitPolicy();
  }

  @Override
  public void countAsWaiting(LongSupplier bytes) {
    bytesQueuedByCaller = bytes;
  }

  @Override
  public void shutdownOutput() {
    synchronized (state) {
      writer.shutDown();
    }
    advance();
  }

  @Override
  public void shutdownInput() {
    synchronized (state) {
      reader.dropInput();
    }
    advance();
  }

  @Override
  public CompletableFuture<Void> close(Duration timeout) {
    boolean sooner;
    boolean connected;
    synchronized (state) {
      sooner = closeTimeout == null || timeout.compareTo(closeTimeout) < 0;
      closeTimeout = sooner ? timeout : closeTimeout;
      connected = state.isEstablished();
      markClosed();
    }
    if (!connected) {
      abort();
    } else if (sooner) {
      state.scheduleUnlessEnded(timeout, () -> giveUpClosing(timeout));
    }
    advance();
    return released.forUsers();
  }

  private void markClosed() {
    state.messages.monitor().noteEndIsWatched();
    state.closed = true;
    reader.dropInput();
    writer.shutDown();
  }

  private void giveUpClosing(Duration timeout) {
    long waiting;
    synchronized (state) {
      closeTimedOut = true;
      waiting = writer.bytesWaiting();
    }
    state.fail(
        new RdmaException(
            Kind.TIMEOUT,
            "the byte stream did not close in %d ms: %s"
                .formatted(
                    timeout.toMillis(),
                    waiting > 0
                        ? "the peer has stopped reading, and %d bytes were not sent. Raise closeTimeout if it is only slow"
                            .formatted(waiting)
                        : "the peer did not answer")));
  }

  @Override
  public void abort() {
    Shortage.persist(abort);
  }

  /** As with TCP, the reset does not overtake the bytes that have already left. */
  private void startAbort() {
    boolean waits;
    synchronized (state) {
      // Sending stops first, since a last frame would make this look like an orderly close.
      state.stopped = true;
      markClosed();
      waits = state.endCause == null && writer.hasDataInFlight();
      abortWaits = waits;
    }
    if (waits) {
      state.scheduleUnlessEnded(ABORT_TIMEOUT, breakQueuePair);
    } else {
      breakQueuePair();
    }
    advance();
  }

  private void breakQueuePair() {
    state.fail(new RdmaException(Kind.CLOSED, "the byte stream was aborted"));
  }

  private void advance() {
    Finisher.after(this::advance);
  }

  /** Sends what has become possible, tells those who wait, and takes the next step of closing. */
  void advance(Finisher finisher) {
    int events;
    synchronized (state) {
      writer.postFrames();
      if (abortWaits && !writer.hasDataInFlight()) {
        LibraryThreads.prompt().execute(breakQueuePair);
        abortWaits = false;
      }
      if (closeTimeout != null) {
        state.shutDownIfDone(closeTimeout);
      } else if (state.connectedByHand) {
        state.shutDownIfDone(FrameLink.PEER_DEADLINE);
      }
      releaseIfDone();
      events = readiness.collect(finisher);
    }
    readiness.tell(events);
  }

  /** Gives the peer its buffer back, if an update is due. The caller holds the lock. */
  void afterFrameWasRead() {
    writer.postFrames();
    releaseIfDone();
  }

  private void finish(RdmaException queuePairCause) {
    synchronized (state) {
      state.endCause = state.explain(queuePairCause);
    }
    advance();
  }

  /** Frees the buffers. They outlive the queue pair for as long as they hold unread bytes. */
  private void releaseIfDone() {
    if (state.endCause != null && reader.available() == 0 && !releasing) {
      Shortage.persist(startRelease);
      releasing = true;
    }
  }

  private void startRelease() {
    LibraryThreads.prompt().execute(release);
  }

  private void release() {
    RdmaException loss;
    synchronized (state) {
      boolean delivered = state.lastArrived || (writer.hasSentAll() && !closeTimedOut);
      loss = delivered ? null : state.endCause;
    }
    state.memory.close();
    if (loss == null) {
      released.complete(null);
    } else {
      released.completeExceptionally(loss);
    }
  }

  @Override
  public Reading read() {
    long queued = bytesQueuedByCaller.getAsLong();
    synchronized (state) {
      boolean sending = state.endCause == null && !state.lastArrived;
      return new Reading(
          sending && readiness.hasWaitingWriter() ? 1 : 0,
          sending ? queued + writer.bytesWaiting() : 0,
          writer.bytesPosted(),
          readiness.hasWaitingReader() ? 1 : 0,
          0,
          reader.available());
    }
  }

  @Override
  public String toString() {
    return state.toString();
  }
}
