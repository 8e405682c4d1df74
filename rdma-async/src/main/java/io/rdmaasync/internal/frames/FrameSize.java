package io.rdmaasync.internal.frames;

/**
 * The four sizes that a buffer for frames can have, by their numbers on the wire. They have room
 * for 1, 4, 16 and 64 KiB of data.
 */
final class FrameSize {
  /** The size of the buffers that a connection owns. It borrows the others. */
  static final int OWN = 0;

  static final int LARGEST = 3;

  /** The bits of a size's number. */
  static final int BITS = 2;

  /** A buffer has this beyond a power of two, so that data of that size fits with its headers. */
  private static final int HEADROOM = 64;

  private FrameSize() {}

  static int dataBytes(int size) {
    return 1024 << (2 * size);
  }

  static int bytes(int size) {
    return dataBytes(size) + HEADROOM;
  }

  /** Returns the smallest size that has room for the data, or else the largest. */
  static int toHold(long data) {
    int size = OWN;
    while (size < LARGEST && dataBytes(size) < data) {
      size++;
    }
    return size;
  }

  /** Returns the largest size whose data is within so many bytes, or else the smallest. */
  static int within(long bytes) {
    int size = LARGEST;
    while (size > OWN && dataBytes(size) > bytes) {
      size--;
    }
    return size;
  }
}
