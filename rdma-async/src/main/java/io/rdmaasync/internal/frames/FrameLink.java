package io.rdmaasync.internal.frames;

import static java.util.Objects.requireNonNullElse;

import io.rdmaasync.QueuePair;
import io.rdmaasync.RdmaException;
import io.rdmaasync.RdmaException.Kind;
import io.rdmaasync.internal.engine.ChannelFactory.Host;
import io.rdmaasync.internal.engine.RawMessages;
import io.rdmaasync.internal.queue.NamedException;
import io.rdmaasync.internal.queue.OperationException;
import io.rdmaasync.internal.runtime.Alarm;
import io.rdmaasync.internal.runtime.LibraryThreads;
import io.rdmaasync.internal.runtime.Shortage;
import io.rdmaasync.internal.runtime.SpinLock;
import java.lang.foreign.MemorySegment;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.function.Consumer;
import java.util.function.LongSupplier;
import org.jspecify.annotations.Nullable;

/**
 * A queue pair that carries frames: its buffers, the exchange of greetings, and its end. A message
 * channel and a byte stream each have one, and its lock is theirs.
 *
 * <p>Each direction ends in two steps. The END flag says that no more data follows. The <em>last
 * frame</em> says that nothing follows at all. An orderly close goes like this:
 *
 * <ol>
 *   <li>The closing end drops its input. It goes on returning window, so that two ends that close
 *       at once cannot block each other.
 *   <li>It sends what it was given, as the peer's window allows, and then its last frame.
 *   <li>The peer's library answers with its own last frame, without waiting for its user.
 *   <li>That answer proves delivery, and the closing end shuts the queue pair down.
 * </ol>
 *
 * <p>Whatever is thrown while frames are built or read stops the link before its lock is released.
 * So no frame follows one that was lost, and the peer sees a reset and never a clean end.
 */
class FrameLink {
  /** How long the peer's library has for a step that needs no action by its user. */
  static final Duration PEER_DEADLINE = Duration.ofSeconds(30);

  /** Guards the link and its layer. */
  final SpinLock lock = new SpinLock();

  /** This end's greeting, which has the number and size of its receives. */
  final Greeting own;

  final RawMessages messages;

  final FrameBuffers buffers;
  final CloseProgress progress = new CloseProgress(this);

  /** Set when the peer's greeting has arrived. */
  @Nullable Credits credits;

  boolean endPosted;
  boolean endArrived;
  boolean lastPosted;

  /** It may be read without the lock. */
  volatile boolean lastArrived;

  /** Whether the user has closed or aborted this end. */
  boolean closed;

  /** Whether something has failed or the queue pair has ended, so that no frame may be made. */
  boolean stopped;

  private final QueuePair queuePair;
  private final Consumer<RdmaException> abort;
  private final CompletableFuture<Void> ended = new CompletableFuture<>();
  private Runnable advance = () -> {};

  /** Why this end broke its queue pair, if it did. */
  private @Nullable RdmaException fault;

  /** Why the peer's first message was refused. The link fails once its own greeting has gone. */
  private @Nullable RdmaException greetingFault;

  /** Set if this end is to shut the queue pair down; otherwise it waits for the peer to. */
  private @Nullable Duration shutdownTimeout;

  private boolean established;
  private boolean connectedByHand;
  private boolean greetsFirst;
  private boolean greeted;
  private boolean shutDown;

  FrameLink(Host host, Greeting own) {
    this.own = own;
    queuePair = host.raw();
    messages = host.messages();
    abort = host.abort();
    buffers = new FrameBuffers(this, host.pool());
  }

  /**
   * Posts the receives, and watches the queue pair.
   *
   * @param advance sends whatever has become possible
   * @param finish gets the cause when the queue pair has ended and its last frame has been read, on
   *     a thread that may block.
   */
  final void open(Host host, FrameReader reader, Runnable advance, Consumer<RdmaException> finish) {
    this.advance = advance;
    List<FrameBuffer> receives = buffers.open();
    try (var _ = lock.hold()) {
      guarded(() -> reader.start(receives));
    }
    LibraryThreads.whenDone(
        messages.ended(),
        (why, _) -> LibraryThreads.prompt().execute(() -> reader.drain(() -> end(why, finish))));
    LibraryThreads.whenDone(
        host.established(),
        (initiator, error) -> {
          if (error == null) {
            guarded(() -> establish(initiator));
          }
        });
  }

  private void establish(boolean initiator) {
    boolean withoutHandshake = queuePair.connection().peerAddress().isEmpty();
    try (var _ = lock.hold()) {
      established = true;
      connectedByHand = withoutHandshake;
      greetsFirst = initiator && !connectedByHand;
      if (connectedByHand && shutdownTimeout == null) {
        shutdownTimeout = PEER_DEADLINE; // nothing else would tell of the peer's closing
      }
      if (!initiator) {
        expectGreeting();
      }
    }
    advance.run();
  }

  private void end(RdmaException queuePairCause, Consumer<RdmaException> finish) {
    RdmaException cause;
    try (var _ = lock.hold()) {
      stopped = true;
      buffers.close();
      cause = named(requireNonNullElse(fault, explain(queuePairCause)));
    }
    ended.complete(null);
    finish.accept(cause);
  }

  /** The layer's calls had no part in a failed write or read, so they hear of it as others do. */
  private RdmaException explain(RdmaException queuePairCause) {
    RdmaException cause = OperationException.forOthers(queuePairCause);
    if (greetingFault != null) {
      return greetingFault;
    }
    boolean hasOwnReason =
        queuePairCause.kind() == Kind.CLOSED || queuePairCause.kind() == Kind.ACCESS;
    if (credits != null || !established || connectedByHand || hasOwnReason) {
      return cause;
    }
    // With a foreign rdma_cm peer, this is all that shows of one that wants something else.
    return new RdmaException(
        cause.kind(),
        NamedException.withoutName(cause).getMessage()
            + ". The peer had not greeted yet; over rdma_cm, that also happens unless both ends connect "
            + own.framing().option,
        cause);
  }

