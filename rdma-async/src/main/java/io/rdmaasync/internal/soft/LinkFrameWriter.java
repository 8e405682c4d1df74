package io.rdmaasync.internal.soft;

import static io.rdmaasync.internal.soft.Wire.NOTHING;
import static java.util.Objects.requireNonNull;

import java.io.IOException;
import java.nio.ByteBuffer;
import org.jspecify.annotations.Nullable;

/**
 * Gathers frames for one write to the {@link Wire}. Headers and short payloads are copied into a
 * staging buffer. The last frame may have a long payload, which goes to the wire straight from its
 * pinned region. The link's lock guards it.
 */
final class LinkFrameWriter {
  /** The longest payload that is copied. */
  static final int COPIED_BYTES = 16 << 10;

  private final StagingBuffer.Pool pool;
  private @Nullable StagingBuffer staging;
  private int frameStart;

  /** Whether the buffer is being written to the wire, so that no frame can be added. */
  private boolean flushing;

  private ByteBuffer direct = NOTHING;
  private @Nullable SoftRegion pinned;
  private @Nullable MemoryCursor directSource;

  // These are the counts for the next header, and the counts in the last one.
  int acknowledged;
  int credit;
  private int sentAcknowledged;
  private int sentCredit;

  LinkFrameWriter(StagingBuffer.Pool pool) {
    this.pool = pool;
  }

  boolean isEmpty() {
    return staging == null;
  }

  boolean owesAcknowledgement() {
    return acknowledged != sentAcknowledged;
  }

  /**
   * Notes that a whole reply has been added. A reply also acknowledges the request that it answers.
   */
  void replied(int request) {
    sentAcknowledged = request + 1;
  }

  int sentCredit() {
    return sentCredit;
  }

  /** Returns whether any frame can be added. */
  boolean hasRoom() {
    return staging == null
        || (!flushing
            && directSource == null
            && staging.buffer.remaining() >= LinkFrame.MAX_HEADER_BYTES + COPIED_BYTES);
  }

  /** Returns whether bytes of this cursor have yet to be written. */
  boolean isWriting(MemoryCursor cursor) {
    return cursor.equals(directSource);
  }

  /** Starts a frame, and returns the buffer for the rest of its header. */
  ByteBuffer begin(int type, int payloadBytes) {
    if (staging == null) {
      staging = pool.take();
    }
    frameStart = staging.buffer.position();
    LinkFrame.putCommon(staging.buffer, type, payloadBytes, acknowledged, credit);
    if (payloadBytes == 0) {
      noteCountsSent();
    }
    return staging.buffer;
  }

  private void noteCountsSent() {
    sentAcknowledged = acknowledged;
    sentCredit = credit;
  }

  /**
   * Adds the frame's payload. If that memory cannot be read, it removes the frame and returns
   * false.
   */
  boolean payload(MemoryCursor source, int bytes) {
    StagingBuffer out = requireNonNull(staging);
    int at = out.buffer.position();
    boolean copies = bytes <= COPIED_BYTES;
    if (!(copies ? source.get(out.segment, at, bytes) : pin(source, bytes))) {
      out.buffer.position(frameStart);
      return false;
    }
    out.buffer.position(copies ? at + bytes : at);
    noteCountsSent();
    return true;
  }

  private boolean pin(MemoryCursor source, int bytes) {
    SoftRegion region = source.region();
    if (!region.segment.scope().isAlive() || !region.pin()) {
      return false;
    }
    pinned = region;
    direct = source.buffer(bytes);
    directSource = source;
    source.advance(bytes);
    return true;
  }

  /**
   * Writes what the wire takes, and returns how much.
   *
   * @throws IllegalStateException if the user has closed the long payload's arena
   */
  long flush(Wire wire) throws IOException {
    if (staging == null) {
      return 0;
    }
    ByteBuffer gathered = stopGathering(staging);
    long written = wire.write(gathered, direct);
    if (!gathered.hasRemaining() && !direct.hasRemaining()) {
      discard();
    }
    return written;
  }

  private ByteBuffer stopGathering(StagingBuffer out) {
    if (!flushing) {
      flushing = true;
      out.buffer.flip();
    }
    return out.buffer;
  }

  /** Unpins a region that is closing, after copying what has not yet been written from it. */
  void unpinForClose(SoftRegion region) {
    if (region.equals(pinned)) {
      direct = ByteBuffer.allocate(direct.remaining()).put(direct).flip();
      unpin();
    }
  }

  /** Returns a copy of all that has not been written, with room for more. */
  ByteBuffer unwritten(int room) {
    ByteBuffer gathered = staging == null ? NOTHING : stopGathering(staging);
    return ByteBuffer.allocate(gathered.remaining() + direct.remaining() + room)
        .put(gathered.duplicate())
        .put(direct.duplicate());
  }

  /** Forgets all that has not been written. */
  void discard() {
    unpin();
    direct = NOTHING;
    directSource = null;
    flushing = false;
    if (staging != null) {
      pool.give(staging);
      staging = null;
    }
  }

  private void unpin() {
    if (pinned != null) {
      pinned.unpin();
      pinned = null;
    }
  }
}
