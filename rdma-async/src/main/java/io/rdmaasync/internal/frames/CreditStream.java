package io.rdmaasync.internal.frames;

import io.rdmaasync.RdmaException;
import io.rdmaasync.RdmaException.Kind;
import io.rdmaasync.StreamOptions;
import io.rdmaasync.internal.engine.ChannelFactory.Host;
import io.rdmaasync.internal.monitor.LayerGauge;
import io.rdmaasync.internal.queue.Finisher;
import io.rdmaasync.internal.queue.QueueLane;
import io.rdmaasync.internal.runtime.LibraryThreads;
import io.rdmaasync.internal.runtime.Milestone;
import io.rdmaasync.internal.runtime.RdmaFuture;
import io.rdmaasync.internal.runtime.StackRoom;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.channels.ReadableByteChannel;
import java.time.Duration;
import java.util.Objects;
import java.util.concurrent.CompletableFuture;
import java.util.function.LongSupplier;
import org.jspecify.annotations.Nullable;

/**
 * Opens a byte stream, and takes it through its close or failure. It has ended once its queue pair
 * has, and no byte is unread.
 */
final class CreditStream implements NonBlockingStream, LayerGauge, Deliveries.Sender {
  /** How long an abort waits for posted frames. They take one round trip if the peer is alive. */
  private static final Duration ABORT_TIMEOUT = Duration.ofSeconds(1);

  final Readiness readiness;
  final StreamFlush flush;

  private final StreamState state;
  private final StreamReader reader;
  private final StreamWriter writer;
  private final Duration closeTimeout;
  private final boolean completionMeansDelivery;

  /** Finishes once the queue pair has ended and no byte is unread. */
  private final Milestone<Void> released = new Milestone<>(() -> "close of " + this);

  private final Runnable release = this::release;
  private volatile LongSupplier bytesQueuedByCaller = () -> 0;

  private boolean abortWaits;
  private boolean logsLoss;
  private boolean closesInBackground;

  /** Whether only the peer's last frame shows that this end's close has delivered. */
  private boolean needsProof;

  private boolean releasing;

  private CreditStream(Host host, StreamOptions options) {
    state = new StreamState(host, options);
    reader = new StreamReader(this, state);
    writer = new StreamWriter(this, state);
    readiness = new Readiness(state, reader, writer);
    flush = new StreamFlush(state, writer);
    closeTimeout = options.closeTimeout();
    completionMeansDelivery = host.messages().completionMeansDelivery();
  }

  static CreditStream open(Host host, StreamOptions options) {
    var stream = new CreditStream(host, options);
    host.messages().monitor().attach(stream);
    stream.state.open(host, stream.reader, stream::advance, stream::finish);
    stream.state.deliverBeforeLeaving(stream);
    return stream;
  }

  @Override
  public void listen(Listener listener) {
    readiness.listen(listener);
  }

  @Override
  public int read(ByteBuffer target) throws IOException {
    StackRoom.forCall();
    return reader.read(target);
  }

  @Override
  public int available() {
    return reader.available();
  }

  @Override
  public int write(ByteBuffer source) throws IOException {
    return (int) write(new ByteBuffer[] {source}, 0, 1);
  }

  @Override
  public long write(ByteBuffer[] sources, int offset, int length) throws IOException {
    Objects.checkFromIndexSize(offset, length, sources.length);
    StackRoom.forCall();
    return writer.write(sources, offset, offset + length);
  }

  @Override
  public long writeFrom(ReadableByteChannel source) throws IOException {
    StackRoom.forCall();
    return writer.writeFrom(source);
  }

  @Override
  public int writeWithoutWaiting(ByteBuffer source) throws IOException {
    int start = source.position();
    var _ = write(source);
    writer.addToTail(source);
    return source.position() - start;
  }

  long bytesWaiting() {
    try (var _ = state.lock.hold()) {
      return writer.bytesWaiting();
    }
  }

  @Override
  public void noteLoss() {
    try (var _ = state.lock.hold()) {
      writer.noteLoss();
    }
  }

