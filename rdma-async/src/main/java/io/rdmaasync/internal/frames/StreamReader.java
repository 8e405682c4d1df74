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

/**
 * Holds what has arrived until the user reads it. Bulk data stays in the buffer that it landed in,
 * and so is copied once. A small frame is copied out, so that it takes only the room of its bytes.
 */
final class StreamReader extends FrameReader {
  private final CreditStream stream;
  private final StreamState state;
  private final ByteQueue unread;

  private volatile int available;
  private boolean dropsInput;
  private boolean hasSizedWindow;

  /** Whether the peer dropped bytes before its end. */
  private boolean cut;

  /** Whether the peer has said that it is exiting, and sent no data since. */
  private boolean peerIsExiting;

  StreamReader(CreditStream stream, StreamState state) {
    super(state);
    this.stream = stream;
    this.state = state;
    unread = new ByteQueue(state.buffers);
  }

  int available() {
    return available;
  }

  /** Returns whether a read would not return 0. The caller holds the lock. */
  boolean isReady() {
    return !unread.isEmpty() || dropsInput || state.endArrived || state.endCause != null;
  }

  /** Copies outside the lock, so that frames can go on arriving meanwhile. */
  int read(ByteBuffer target) throws IOException {
    int total = 0;
    for (boolean more = true; more; ) {
      FrameBuffer buffer;
      int from;
      int count;
      try (var _ = state.lock.hold()) {
        if (unread.isEmpty()) {
          return total > 0 ? total : resultWithoutBytes();
        }
        buffer = unread.first();
        from = buffer.start;
        count = Math.min(buffer.length(), target.remaining());
        if (!unread.beginCopy(buffer)) {
          if (total > 0) {
            return total;
          }
          throw state.failure("Stream closed");
        }
      }
      int copied = 0;
      try {
        target.put(target.position(), buffer.view, from, count);
        copied = count;
      } finally {
        try (var _ = state.lock.hold()) {
          if (unread.endCopy()) {
            consume(copied);
            target.position(target.position() + copied);
            total += copied;
          }
          more = total == 0 ? dropsInput : target.hasRemaining() && !unread.isEmpty();
        }
      }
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

  private void consume(int count) {
    unread.consume(count);
    available = unread.bytes();
    Credits credits = requireNonNull(state.credits);
    credits.dataConsumed(count);
    if (state.progress.noteRead() || credits.isUpdateDue() || state.endCause != null) {
      stream.afterRead();
    }
  }

  /** Has the window follow the receives and the user's bound. The caller holds the lock. */
  void resizeWindow(boolean urgent) {
    if (state.credits != null) {
      state.credits.resizeOwnWindow(state.window(borrowedBytes()), urgent);
    }
  }

  @Override
  void deliver(Finisher finisher) {
    // The user may have changed the bound since the greeting was made.
    resizeWindow(/* urgent= */ !hasSizedWindow);
    hasSizedWindow = state.credits != null;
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
    if (state.credits != null) {
      state.credits.dataConsumed(unread.bytes());
    }
    unread.clear();
  }

  @Override
  BufferUse read(IncomingFrame frame, int flags, Credits credits) {
    credits.frameArrived(frame.buffer.bytes);
    int count = frame.length - HEADER_BYTES;
    if (count > 0) {
      credits.dataArrived(count);
      peerIsExiting = false;
    }
    if (flags != 0) {
      cut |= (flags & (END | CUT)) == (END | CUT);
      peerIsExiting |= (flags & EXITING) != 0;
      stream.flush.read(flags);
    }

    if (count == 0 || dropsInput) {
      credits.dataConsumed(count);
      return BufferUse.FREE;
    }
    if (unread.isEmpty()) {
      stream.readiness.noteBytesArrived();
    }
    BufferUse use = store(frame, count);
    available = unread.bytes();
    return use;
  }

  private BufferUse store(IncomingFrame frame, int count) {
    FrameBuffer buffer = frame.buffer;
    boolean fits = unread.lastWithRoom(count) != null;
    if (buffer.isBorrowed() && (!fits || count > FrameSize.dataBytes(buffer.size) / 4)) {
      unread.add(buffer, frame.length);
      return BufferUse.KEEP;
    }
    if (!fits) {
      unread.addOnHeap(unread.bytes() + count);
    }
    unread.append(buffer.view, HEADER_BYTES, count);
    return BufferUse.FREE;
  }

  @Override
  void afterFrames(Finisher finisher) {
    stream.advance(finisher);
  }
}
