package io.rdmaasync.internal.frames;

import static java.util.Objects.requireNonNullElse;

import io.rdmaasync.MemoryRegion;
import io.rdmaasync.MemorySlice;
import io.rdmaasync.QueuePair;
import io.rdmaasync.RdmaException;
import io.rdmaasync.RdmaException.Kind;
import io.rdmaasync.internal.engine.ChannelFactory.Host;
import io.rdmaasync.internal.engine.RawMessages;
import io.rdmaasync.internal.runtime.Alarm;
import io.rdmaasync.internal.runtime.LibraryThreads;
import io.rdmaasync.internal.runtime.Shortage;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.function.BiConsumer;
import java.util.function.Consumer;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * A queue pair that carries frames: its buffers, the exchange of greetings, and its end. A message
 * channel and a byte stream each extend it with their own state, and it is their one lock.
 */
public abstract class FrameLink {
  /** How long the peer's library has for a step that needs no action by its user. */
  public static final Duration PEER_DEADLINE = Duration.ofSeconds(30);

  @SuppressWarnings("UnnecessaryLambda") // made while there is heap for it
  private static final BiConsumer<RawMessages, OutgoingFrame> POST =
      (raw, frame) -> raw.send(frame.slice(), frame);

  /** This end's greeting, which has the number and size of its receives. */
  public final Greeting own;

  public final RawMessages messages;

  /** The receive buffers, and after them the send buffers. */
  public final MemoryRegion memory;

  /** Set when the peer's greeting has arrived. */
  public @Nullable Credits credits;

  /** Why this end broke its queue pair, if it did. */
  public @Nullable RdmaException fault;

  // A link ends in two steps in each direction. The END flag says that no more data follows. The
  // last frame says that nothing follows at all, after which the queue pair can shut down.
  public boolean endPosted;
  public boolean endArrived;
  public boolean lastPosted;

  /** Set by {@link #noteLastFrame}. It may be read without the lock. */
  public volatile boolean lastArrived;

  /** Whether a send has failed or the queue pair has ended, so that no frame may be made. */
  public boolean stopped;

  /** Whether the pair was connected by hand, so that nothing tells of the peer's closing. */
  public boolean connectedByHand;

  private final QueuePair queuePair;
  private final Consumer<RdmaException> abort;
  private final CompletableFuture<Void> ended = new CompletableFuture<>();

  private boolean established;
  private boolean greetsFirst;
  private boolean greeted;
  private boolean holdsMemory;
  private boolean shutDown;

  protected FrameLink(Host host, Greeting own, long sendBytes) {
    this.own = own;
    queuePair = host.raw();
    messages = host.messages();
    abort = host.abort();
    memory = queuePair.domain().allocate(receiveBytes() + sendBytes);
  }

  /**
   * Posts the receives, and watches the queue pair.
   *
   * @param advance runs once frames may be sent
   * @param finish gets the cause when the queue pair has ended and its last frame has been read, on
   *     a thread that may block. It closes the memory, or has that done later.
   */
  public final void open(
      Host host, FrameReader reader, Runnable advance, Consumer<RdmaException> finish) {
    reader.start(buffers(0, own.receives(), own.frameBytes()));
    LibraryThreads.whenDone(
        queuePair.closed().thenCombine(reader.drained, (why, _) -> why),
        (why, _) -> {
          stop();
          LibraryThreads.prompt().execute(() -> finish.accept(why));
        });
    synchronized (this) {
      // Without this hold, closing the domain could free the buffers while a frame is being built.
      holdsMemory = !stopped && messages.hold(memory);
      stopped |= !holdsMemory;
    }
    var _ =
        host.established()
            .thenAccept(
                initiator -> {
                  establish(initiator);
                  advance.run();
                });
  }

  /** Returns equal buffers that start at this offset into the memory for sending. */
  public final List<MemorySlice> sendBuffers(long offset, int count, int bytes) {
    return buffers(receiveBytes() + offset, count, bytes);
  }

  private long receiveBytes() {
    return (long) own.receives() * own.frameBytes();
  }

