package io.rdmaasync.internal.soft;

import java.net.ProtocolException;
import java.nio.ByteBuffer;

/**
 * Reads a stream of bytes from the peer's {@linkplain Ring rings}. The link's lock guards it.
 *
 * <p>The peer can change them at any time. So a length is read once and checked, and nothing is
 * decoded in place: headers are copied out with the other bytes, as from a socket.
 */
final class RingReader {
  /** Twice in a row is normal for an unused large ring. Without a limit, a peer could go on. */
  private static final int MAX_SWITCHES_IN_A_READ = 2;

  private final RingMemory own;
  private final RingMemory peer;
  private final Doorbell doorbell;
  private Ring ring;
  private Ring other;

  /** The length of the record that is being read, and how much of it is left. */
  private int length;

  private int left;

  RingReader(RingMemory own, RingMemory peer, Doorbell doorbell) {
    this.own = own;
    this.peer = peer;
    this.doorbell = doorbell;
    long salt = peer.get(RingMemory.SALT);
    ring = Ring.small(salt);
    other = Ring.large(salt);
  }

  /** Returns whether there is something to read. It changes nothing. */
  boolean hasRecord() {
    Ring current = ring;
    return left > 0 || peer.get(current.offset()) == current.stamp();
  }

  /** Fills the buffer with what has arrived, and returns how much that was. */
  int read(ByteBuffer into) throws ProtocolException {
    int start = into.position();
    int switches = 0;
    while (into.hasRemaining() && switches <= MAX_SWITCHES_IN_A_READ && hasRecord()) {
      if (left == 0 && !beginRecord()) {
        switches++;
        continue;
      }
      int bytes = Math.min(left, into.remaining());
      peer.copyTo(into, ring.offset() + Ring.HEADER_BYTES + length - left, bytes);
      left -= bytes;
      if (left == 0) {
        ring.advance(length);
        // Telling costs a fence and a cache miss. A writer that waits has filled the whole ring, so
        // it hears in time.
        if (ring.position - ring.consumed >= ring.bytes / 4) {
          tellPosition();
        }
      }
    }
    return into.position() - start;
  }

  /** Returns false if the record only leads to the other ring. */
  private boolean beginRecord() throws ProtocolException {
    long claimed = peer.get(ring.offset() + Ring.LENGTH);
    if (claimed < 0 || claimed > ring.bytesToEnd() - Ring.HEADER_BYTES) {
      MappingFaults.check();
      throw new ProtocolException("a record of " + claimed + " bytes does not fit in its ring");
    }
    length = (int) claimed;
    left = length;
    if (length == Ring.SWITCH) {
      ring.advance(length);
      tellPosition();
      Ring next = other;
      other = ring;
      ring = next;
    }
    return left > 0;
  }

  private void tellPosition() {
    ring.consumed = ring.position;
    own.set(ring.consumedAt, ring.position);
    doorbell.ringForRoom();
  }
}
