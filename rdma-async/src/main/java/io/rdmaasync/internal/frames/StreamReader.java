package io.rdmaasync.internal.frames;

import static io.rdmaasync.internal.frames.ChannelFrame.CONFIRM;
import static io.rdmaasync.internal.frames.ChannelFrame.CONFIRMED;
import static io.rdmaasync.internal.frames.ChannelFrame.CUT;
import static io.rdmaasync.internal.frames.ChannelFrame.END;
import static io.rdmaasync.internal.frames.ChannelFrame.EXITING;
import static io.rdmaasync.internal.frames.ChannelFrame.HEADER_BYTES;
import static java.util.Objects.requireNonNull;

import io.rdmaasync.RdmaException;
import io.rdmaasync.RdmaException.Kind;
import io.rdmaasync.internal.queue.Finisher;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.ArrayDeque;

/**
 * Keeps each frame of data in the receive that it landed in, until the user has read it. So bytes
 * are copied once, and the peer gets a buffer back only when the reader has emptied it.
 */
final class StreamReader extends FrameReader {
  private final CreditStream stream;
  private final StreamState state;
  private final ArrayDeque<IncomingFrame> unread;

  /** Where the unread bytes of the oldest frame start. */
  private int position = HEADER_BYTES;

  private volatile int available;
  private boolean dropsInput;

  /** Whether the peer dropped bytes before its end. */
  private boolean cut;

  /** Whether the peer has said that it is exiting, and sent no data since. */
  private boolean peerIsExiting;

  StreamReader(CreditStream stream, StreamState state) {
    super(state);
    this.stream = stream;
    this.state = state;
    unread = new ArrayDeque<>(state.own.receives());
  }

  int available() {
    return available;
  }

  /** Returns whether a read would not return 0. The caller holds the lock. */
  boolean isReady() {
    return !unread.isEmpty() || dropsInput || state.endArrived || state.endCause != null;
  }

  int read(ByteBuffer target) throws IOException {
    IncomingFrame frame;
    int from;
    try (var _ = state.lock.hold()) {
      frame = unread.peek();
      if (frame == null) {
        return resultWithoutBytes();
      }
      from = position;
    }
    if (!state.messages.hold(state.memory)) {
      throw state.failure("Stream closed");
    }
    try {
      return copy(frame, from, target);
    } finally {
      state.messages.release(state.memory);
    }
  }

  /** Copies outside the lock, so that frames can go on arriving meanwhile. */
  private int copy(IncomingFrame first, int firstPosition, ByteBuffer target) throws IOException {
    int total = 0;
    int from = firstPosition;
    for (IncomingFrame frame = first; frame != null && target.hasRemaining(); ) {
      int count = Math.clamp(frame.length - from, 0, target.remaining());
      target.put(target.position(), frame.view, from, count);
      try (var _ = state.lock.hold()) {
        if (dropsInput) {
          // The receive was posted again during the copy, so the copied bytes may be wrong.
          return total > 0 ? total : resultWithoutBytes();
        }
        consume(frame, count);
        frame = unread.peek();
        from = position;
      }
      target.position(target.position() + count);
      total += count;
    }
    return total;
  }

  private int resultWithoutBytes() throws IOException {
    if (state.closed) {
      throw state.failure("Stream closed");
    }
    if (state.leaving) {
      throw state.failure();
    }
    if (cut && !dropsInput) {
      throw state.failure("Connection reset by peer: it ended the stream with a write unfinished");
    }
    if (dropsInput || state.endArrived) {
      return -1;
    }
    if (state.endCause != null) {
      throw state.failure();
    }
    return 0;
  }

  @SuppressWarnings("NonAtomicVolatileUpdate") // only written under the lock
  private void consume(IncomingFrame frame, int count) {
    available -= count;
    position += count;
    boolean emptied = position == frame.length;
    if (emptied) {
      releaseOldest();
    }
    if (state.progress.noteRead() || emptied) {
      stream.afterRead();
    }
  }

  private void releaseOldest() {
    position = HEADER_BYTES;
    post(unread.remove());
    creditPeerForFrame(requireNonNull(state.credits));
  }

  /** A frame costs the window a whole buffer, however few bytes it has. */
  private void creditPeerForFrame(Credits credits) {
    credits.receiveFreed();
    credits.dataConsumed(state.own.frameBytes());
  }

  /** Takes the end of the queue pair. A process that exits ends its streams as it does sockets. */
  void noteEnd(RdmaException cause) {
    state.endArrived |= peerIsExiting && !state.hasFailed() && cause.kind() != Kind.CLOSED;
  }

  @Override
  int allowedFlags() {
    return CONFIRM | CONFIRMED | EXITING | (state.endArrived ? 0 : CUT);
  }

  /** Drops what is unread and what arrives later. The caller holds the lock. */
  void dropInput() {
    assert state.lock.isHeldByCurrentThread();
    dropsInput = true;
    available = 0;
    while (!unread.isEmpty()) {
      releaseOldest();
    }
  }

  @Override
  @SuppressWarnings("NonAtomicVolatileUpdate") // only written under the lock
  BufferUse read(IncomingFrame frame, int flags, Credits credits) {
    credits.frameArrived(frame.bytes);
    int count = frame.length - HEADER_BYTES;
    if (count > 0) {
      credits.dataArrived(state.own.frameBytes());
      peerIsExiting = false;
    }
    if (flags != 0) {
      cut |= (flags & (END | CUT)) == (END | CUT);
      peerIsExiting |= (flags & EXITING) != 0;
      stream.flush.read(flags);
    }

    if (count == 0) {
      credits.receiveFreed();
      return BufferUse.REPOST;
    }
    if (dropsInput) {
      creditPeerForFrame(credits);
      return BufferUse.REPOST;
    }
    if (unread.isEmpty()) {
      stream.readiness.noteBytesArrived();
    }
    unread.add(frame);
    available += count;
    return BufferUse.KEEP;
  }

  @Override
  void afterFrames(Finisher finisher) {
    stream.advance(finisher);
  }
}
