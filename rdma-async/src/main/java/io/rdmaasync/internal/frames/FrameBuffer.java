package io.rdmaasync.internal.frames;

import static java.util.Objects.requireNonNull;

import io.rdmaasync.MemorySlice;
import io.rdmaasync.internal.memory.Block;
import java.lang.foreign.MemorySegment;
import java.nio.ByteBuffer;
import org.jspecify.annotations.Nullable;

/**
 * Room for one frame in registered memory or, in a {@link ByteQueue} alone, for bytes on the heap.
 * The link's lock guards its fields.
 */
final class FrameBuffer {
  /** The buffer's {@link FrameSize}. A buffer on the heap has the size {@link FrameSize#OWN}. */
  final int size;

  final MemorySegment bytes;

  /** The same bytes. Its position stays 0. */
  final ByteBuffer view;

  /** What it has borrowed, until that is given back. */
  @Nullable Block block;

  /** Its index among the link's borrowed buffers. */
  int place;

  /** The next in its queue, or among the free ones. Linking them cannot fail on a full heap. */
  @Nullable FrameBuffer next;

  /** Whether a {@link ByteQueue} has it. Its bytes there lie from start to end. */
  boolean queued;

  int start;
  int end;

  private final @Nullable MemorySlice slice;

  FrameBuffer(int size, MemorySlice slice) {
    this.size = size;
    this.slice = slice;
    bytes = slice.segment();
    view = bytes.asByteBuffer();
  }

  FrameBuffer(byte[] array) {
    size = FrameSize.OWN;
    slice = null;
    bytes = MemorySegment.ofArray(array);
    view = ByteBuffer.wrap(array);
  }

  MemorySlice slice() {
    return requireNonNull(slice);
  }

  boolean isBorrowed() {
    return size != FrameSize.OWN;
  }

  int length() {
    return end - start;
  }

  /** Returns how many more bytes a queue may add. */
  int room() {
    int limit =
        isBorrowed() ? ChannelFrame.HEADER_BYTES + FrameSize.dataBytes(size) : view.capacity();
    return Math.max(0, limit - end);
  }
}
