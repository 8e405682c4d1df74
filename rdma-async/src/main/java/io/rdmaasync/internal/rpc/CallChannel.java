package io.rdmaasync.internal.rpc;

import static java.util.Objects.requireNonNull;

import io.rdmaasync.Admission;
import io.rdmaasync.CallOptions;
import io.rdmaasync.ChannelOptions;
import io.rdmaasync.ConnectionOptions;
import io.rdmaasync.QueuePair;
import io.rdmaasync.QueuePairOptions;
import io.rdmaasync.RdmaException;
import io.rdmaasync.RdmaException.Kind;
import io.rdmaasync.internal.base.Handle;
import io.rdmaasync.internal.frames.ChannelHandle;
import io.rdmaasync.internal.monitor.LayerGauge.Reading;
import io.rdmaasync.internal.queue.Finisher;
import io.rdmaasync.internal.queue.QueueLane;
import io.rdmaasync.internal.runtime.LibraryThreads;
import io.rdmaasync.internal.runtime.RdmaFuture;
import io.rdmaasync.internal.runtime.Shortage;
import io.rdmaasync.internal.runtime.SpinLock;
import java.lang.foreign.MemorySegment;
import java.time.Duration;
import java.util.concurrent.CompletableFuture;
import java.util.function.BiConsumer;
import java.util.function.UnaryOperator;
import org.jspecify.annotations.Nullable;

/**
 * A message channel that carries a greeting and then frames. It is the same on both ends, and its
 * owner's lock guards it.
 */
final class CallChannel {
  /**
   * The most sends that one call can have waiting. A request or an answer is up to three messages.
   * A server may add an ask and two writes, and a client a grant and a cancellation.
   */
  static final int SENDS_PER_CALL = 6;

  /**
   * Room in the backlog for the frames of a channel with the largest buffers. Transfers wait in the
   * same backlog, and a write must never be refused, since its answer follows it at once.
   */
  static final int MAX_FRAMES = 256;

  /** Without heartbeats, as on iWARP, nothing else would free what a frozen peer holds up. */
  private static final Duration DEFAULT_STALL_TIMEOUT = Duration.ofSeconds(30);

  private static final MemorySegment BODY_FOLLOWS = MemorySegment.ofArray(new byte[0]);

  @SuppressWarnings("UnnecessaryLambda") // a connection must end even if the heap is full
  private static final BiConsumer<QueuePair, RdmaException> ABORT =
      (queuePair, cause) -> Handle.unwrap(queuePair.channel(), ChannelHandle.class).abort(cause);

  /** What arrives, in order and under the owner's lock. To refuse it, throw as {@code PROTOCOL}. */
  interface Listener {
    void onGreeting(byte[] message);

    void onFrame(CallFrame frame, Finisher finisher);

    /** The peer has shut the channel down in order. */
    void onEndOfStream();

    /** The queue pair has closed, so the peer can no longer reach any memory through it. */
    void onClosed(RdmaException cause);
  }

  final QueuePair queuePair;

  private final ChannelHandle channel;
  private final SpinLock ownersLock;
  private final Listener listener;
  private final CallFrameReader reader = new CallFrameReader();

  private final Runnable watchEnd = this::watchEnd;

  private CompletableFuture<Void> lastSend = RdmaFuture.done();
  private boolean greeted;
  private boolean reading = true;

  /** Once a frame may have been lost or half handled, no further one is read or sent. */
  private volatile boolean aborted;

  CallChannel(QueuePair queuePair, SpinLock ownersLock, Listener listener) {
    this.queuePair = queuePair;
    this.channel = Handle.unwrap(queuePair.channel(), ChannelHandle.class);
    this.ownersLock = ownersLock;
    this.listener = listener;
  }

  /** Returns the user's options with what calls need, and room for so many waiting sends. */
  static ConnectionOptions connectionOptions(CallOptions options, int backlogLimit) {
    QueuePairOptions fitted = fit(options.connection().queuePair(), options, backlogLimit);
    ConnectionOptions all = options.connection().withQueuePair(fitted);
    UnaryOperator<Admission> fitAdmission =
        admission ->
            admission
                .queuePair()
                .map(asked -> admission.withQueuePair(fit(asked, options, backlogLimit)))
                .orElse(admission);
    return all.admission()
        .map(hook -> all.withAdmission(request -> hook.apply(request).thenApply(fitAdmission)))
        .orElse(all);
  }

  private static QueuePairOptions fit(
      QueuePairOptions asked, CallOptions options, int backlogLimit) {
    int largest = Math.max(options.maxBodyBytes(), FrameFormat.MAX_FRAME_BYTES);
    ChannelOptions channel =
        asked
            .messageChannel()
            .or(options.connection().queuePair()::messageChannel)
            .orElse(ChannelOptions.defaults());
    return asked
        .withStallTimeout(asked.stallTimeout().orElse(stallTimeout(options)))
        .withBacklogLimit(backlogLimit)
        .withMessageChannel(channel.withMaxMessageBytes(largest));
  }