  /** Returns whether frames may be posted. The caller holds the lock. */
  final boolean maySend() {
    assert lock.isHeldByCurrentThread();
    return established && !stopped && !lastPosted;
  }

  final boolean isEstablished() {
    return established;
  }

  final boolean hasGreeted() {
    return greeted;
  }

  /**
   * Writes this end's greeting into the frame if that is due, and returns whether it did. The
   * initiator greets first, as iWARP demands. A pair that was connected by hand waits until it is
   * used, since only its user knows when the peer has connected too.
   */
  final boolean fillGreetingIfDue(OutgoingFrame frame, boolean used) {
    if (greetsFirst || credits != null || greetingFault != null || (connectedByHand && used)) {
      expectGreeting();
      own.write(frame.bytes());
      frame.length = Greeting.BYTES;
      greeted = true;
    }
    return greeted;
  }

  /** Takes the peer's first frame. */
  final void readGreeting(MemorySegment frame, int length) {
    try {
      if (greetingFault == null) {
        credits = new Credits(own, Greeting.read(own.framing(), frame, length), buffers);
      }
    } catch (RdmaException e) {
      if (greeted) {
        throw e;
      }
      // Failing waits until this end has greeted, so that the peer can name the mismatch too.
      greetingFault = e;
    }
  }

  private void expectGreeting() {
    if (credits == null && !messages.peerHasLayer()) {
      cancelAtEnd(LibraryThreads.schedule(this::requireGreeting, PEER_DEADLINE));
    }
  }

  private void requireGreeting() {
    try (var _ = lock.hold()) {
      if (credits == null) {
        fail(
            new RdmaException(
                Kind.PROTOCOL,
                "the peer sent no %s's greeting in %d s; connect both ends %s"
                    .formatted(own.framing(), PEER_DEADLINE.toSeconds(), own.framing().option)));
      }
    }
  }

  /**
   * Makes the frame the last one if that is due, and returns whether it did.
   *
   * @param finished whether this end has nothing more to send, and wants to hear nothing more
   */
  final boolean fillLastIfDue(OutgoingFrame frame, boolean finished) {
    if (lastArrived || finished) {
      lastPosted = true;
      frame.makeLast();
    }
    return lastPosted;
  }

  /** Takes the peer's last frame. */
  final void readLast() {
    endArrived = true;
    lastArrived = true;
    messages.noteLastFrame();
    messages.monitor().noteEndIsWatched();
  }

  /** Takes the outcome of a frame that was posted, which is null if it was sent. */
  final void noteSent(OutgoingFrame frame, @Nullable Object failure) {
    if (failure != null) {
      stopped = true;
    } else if (greetingFault != null) {
      fail(greetingFault);
    } else if (frame.length > ChannelFrame.HEADER_BYTES) {
      progress.noteMoved();
    }
  }

  /** Has this end shut the queue pair down once both last frames have passed. */
  final void shutDownWhenDone(Duration timeout) {
    assert lock.isHeldByCurrentThread();
    shutdownTimeout = timeout;
    messages.monitor().noteEndIsWatched();
  }

  /** Takes that step if it is due. The caller holds the lock. */
  final void shutDownIfDone() {
    Duration timeout = shutdownTimeout;
    if (lastArrived && lastPosted && timeout != null && !shutDown) {
      inBackground(
          () -> {
            var _ = queuePair.shutdown(timeout);
          });
      shutDown = true;
    }
  }

  /**
   * Breaks the link once the peer has neither taken nor read anything for this long. A peer that is
   * only slow may take any time.
   *
   * @param unsentBytes is asked under the lock, for the message
   */
  final void closeUnlessItMoves(Duration patience, LongSupplier unsentBytes) {
    cancelAtEnd(progress.watch(patience, unsentBytes, advance));
  }

  /** Has the domain's close and the JVM's exit wait for the sender, until the link has ended. */
  final void deliverBeforeLeaving(Deliveries.Sender sender) {
    Deliveries.watch(queuePair.domain(), sender, ended);
  }

  /** Cancels the alarm when the queue pair has ended. */
  final void cancelAtEnd(Alarm alarm) {
    LibraryThreads.whenDone(ended, (_, _) -> alarm.cancel());
  }

  /** Runs a step of the link's work. If it throws, the link breaks, and it is not run again. */
  final void guarded(Runnable step) {
    try {
      step.run();
    } catch (RuntimeException | Error e) {
      fail(Shortage.explain(e));
    }
  }

  /** Sends whatever has become possible, on another thread. */
  final void advanceInBackground() {
    inBackground(advance);
  }

  /** Does {@link #guarded} on another thread, which may take long. */
  final void inBackground(Runnable step) {
    LibraryThreads.prompt().execute(() -> guarded(step));
  }

  /**
   * Breaks the queue pair, without waiting or throwing. The first cause is the one that users see.
   * The caller may hold the lock.
   */
  final void fail(RdmaException cause) {
    try (var _ = lock.hold()) {
      stopped = true;
      if (fault == null) {
        fault = cause;
      }
    }
    abort.accept(cause);
  }

  final boolean hasFailed() {
    return fault != null;
  }

  /** Returns the error with the connection's name. */
  final RdmaException named(RdmaException error) {
    return messages.monitor().named(error);
  }

  @Override
  public final String toString() {
    return own.framing() + " of " + messages.monitor();
  }
}