  @Override
  public CompletableFuture<?> beforeClose() {
    boolean delivered;
    try (var _ = state.lock.hold()) {
      state.leaving = true;
      // The peer may be on this device too, and waiting for room.
      reader.dropInput();
      boolean unused = writer.bytesWritten() == 0;
      delivered =
          !state.closed
              && !writer.isShutDown()
              && (unused || (completionMeansDelivery && writer.hasSentAll()));
    }
    advance();
    return delivered ? RdmaFuture.done() : deliverBeforeExit();
  }

  @Override
  public CompletableFuture<?> beforeExit() {
    return deliverBeforeExit();
  }

  @Override
  public CompletableFuture<Void> deliverBeforeExit() {
    CompletableFuture<Void> delivered;
    try (var _ = state.lock.hold()) {
      if (state.closed && (writer.isShutDown() || state.stopped)) {
        return released;
      }
      if (state.endCause != null || !state.isEstablished()) {
        RdmaException loss = loss();
        return loss == null ? RdmaFuture.done() : CompletableFuture.failedFuture(loss);
      }
      if (!state.hasGreeted() && writer.bytesWritten() == 0) {
        return RdmaFuture.done(); // a pair that was connected by hand may never have been used
      }
      delivered = flush.begin(closeTimeout, this::advance);
    }
    advance();
    return delivered;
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
  public QueueLane lane() {
    return state.messages.receiveLane();
  }

  @Override
  public void countAsWaiting(LongSupplier bytes) {
    bytesQueuedByCaller = bytes;
  }

  @Override
  public void setReceiveBufferBytes(int bytes) {
    StackRoom.forCall();
    try (var _ = state.lock.hold()) {
      state.setReceiveBufferBytes(bytes);
      reader.resizeWindow(/* urgent= */ true);
    }
    advance();
  }

  @Override
  public void setSendBufferBytes(int bytes) {
    StackRoom.forCall();
    try (var _ = state.lock.hold()) {
      state.setSendBufferBytes(bytes);
    }
    advance();
  }

  @Override
  public void shutdownOutput() {
    StackRoom.forCall();
    try (var _ = state.lock.hold()) {
      if (!writer.isShutDown() && writer.hasTail()) {
        flush.limitTail(closeTimeout, this::advance);
        logsLoss = true; // its writes have succeeded, and its user may never call again
      }
      writer.shutDown();
    }
    advance();
  }

  @Override
  public void shutdownInput() {
    StackRoom.forCall();
    try (var _ = state.lock.hold()) {
      reader.dropInput();
    }
    advance();
  }

  @Override
  public CompletableFuture<Void> close(Duration patience) {
    StackRoom.forCall();
    boolean connected;
    try (var _ = state.lock.hold()) {
      connected = state.isEstablished();
      if (connected && !state.closed) {
        state.cancelAtEnd(
            state.progress.watch(
                patience, writer::bytesWaiting, this::advance, () -> !awaitsPausedPeer()));
        state.shutDownWhenDone(patience);
        needsProof = !completionMeansDelivery && !state.stopped && writer.bytesWritten() > 0;
      }
      markClosed();
    }
    if (!connected) {
      abort();
    }
    advance();
    return released.forUsers();
  }

  /**
   * A peer's library takes frames and returns credits whether its user reads or not, so one that
   * does not has paused. A kernel would keep the bytes for it, and so does a close that holds
   * nobody up. The caller holds the lock.
   */
  private boolean awaitsPausedPeer() {
    Credits credits = state.credits;
    boolean lacksCredit = writer.bytesWaiting() > 0 && (credits == null || !credits.maySendFrame());
    return closesInBackground
        && (lacksCredit || state.messages.hasSendsInFlight())
        && !state.leaving
        && !Deliveries.isExiting()
        && !(writer.hasTail() && StreamTail.isScarce());
  }

  @Override
  public CompletableFuture<Void> closeInBackground(Duration patience) {
    try (var _ = state.lock.hold()) {
      closesInBackground = true;
      logsLoss |= state.endCause == null; // the caller has heard of an earlier break
    }
    var _ = close(patience);
    return released;
  }

  /** Does {@link #close}, but gives up after this time however the peer moves. */
  CompletableFuture<Void> shutdown(Duration timeout) {
    CompletableFuture<Void> closed = close(timeout);
    Runnable giveUp =
        () ->
            state.fail(
                new RdmaException(
                    Kind.TIMEOUT,
                    "the byte stream did not close in %d ms".formatted(timeout.toMillis())));
    state.cancelAtEnd(LibraryThreads.schedule(giveUp, timeout));
    return closed;
  }

  private void markClosed() {
    state.messages.monitor().noteEndIsWatched();
    state.closed = true;
    reader.dropInput();
    writer.shutDown();
  }

  @Override
  public void abort() {
    StackRoom.forCall();
    var _ = reset();
  }

  @Override
  public CompletableFuture<Void> reset() {
    boolean mustTell;
    try (var _ = state.lock.hold()) {
      mustTell = flush.hasToldOfExit() && !state.closed;
      if (mustTell) {
        writer.noteLoss();
      }
    }
    if (mustTell) {
      return shutdown(ABORT_TIMEOUT);
    }
    state.guarded(this::startAbort);
    return RdmaFuture.done();
  }

  /** As with TCP, the reset does not overtake the bytes that have already left. */
  private void startAbort() {
    boolean waits;
    try (var _ = state.lock.hold()) {
      // Sending stops first, since a last frame would make this look like an orderly close.
      state.stopped = true;
      markClosed();
      waits = state.endCause == null && writer.hasDataInFlight();
      abortWaits = waits;
    }
    if (waits) {
      state.cancelAtEnd(LibraryThreads.schedule(this::breakQueuePair, ABORT_TIMEOUT));
    } else {
      breakQueuePair();
    }
    advance();
  }

  void fail(RdmaException cause) {
    state.fail(cause);
  }

  private void breakQueuePair() {
    state.fail(new RdmaException(Kind.CLOSED, "the byte stream was aborted"));
  }

  private void advance() {
    state.guarded(() -> Finisher.after(this::advance));
  }

  /** Sends what has become possible, tells those who wait, and takes the next step of closing. */
  void advance(Finisher finisher) {
    int events;
    try (var _ = state.lock.hold()) {
      writer.postFrames();
      if (abortWaits && !writer.hasDataInFlight()) {
        breakQueuePair();
        abortWaits = false;
      }
      state.shutDownIfDone();
      releaseIfDone();
      events = readiness.collect(finisher);
    }
    readiness.tell(events);
  }

  /** Gives the peer its window back, if an update is due. The caller holds the lock. */
  void afterRead() {
    writer.postFrames();
    releaseIfDone();
  }

  private void finish(RdmaException cause) {
    try (var _ = state.lock.hold()) {
      reader.noteEnd(cause);
      state.endCause = cause;
      writer.dropUnsent();
      flush.finish(loss());
    }
    Finisher.after(this::advance);
  }

  private void releaseIfDone() {
    if (state.endCause != null && reader.available() == 0 && !releasing) {
      LibraryThreads.prompt().execute(release);
      releasing = true;
    }
  }

  /**
   * Returns why written bytes may be lost, if the queue pair has ended. The caller holds the lock.
   */
  private @Nullable RdmaException loss() {
    RdmaException cause = state.endCause;
    return cause == null
            || state.lastArrived
            || (writer.hasSentAll() && !needsProof && cause.kind() != Kind.TIMEOUT)
        ? null
        : cause;
  }

  private void release() {
    RdmaException loss;
    boolean logs;
    try (var _ = state.lock.hold()) {
      loss = loss();
      logs = logsLoss;
    }
    if (loss != null && logs) {
      CloseOutcome.logLoss(CompletableFuture.failedFuture(loss));
    }
    if (loss == null) {
      released.complete(null);
    } else {
      released.completeExceptionally(loss);
    }
  }

  @Override
  public Reading read() {
    long queued = bytesQueuedByCaller.getAsLong();
    try (var _ = state.lock.hold()) {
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