  static Duration stallTimeout(CallOptions options) {
    return options.connection().queuePair().stallTimeout().orElse(DEFAULT_STALL_TIMEOUT);
  }

  /** Begins to pass on what arrives. The caller holds no lock. */
  void start() {
    // The listener must hear of the end, whatever happens.
    Shortage.persist(watchEnd);
    try {
      channel.listen(this::read);
      Finisher.after(this::read);
    } catch (RuntimeException | Error e) {
      abort(e);
    }
  }

  private void watchEnd() {
    LibraryThreads.whenDone(queuePair.closed(), (cause, _) -> Finisher.after(f -> end(cause, f)));
  }

  private void end(RdmaException cause, Finisher finisher) {
    try (var _ = ownersLock.hold()) {
      read(finisher);
      reading = false;
      listener.onClosed(cause);
    }
  }

  private void read(Finisher finisher) {
    try (var _ = ownersLock.hold()) {
      try {
        for (byte[] message; reading && !aborted && (message = channel.poll()) != null; ) {
          take(message, finisher);
        }
        if (reading && !aborted && channel.isAtEnd()) {
          reading = false;
          listener.onEndOfStream();
        }
      } catch (RuntimeException | Error e) {
        abort(e);
      }
    }
  }

  private void take(byte[] message, Finisher finisher) {
    if (!greeted) {
      greeted = true;
      listener.onGreeting(message);
      return;
    }
    CallFrame frame = reader.read(message);
    if (frame != null) {
      listener.onFrame(frame, finisher);
    }
  }

  void sendGreeting(byte[] greeting) {
    lastSend = post(MemorySegment.ofArray(greeting));
  }

  /** Sends a frame that has no body. */
  void send(CallFrame frame) {
    var _ = send(frame, FrameFormat.encode(frame));
  }

  /**
   * Sends the frame, or else ends the connection. If its body is separate, this returns that send:
   * until it has finished or been cancelled, the bytes must stay unchanged.
   */
  @Nullable CompletableFuture<Void> send(CallFrame frame, byte[] encoded) {
    if (aborted) {
      return null;
    }
    CompletableFuture<Void> body = null;
    try {
      CallFrame.Body separate = CallFrame.separateBody(frame);
      if (separate != null) {
        var _ = post(BODY_FOLLOWS);
        body = post(requireNonNull(separate.bytes()));
      }
      lastSend = post(MemorySegment.ofArray(encoded));
    } catch (RuntimeException | Error e) {
      abort(e);
    }
    return body;
  }

  private CompletableFuture<Void> post(MemorySegment message) {
    CompletableFuture<Void> send = channel.send(message);
    // Any other failure means that the channel is ending anyway.
    if (send.isCompletedExceptionally()
        && send.exceptionNow() instanceof RdmaException e
        && (e.kind() == Kind.OVERLOADED || e.kind() == Kind.TOO_LARGE)) {
      throw FrameFormat.malformed("it does not take the messages that it asked for");
    }
    return send;
  }

  /**
   * Delivers what was sent, and closes once the peer has done the same. The time-out starts when
   * the last frame has gone, since long replies may take longer and have the stall time-out.
   */
  @SuppressWarnings("FutureReturnValueIgnored") // the listener hears of the end
  void shutdown(Duration timeout) {
    afterLastSend(() -> channel.shutdown(timeout));
  }

  /** Delivers what was sent, and closes without waiting for the peer to. */
  void close() {
    afterLastSend(
        () -> {
          try {
            channel.close();
          } catch (RdmaException loss) {
            // The client's calls fail for it, and the listener hears of the same cause.
          }
        });
  }

  /** Reads no more, and breaks the connection once what was sent has gone. */
  void refuse(RdmaException cause) {
    reading = false;
    afterLastSend(() -> abort(cause));
  }

  /** Runs the step on a thread that may block. An end of the stream must not hide a lost frame. */
  private void afterLastSend(Runnable step) {
    Runnable unlessAborted =
        () -> {
          if (!aborted) {
            step.run();
          }
        };
    LibraryThreads.whenDone(lastSend, (_, _) -> LibraryThreads.prompt().execute(unlessAborted));
  }

  /** Breaks the connection for whatever was thrown. It needs no lock, and does not wait. */
  void abort(Throwable error) {
    aborted = true;
    abort(queuePair, error);
  }

  /** Does {@link #abort(Throwable)} for a connection that could not be set up. */
  static void abort(QueuePair queuePair, Throwable error) {
    Shortage.persist(ABORT, queuePair, Shortage.explain(error));
  }

  boolean isAborted() {
    return aborted;
  }

  void adjustCounters(UnaryOperator<Reading> adjustment) {
    channel.adjustCounters(adjustment);
  }

  QueueLane lane() {
    return channel.receiveLane();
  }
}
