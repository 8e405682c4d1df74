package io.rdmaasync.internal.soft;

import java.net.ProtocolException;
import java.nio.ByteBuffer;

/** Writes a stream of bytes into this end's {@linkplain Ring rings}. The link's lock guards it. */
final class RingWriter {
  /**
   * A long payload goes in pieces, so that the reader copies one while this end copies the next.
   */
  private static final int MAX_RECORD_BYTES = 64 << 10;

  private final RingMemory own;
  private final RingMemory peer;
  private final Doorbell doorbell;
  private final Ring small;
  private final Ring large;
  private Ring ring;

  RingWriter(RingMemory own, RingMemory peer, Doorbell doorbell) {
    this.own = own;
    this.peer = peer;
    this.doorbell = doorbell;
    long salt = own.get(RingMemory.SALT);
    small = Ring.small(salt);
    large = Ring.large(salt);
    ring = small;
  }

  /** Writes what there is room for, from the first buffer and then the second. Returns how much. */
  long write(ByteBuffer first, ByteBuffer second) throws ProtocolException {
    long written = 0;
    for (int left; (left = first.remaining() + second.remaining()) > 0; ) {
      int wanted = Math.min(Ring.HEADER_BYTES + left, Math.min(MAX_RECORD_BYTES, ring.bytes / 4));
      int length = room(wanted) - Ring.HEADER_BYTES;
      if (length <= 0) {
        break;
      }
      int at = ring.offset() + Ring.HEADER_BYTES;
      int head = Math.min(length, first.remaining());
      if (head > 0) {
        own.copyFrom(first, at, head);
      }
      if (length > head) {
        own.copyFrom(second, at + head, length - head);
      }
      MappingFaults.check();
      publish(length);
      written += length;
    }
    return written;
  }

  private void publish(int length) {
    int at = ring.offset();
    own.set(at + Ring.LENGTH, length);
    own.set(at, ring.stamp());
    ring.advance(length);
    doorbell.ringForRecord();
  }

  /** Returns how many of the wanted bytes are free in one piece. */
  private int room(int wanted) throws ProtocolException {
    if (free() < wanted) {
      readConsumed(ring);
    }
    return Math.min(wanted, Math.min(free(), ring.bytesToEnd()));
  }

  private int free() {
    return ring.bytes - (int) (ring.position - ring.consumed);
  }

  private void readConsumed(Ring of) throws ProtocolException {
    long consumed = peer.get(of.consumedAt);
    MappingFaults.check();
    if (consumed < of.consumed || consumed > of.position || consumed % RingMemory.LINE_BYTES != 0) {
      throw new ProtocolException(
          "the peer claims to have read to " + consumed + " in a ring that ends at " + of.position);
    }
    of.consumed = consumed;
  }

  /** Returns whether the reader has moved since a write found no room. It changes nothing. */
  boolean mayHaveRoom() {
    Ring current = ring;
    return peer.get(current.consumedAt) != current.position - current.bytes;
  }

  /** Has the next records go into the large ring or the small one, unless there is no room to. */
  void use(boolean useLarge) throws ProtocolException {
    if (useLarge != usesLarge() && room(RingMemory.LINE_BYTES) > 0) {
      publish(Ring.SWITCH);
      ring = useLarge ? large : small;
    }
  }

  private boolean usesLarge() {
    return ring.equals(large);
  }

  /** Returns how many bytes have gone through the large ring. */
  long largePosition() {
    return large.position;
  }

  /** Returns whether both ends have left the large ring. */
  boolean isLargeUnused() throws ProtocolException {
    readConsumed(large);
    return !usesLarge() && large.consumed == large.position;
  }
}
