package io.rdmaasync.internal.soft;

import static java.util.Objects.requireNonNull;

import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.channels.GatheringByteChannel;
import java.util.Arrays;
import org.jspecify.annotations.Nullable;

/**
 * Gathers frames for one system call. Headers and short payloads are copied; the last frame may
 * have a long payload, which goes to the socket straight from its pinned region.
 */
final class FrameWriter {
  /** The longest payload that is copied. */
  static final int COPIED_BYTES = 16 << 10;

  private static final ByteBuffer NOTHING = ByteBuffer.allocate(0);

  private final Staging.Pool pool;
  private final ByteBuffer[] parts = {NOTHING, NOTHING};
  private @Nullable Staging staging;
  private int frameStart;

  /** Gathering has ended, and what was gathered is being written. */
  private boolean flushing;

  private ByteBuffer direct = NOTHING;
  private @Nullable SoftRegion pinned;
  private @Nullable Span directSpan;

  // What the next header will say, and what the last one said.
  int acknowledged;
  int credit;
  private int toldAcknowledged;
  private int toldCredit;

  FrameWriter(Staging.Pool pool) {
    this.pool = pool;
  }

  boolean isEmpty() {
    return staging == null;
  }

  boolean owesAcknowledgement() {
    return acknowledged != toldAcknowledged;
  }

  /** Notes that a whole reply has been added, which acknowledges its own request. */
  void replied(int request) {
    toldAcknowledged = request + 1;
  }

  int toldCredit() {
    return toldCredit;
  }

  /** Returns whether any frame can be added. */
  boolean hasRoom() {
    return staging == null
        || (!flushing
            && directSpan == null
            && staging.buffer.remaining() >= LinkFrame.MAX_HEADER_BYTES + COPIED_BYTES);
  }

  /** Returns whether bytes of this span have yet to be written. */
  boolean isWriting(Span span) {
    return span.equals(directSpan);
  }

  /** Starts a frame, and returns the buffer for the rest of its header. */
  ByteBuffer begin(int type, int payloadBytes) {
    if (staging == null) {
      staging = pool.take();
    }
    frameStart = staging.buffer.position();
    LinkFrame.putCommon(staging.buffer, type, payloadBytes, acknowledged, credit);
    if (payloadBytes == 0) {
      told();
    }
    return staging.buffer;
  }

  private void told() {
    toldAcknowledged = acknowledged;
    toldCredit = credit;
  }

  /** Ends a frame with contiguous bytes, or takes the frame back if they cannot be read. */
  boolean payload(Span source, int bytes) {
    Staging out = requireNonNull(staging);
    int at = out.buffer.position();
    boolean copies = bytes <= COPIED_BYTES;
    if (!(copies ? source.get(out.segment, at, bytes) : pin(source, bytes))) {
      out.buffer.position(frameStart);
      return false;
    }
    out.buffer.position(copies ? at + bytes : at);
    told();
    return true;
  }

  private boolean pin(Span source, int bytes) {
    SoftRegion region = source.region();
    if (!region.segment.scope().isAlive() || !region.pin()) {
      return false;
    }
    pinned = region;
    direct = source.buffer(bytes);
    directSpan = source;
    source.advance(bytes);
    return true;
  }

  /**
   * Writes what the socket takes, and returns how much.
   *
   * @throws IllegalStateException if the caller has closed the long payload's arena
   */
  long flush(GatheringByteChannel socket) throws IOException {
    if (staging == null) {
      return 0;
    }
    ByteBuffer gathered = stopGathering(staging);
    long written;
    if (direct.hasRemaining()) {
      parts[0] = gathered;
      parts[1] = direct;
      written = socket.write(parts);
    } else {
      written = socket.write(gathered);
    }
    if (!gathered.hasRemaining() && !direct.hasRemaining()) {
      discard();
    }
    return written;
  }

  private ByteBuffer stopGathering(Staging out) {
    if (!flushing) {
      flushing = true;
      out.buffer.flip();
    }
    return out.buffer;
  }

  /** Lets a region close, by copying the rest of a frame that is half written. */
  void letGo(SoftRegion region) {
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
    directSpan = null;
    Arrays.fill(parts, NOTHING);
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
