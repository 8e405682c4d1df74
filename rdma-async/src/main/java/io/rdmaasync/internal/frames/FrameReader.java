package io.rdmaasync.internal.frames;

import io.rdmaasync.RdmaException;
import io.rdmaasync.Received;
import io.rdmaasync.internal.engine.RawMessages;
import io.rdmaasync.internal.queue.Finisher;
import io.rdmaasync.internal.runtime.Shortage;
import java.util.ArrayDeque;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Keeps a link's receives posted, and has a subclass read their frames in order. */
abstract class FrameReader {
  /** What becomes of a frame's buffer. */
  enum BufferUse {
    /** The frame was read, and its buffer is free. */
    FREE,
    /** The subclass keeps the buffer, which is a borrowed one, and recycles it later. */
    KEEP,
    /** The frame was not read, and comes again after {@link #resume}. */
    READ_LATER
  }

  /** One of the link's receives, and its latest outcome. */
  final class IncomingFrame implements RawMessages.Listener {
    FrameBuffer buffer;

    /** The length of the frame that has arrived. */
    int length;

    /** What is posted while no larger buffer is wanted, or none can be borrowed. */
    private final FrameBuffer own;

    /** Null until the receive has ended. */
    private @Nullable Object outcome;

    private IncomingFrame(FrameBuffer own) {
      this.own = own;
      buffer = own;
    }

    @Override
    public void onOutcome(@Nullable Object received, Finisher finisher) {
      takeFrames(this, received, finisher);
    }

    @Override
    public void onError(RdmaException cause) {
      link.fail(cause);
    }
  }

  private final FrameLink link;
  private final ArrayDeque<IncomingFrame> posted;
  private boolean stopped;
  private boolean paused;

  /** The room for data in the posted receives that are borrowed. */
  private int borrowedBytes;

  /** Set when the queue pair has ended, and run once no further frame will be read. */
  private @Nullable Runnable whenDrained;

  FrameReader(FrameLink link) {
    this.link = link;
    posted = new ArrayDeque<>(link.own.receives());
  }

  /**
   * Reads a frame that is neither the greeting nor the last, under the link's lock. It passes the
   * frame to {@link Credits#frameArrived}, unless it leaves the frame for later.
   *
   * @throws RdmaException if the peer broke the format
   */
  abstract BufferUse read(IncomingFrame frame, int flags, Credits credits);

  /** Returns the flags, beside END, that the next frame may have. */
  int allowedFlags() {
    return 0;
  }

  /** Throws unless the data may end here. */
  void checkEnd() {}

  /** Hands on what the frames brought, still under the lock. */
  void deliver(Finisher finisher) {}

  /** Acts on the frames, outside the lock. */
  abstract void afterFrames(Finisher finisher);

  final void start(List<FrameBuffer> buffers) {
    buffers.forEach(buffer -> post(new IncomingFrame(buffer)));
  }

  final int borrowedBytes() {
    return borrowedBytes;
  }

  private void post(IncomingFrame frame) {
    frame.outcome = null;
    posted.add(frame);
    try {
      link.messages.recv(frame.buffer.slice(), frame);
    } catch (RuntimeException | Error e) {
      link.fail(Shortage.explain(e));
    }
  }

  /**
   * Gives a receive that has been read the size that the peer wants, as far as that is possible.
   */
  private void resize(IncomingFrame frame, BufferUse use, int wanted) {
    int size = wanted == FrameSize.OWN ? wanted : Math.min(wanted, link.buffers.largestReceive());
    FrameBuffer old = frame.buffer;
    if (old.size == size && use == BufferUse.FREE) {
      return;
    }
    if (old.isBorrowed()) {
      frame.buffer = frame.own;
      borrowedBytes -= FrameSize.dataBytes(old.size);
      if (use == BufferUse.FREE) {
        link.buffers.recycle(old);
      }
    }
    FrameBuffer larger = link.buffers.borrow(size);
    if (larger != null) {
      frame.buffer = larger;
      borrowedBytes += FrameSize.dataBytes(size);
    }
  }

  /** Reads no further frame, and breaks the link. The caller holds the lock. */
  final void stop(Throwable cause) {
    stopped = true;
    link.fail(Shortage.explain(cause));
  }

  /** Goes on after {@link BufferUse#READ_LATER}, on a thread that may block. */
  final void resume() {
    try (var _ = link.lock.hold()) {
      paused = false;
    }
    readTheRest();
  }

  /** Reads what arrived before the queue pair ended, and then runs a step of teardown. */
  final void drain(Runnable then) {
    try (var _ = link.lock.hold()) {
      whenDrained = then;
    }
    readTheRest();
  }

  private void readTheRest() {
    Runnable then;
    try (var _ = link.lock.hold()) {
      then = whenDrained;
    }
    link.guarded(() -> Finisher.after(finisher -> takeFrames(null, null, finisher)));
    try (var _ = link.lock.hold()) {
      if (then == null || paused || whenDrained == null) {
        return;
      }
      stopped = true;
      whenDrained = null;
    }
    Shortage.persist(then);
  }

  /**
   * Notes the outcome of a receive, if one is given, and reads the frames that have arrived. They
   * are read in the order of posting, whatever the order in which their outcomes are reported.
   */
  private void takeFrames(
      @Nullable IncomingFrame ended, @Nullable Object outcome, Finisher finisher) {
    try (var _ = link.lock.hold()) {
      if (ended != null) {
        ended.outcome = outcome;
      }
      try {
        readArrived();
      } catch (RuntimeException | Error e) {
        stop(e);
      }
      deliver(finisher);
    }
    afterFrames(finisher);
  }

  private void readArrived() {
    while (!stopped && !paused && posted.element().outcome != null) {
      IncomingFrame oldest = posted.element();
      if (!(oldest.outcome instanceof Received received)) {
        stopped = true;
        return;
      }
      if (received.immediate().isPresent()) {
        throw link.own.framing().malformed("it sent immediate data");
      }
      oldest.length = (int) received.length();
      Credits credits = link.credits;
      if (credits == null) {
        link.readGreeting(oldest.buffer.bytes, oldest.length);
      } else if (!read(oldest, credits)) {
        paused = true;
        return;
      }
      post(posted.remove());
    }
  }

  /** Reads a frame and makes its receive ready to be posted again, or returns false for later. */
  private boolean read(IncomingFrame frame, Credits credits) {
    int flags = checkedFlags(frame);
    if (flags == ChannelFrame.LAST) {
      checkEnd();
      link.readLast();
      return true;
    }
    BufferUse use = read(frame, flags, credits);
    if (use == BufferUse.READ_LATER) {
      return false;
    }
    resize(frame, use, credits.wantedByPeer());
    credits.receivePosted(frame.buffer.size);
    if ((flags & ChannelFrame.END) != 0) {
      checkEnd();
      link.endArrived = true;
    }
    return true;
  }

  private int checkedFlags(IncomingFrame frame) {
    Framing framing = link.own.framing();
    int sent = ChannelFrame.flags(framing, frame.buffer.bytes, frame.length);
    boolean hasData = frame.length > ChannelFrame.HEADER_BYTES;
    if (link.lastArrived || (link.endArrived && hasData)) {
      throw framing.malformed("it went on after the end of the stream");
    }
    if (sent == ChannelFrame.LAST && !hasData) {
      return sent;
    }
    int flags = link.progress.takeFrom(sent);
    if ((flags & ~((link.endArrived ? 0 : ChannelFrame.END) | allowedFlags())) != 0) {
      throw framing.malformed("it set the flags 0x%x out of place".formatted(sent));
    }
    return flags;
  }
}
