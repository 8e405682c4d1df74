package io.rdmaasync.internal.frames;

import io.rdmaasync.MemorySlice;
import io.rdmaasync.RdmaException;
import io.rdmaasync.RdmaException.Kind;
import io.rdmaasync.Received;
import io.rdmaasync.internal.engine.RawMessages;
import io.rdmaasync.internal.queue.Finisher;
import io.rdmaasync.internal.runtime.Shortage;
import java.lang.foreign.MemorySegment;
import java.nio.ByteBuffer;
import java.util.ArrayDeque;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.function.BiConsumer;
import org.jspecify.annotations.Nullable;

/** Keeps a link's receives posted, and has a subclass read their frames in order. */
public abstract class FrameReader {
  /** Made beforehand, since it is needed when the heap is full. */
  @SuppressWarnings("StaticAssignmentOfThrowable")
  static final RdmaException NO_HEAP =
      new RdmaException(
          Kind.RESOURCES,
          "the heap has no room for an incoming message; raise -Xmx or lower maxMessageBytes");

  @SuppressWarnings("UnnecessaryLambda") // made while there is heap for it
  private static final BiConsumer<RawMessages, IncomingFrame> POST =
      (raw, frame) -> raw.recv(frame.buffer, frame);

  /** What becomes of a frame's buffer. */
  public enum BufferUse {
    /** The frame was read, and its receive is posted again. */
    REPOST,
    /** The subclass keeps the buffer, and posts it later. */
    KEEP,
    /** The frame was not read, and comes again with the next {@link #takeFrames}. */
    READ_LATER
  }

  /** A receive buffer, and the outcome of its latest receive. */
  public final class IncomingFrame implements RawMessages.Listener {
    public final MemorySegment bytes;

    /** The same bytes. Its position stays 0. */
    public final ByteBuffer view;

    /** The length of the frame that has arrived. */
    public int length;

    private final MemorySlice buffer;

    /** Null until the receive has ended. */
    private @Nullable Object outcome;

    /** The previous outcome. It is reported again if its handling ran out of heap, and ignored. */
    private @Nullable Object handled;

    private IncomingFrame(MemorySlice buffer) {
      this.buffer = buffer;
      bytes = buffer.segment();
      view = bytes.asByteBuffer();
    }

    @Override
    public void onOutcome(@Nullable Object received, Finisher finisher) {
      takeFrames(this, received, finisher);
    }
  }

  /** Finishes when no further frame will be read. */
  final CompletableFuture<Void> drained = new CompletableFuture<>();

  private final FrameLink link;
  private final ArrayDeque<IncomingFrame> posted;
  private @Nullable RdmaException fault;
  private boolean stopped;

  protected FrameReader(FrameLink link) {
    this.link = link;
    posted = new ArrayDeque<>(link.own.receives());
  }

  /**
   * Reads the next frame, under the link's lock.
   *
   * @throws RdmaException if the peer broke the format
   */
  protected abstract BufferUse read(IncomingFrame frame);

  /** Hands on what the frames brought, still under the lock. */
  protected void deliver(Finisher finisher) {}

  /** Acts on the frames, or on the fault that stopped the reading, outside the lock. */
  protected abstract void afterFrames(@Nullable RdmaException fault, Finisher finisher);

  final void start(List<MemorySlice> buffers) {
    synchronized (link) {
      buffers.forEach(buffer -> post(new IncomingFrame(buffer)));
    }
  }

  /** Posts the frame's receive again. The caller holds the lock. */
  protected final void post(IncomingFrame frame) {
    assert Thread.holdsLock(link);
    if (!stopped) {
      frame.handled = frame.outcome;
      frame.outcome = null;
      posted.add(frame);
      Shortage.persist(POST, link.messages, frame);
    }
  }

  /** Reads no further frame. The caller holds the lock, and then calls {@link #takeFrames}. */
  final void stop(RdmaException cause) {
    fault = cause;
    stopped = true;
  }

  /**
   * Notes the outcome of a receive, if one is given, and reads the frames that have arrived. They
   * are read in the order of posting, whatever the order in which their outcomes are reported.
   */
  @SuppressWarnings("ReferenceEquality") // the very same outcome
  final void takeFrames(
      @Nullable IncomingFrame ended, @Nullable Object outcome, Finisher finisher) {
    RdmaException failure;
    boolean last;
    synchronized (link) {
      if (ended != null && outcome != ended.handled) {
        ended.outcome = outcome;
      }
      try {
        readArrived();
      } catch (RdmaException e) {
        stop(e);
      } catch (OutOfMemoryError e) {
        stop(NO_HEAP);
      }
      failure = fault;
      last = stopped;
      deliver(finisher);
    }
    afterFrames(failure, finisher);
    if (last) {
      drained.complete(null);
    }
  }

  private void readArrived() {
    while (!stopped && posted.element().outcome != null) {
      IncomingFrame oldest = posted.element();
      if (!(oldest.outcome instanceof Received received)) {
        stopped = true;
        return;
      }
      if (received.immediate().isPresent()) {
        throw link.own.framing().malformed("it sent immediate data");
      }
      oldest.length = (int) received.length();
      BufferUse use = read(oldest);
      if (use == BufferUse.READ_LATER) {
        return;
      }
      posted.remove();
      if (use == BufferUse.REPOST) {
        post(oldest);
      }
    }
  }
}
