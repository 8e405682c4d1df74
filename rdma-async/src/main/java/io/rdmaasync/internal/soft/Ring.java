package io.rdmaasync.internal.soft;

/**
 * One end's place in a ring of records. Each direction of a link has a small ring and a large one.
 *
 * <p>A record starts on a cache line and never wraps. Its first word is a <em>stamp</em>, its
 * second the count of the bytes that follow. The writer stores the stamp last, and the reader polls
 * for it, so a short message costs the reader one cache miss. A stamp is the record's position
 * mixed with a random 64-bit salt, so what an earlier lap has left does not pass for one.
 */
final class Ring {
  static final int LENGTH = Long.BYTES;
  static final int HEADER_BYTES = 2 * Long.BYTES;

  /** The length of a record that says that the next one is in the other ring. */
  static final int SWITCH = 0;

  final int bytes;

  /** Where in its own memory the reader tells how far it has come. */
  final int consumedAt;

  private final int start;
  private final long salt;

  /** Where the next record starts, in bytes since the link began. */
  long position;

  /** The reader's position, as it last told it or as the writer last saw it. */
  long consumed;

  private Ring(int start, int bytes, int consumedAt, long salt) {
    this.start = start;
    this.bytes = bytes;
    this.consumedAt = consumedAt;
    // With the top bit set, no stamp is zero, as fresh memory is.
    this.salt = salt | Long.MIN_VALUE;
  }

  static Ring small(long salt) {
    return new Ring(
        RingMemory.SMALL_START, RingMemory.SMALL_BYTES, RingMemory.SMALL_CONSUMED, salt);
  }

  static Ring large(long salt) {
    return new Ring(
        RingMemory.LARGE_START, RingMemory.LARGE_BYTES, RingMemory.LARGE_CONSUMED, salt);
  }

  /** Returns the next record's offset in the memory. */
  int offset() {
    return start + ((int) position & (bytes - 1));
  }

  long stamp() {
    return position ^ salt;
  }

  int bytesToEnd() {
    return start + bytes - offset();
  }

  /** Moves past a record of this length. */
  void advance(int length) {
    position += (HEADER_BYTES + length + RingMemory.LINE_BYTES - 1) & -RingMemory.LINE_BYTES;
  }
}