  private List<MemorySlice> buffers(long offset, int count, int bytes) {
    return IntStream.range(0, count)
        .mapToObj(index -> memory.slice(offset + (long) index * bytes, bytes))
        .toList();
  }

  private void establish(boolean initiator) {
    boolean withoutHandshake = queuePair.connection().peerAddress().isEmpty();
    synchronized (this) {
      established = true;
      connectedByHand = withoutHandshake;
      greetsFirst = initiator && !connectedByHand;
      if (!initiator) {
        expectGreeting();
      }
    }
  }

  private void stop() {
    synchronized (this) {
      stopped = true;
      if (holdsMemory) {
        holdsMemory = false;
        messages.release(memory);
      }
    }
    ended.complete(null);
  }

  /** Returns whether frames may be posted. The caller holds the lock. */
  public final boolean maySend() {
    assert Thread.holdsLock(this);
    return established && !stopped;
  }

  public final boolean isEstablished() {
    return established;
  }

  public final boolean hasGreeted() {
    return greeted;
  }

  /**
   * Writes this end's greeting into the frame if that is due, and returns whether it did. The
   * initiator greets first, as iWARP demands. A pair that was connected by hand waits until it is
   * used, since only its user knows when the peer has connected too.
   *
   * @param heard whether anything has come from the peer
   * @param used whether the user has something to send
   */
  public final boolean fillGreetingIfDue(OutgoingFrame frame, boolean heard, boolean used) {
    if (greetsFirst || heard || (connectedByHand && used)) {
      expectGreeting();
      own.write(frame.bytes, credits == null ? Integer.MAX_VALUE : credits.peer.version());
      frame.length = Greeting.BYTES;
      greeted = true;
    }
    return greeted;
  }

  /** Posts a frame. Its credit is spent, so it must go even if it has to wait for heap. */
  public final void post(OutgoingFrame frame) {
    Shortage.persist(POST, messages, frame);
  }

  private void expectGreeting() {
    if (credits == null) {
      scheduleUnlessEnded(PEER_DEADLINE, this::requireGreeting);
    }
  }

  private void requireGreeting() {
    synchronized (this) {
      if (credits != null) {
        return;
      }
    }
    fail(
        new RdmaException(
            Kind.PROTOCOL,
            "the peer sent no %s's greeting in %d s; connect both ends %s"
                .formatted(own.framing(), PEER_DEADLINE.toSeconds(), own.framing().option)));
  }

  /** Runs a task that does not block after a delay, unless the queue pair has ended by then. */
  public final void scheduleUnlessEnded(Duration delay, Runnable task) {
    Alarm deadline = LibraryThreads.schedule(task, delay);
    LibraryThreads.whenDone(ended, (_, _) -> deadline.cancel());
  }

  /** Notes that the peer's last frame has arrived. The caller holds the lock. */
  public final void noteLastFrame() {
    lastArrived = true;
    // Over rdma_cm even an orderly end looks like a lost peer, and must not be logged as a break.
    messages.monitor().noteEndIsWatched();
  }

  /** Shuts the queue pair down once both last frames have passed. The caller holds the lock. */
  public final void shutDownIfDone(Duration timeout) {
    assert Thread.holdsLock(this);
    if (lastArrived && lastPosted && !shutDown) {
      LibraryThreads.prompt()
          .execute(
              () -> {
                var _ = queuePair.shutdown(timeout);
              });
      shutDown = true;
    }
  }

  /** Breaks the queue pair. The first cause is the one that users see. */
  public final void fail(RdmaException cause) {
    synchronized (this) {
      if (fault == null) {
        fault = cause;
      }
    }
    abort.accept(cause);
  }

  /** Returns why the link ended, given why its queue pair did. The caller holds the lock. */
  public final RdmaException causeOfEnd(RdmaException queuePairCause) {
    return named(requireNonNullElse(fault, queuePairCause));
  }

  /** Returns the error with the connection's name. */
  public final RdmaException named(RdmaException error) {
    return messages.monitor().named(error);
  }

  @Override
  public final String toString() {
    return own.framing() + " of " + messages.monitor();
  }
}
