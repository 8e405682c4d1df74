package io.rdmaasync.internal.frames;

import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;
import java.util.Arrays;

/**
 * A message that spans frames. Its array grows as the bytes arrive, so that a peer cannot use up
 * the heap by only announcing a length. Each step is eightfold and the last ends at the exact
 * length, so growing copies about a seventh of the message in all.
 */
final class PartialMessage {
  private static final int TRUSTED_BYTES = 1 << 20;

  private static final int GROWTH = 8;

  private final int length;
  private byte[] bytes;
  private int filled;

  PartialMessage(int length) {
    this.length = length;
    bytes = new byte[capacityFor(0)];
  }

  int length() {
    return length;
  }

  int missing() {
    return length - filled;
  }

  byte[] bytes() {
    return bytes;
  }

  boolean hasRoomFor(int count) {
    return bytes.length - filled >= count;
  }

  /** This allocates and copies megabytes, so a polling thread must not call it. */
  void makeRoomFor(int count) {
    bytes = Arrays.copyOf(bytes, capacityFor(filled + count));
  }

  void append(MemorySegment frame, int offset, int count) {
    MemorySegment.copy(frame, ValueLayout.JAVA_BYTE, offset, bytes, filled, count);
    filled += count;
  }

  private int capacityFor(int needed) {
    int capacity = length;
    while (capacity > TRUSTED_BYTES && capacity / GROWTH >= needed) {
      capacity /= GROWTH;
    }
    return capacity;
  }
}
