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
import io.rdmaasync.internal.queue.Poller;
import io.rdmaasync.internal.runtime.LibraryThreads;
import io.rdmaasync.internal.runtime.RdmaFuture;
import io.rdmaasync.internal.runtime.Shortage;
import io.rdmaasync.internal.runtime.SpinLock;
import java.time.Duration;
import java.util.concurrent.CompletableFuture;
import java.util.function.BiConsumer;
import java.util.function.UnaryOperator;
import org.jspecify.annotations.Nullable;

/** A message channel that carries a greeting and then frames. It is the same on both ends. */
final class CallChannel {
  /** A request or an answer is up to three messages. A cancellation or a write is the fourth. */
  static final int SENDS_PER_CALL = 4;

  /**
   * The frames of a channel with the largest buffers. They wait in the same backlog as transfers,
   * and a write must never be refused, since its answer follows it at once.
   */
  static final int MAX_FRAMES = 256;

  /** Without heartbeats, as on iWARP, nothing else would free what a frozen peer holds up. */
  private static final Duration DEFAULT_STALL_TIMEOUT = Duration.ofSeconds(30);

  private static final byte[] BODY_FOLLOWS = {};

  // Made now, since they are needed when the heap is full.
  @SuppressWarnings("StaticAssignmentOfThrowable")
  private static final RdmaException NO_HEAP =
      new RdmaException(Kind.RESOURCES, "the heap had no room for a call; hold less or raise -Xmx");

  private static final BiConsumer<ChannelHandle, RdmaException> ABORT = ChannelHandle::abort;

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

  /** Keeps a separate body next to its frame, and guards {@link #lastSend}. */
  private final SpinLock sendLock = new SpinLock();

  private CompletableFuture<Void> lastSend = RdmaFuture.done();
  private boolean greeted;
  private boolean reading = true;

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
    channel.listen(this::read);
    Finisher.after(this::read);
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
        for (byte[] message; reading && (message = channel.poll()) != null; ) {
          take(message, finisher);
        }
        if (reading && channel.isAtEnd()) {
          reading = false;
          listener.onEndOfStream();
        }
      } catch (RdmaException e) {
        reading = false;
        abort(e);
      } catch (OutOfMemoryError e) {
        reading = false;
        abortForHeap();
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
    var _ = post(greeting);
  }

  /**
   * Sends the frame, or else ends the connection. If its body is separate, this returns that send:
   * until it has finished or been cancelled, the bytes must stay unchanged.
   *
   * @throws IllegalStateException if the arena of an inline body is closed. Nothing was sent then.
   */
  @Nullable CompletableFuture<Void> send(CallFrame frame) {
    try {
      byte[] bytes = FrameFormat.encode(frame);
      CallFrame.Body separate = CallFrame.separateBody(frame);
      CompletableFuture<Void> body = null;
      try (var _ = sendLock.hold()) {
        if (separate != null) {
          var _ = post(BODY_FOLLOWS);
          body = channel.send(requireNonNull(separate.bytes()));
          checkTaken(body);
        }
        lastSend = post(bytes);
      }
      return body;
    } catch (OutOfMemoryError e) {
      abortForHeap();
      return null;
    }
  }

  private CompletableFuture<Void> post(byte[] message) {
    CompletableFuture<Void> send = channel.send(message);
    checkTaken(send);
    return send;
  }

  /** Any other failure means that the channel is ending anyway. */
  private void checkTaken(CompletableFuture<Void> send) {
    if (send.isCompletedExceptionally()
        && send.exceptionNow() instanceof RdmaException e
        && (e.kind() == Kind.OVERLOADED
            || e.kind() == Kind.TOO_LARGE
            || e.kind() == Kind.RECEIVE_TOO_SMALL)) {
      abort(FrameFormat.malformed("it does not take the messages that it asked for"));
    }
  }

  /**
   * Delivers what was sent, and closes once the peer has done the same. The time-out starts when
   * the last frame has gone, since long replies may take longer and have the stall time-out.
   */
  @SuppressWarnings("FutureReturnValueIgnored") // the listener hears of the end
  void shutdown(Duration timeout) {
    CompletableFuture<Void> last;
    try (var _ = sendLock.hold()) {
      last = lastSend;
    }
    LibraryThreads.whenDone(last, (_, _) -> channel.shutdown(timeout));
  }

  /** Breaks the connection, without waiting. */
  void abort(RdmaException cause) {
    Shortage.persist(ABORT, channel, cause);
  }

  /** A frame may have been lost or half handled, and a call would then wait for ever. */
  void abortForHeap() {
    abort(NO_HEAP);
  }

  /** Breaks the connection for what was thrown while a call was served outside its handler. */
  void abortFor(Throwable error) {
    Shortage.awaitHeap();
    abort(
        Shortage.isOutOfMemory(error)
            ? NO_HEAP
            : new RdmaException(
                Kind.BROKEN, "a call could not be answered: " + error.getClass().getName(), error));
  }

  void adjustCounters(UnaryOperator<Reading> adjustment) {
    channel.adjustCounters(adjustment);
  }

  Poller poller() {
    return channel.receivePoller();
  }
}
