package io.rdmaasync.internal.frames;

import static java.util.Objects.requireNonNull;

import java.nio.ByteBuffer;
import org.jspecify.annotations.Nullable;

/**
 * A stream's unread or unsent bytes. Bulk data lies in borrowed buffers, and the rest on the heap.
 * So what a stream is sure to hold takes no registered memory. The link's lock guards it.
 */
final class ByteQueue {
  private static final int MIN_HEAP_BYTES = 2 << 10;
  private static final int MAX_HEAP_BYTES = 16 << 10;

  private final FrameBuffers buffers;
  private @Nullable FrameBuffer first;
  private @Nullable FrameBuffer last;
  private int bytes;

  /**
   * The smallest kind of heap buffer is kept for the next time, so small frames allocate nothing.
   */
  private @Nullable FrameBuffer spare;

  /** The buffer that a thread is copying from or into, outside the lock. */
  private @Nullable FrameBuffer inUse;

  /** Whether {@link #clear} has left that buffer to be recycled when the copy ends. */
  private boolean inUseIsDropped;

  ByteQueue(FrameBuffers buffers) {
    this.buffers = buffers;
  }

  int bytes() {
    return bytes;
  }

  boolean isEmpty() {
    return bytes == 0;
  }

  /** Returns the oldest buffer of a queue that is not empty. */
  FrameBuffer first() {
    return requireNonNull(first);
  }

  /** Returns the newest buffer if it has room for so many more bytes. */
  @Nullable FrameBuffer lastWithRoom(int count) {
    return last != null && last.room() >= count ? last : null;
  }

  /** Adds a borrowed buffer, with the data that lies between a frame's header and this offset. */
  FrameBuffer add(FrameBuffer buffer, int end) {
    return link(buffer, ChannelFrame.HEADER_BYTES, end);
  }

  /** Adds an empty buffer on the heap, which has room for the data of a frame of the own size. */
  FrameBuffer addOnHeap(long expectedBytes) {
    FrameBuffer buffer = spare;
    if (buffer != null && expectedBytes <= MIN_HEAP_BYTES) {
      spare = null;
    } else {
      buffer = new FrameBuffer(new byte[Math.clamp(expectedBytes, MIN_HEAP_BYTES, MAX_HEAP_BYTES)]);
    }
    return link(buffer, 0, 0);
  }

  private FrameBuffer link(FrameBuffer buffer, int start, int end) {
    buffer.start = start;
    buffer.end = end;
    buffer.queued = true;
    if (last == null) {
      first = buffer;
    } else {
      last.next = buffer;
    }
    last = buffer;
    bytes += end - start;
    return buffer;
  }

  /** Copies bytes to the end of the newest buffer. */
  void append(ByteBuffer source, int offset, int count) {
    FrameBuffer buffer = requireNonNull(last);
    buffer.view.put(buffer.end, source, offset, count);
    extend(count);
  }

  /** Counts bytes that were copied to the end of the newest buffer. */
  void extend(int count) {
    requireNonNull(last).end += count;
    bytes += count;
  }

  /** Drops bytes from the start of the oldest buffer. */
  void consume(int count) {
    FrameBuffer buffer = first();
    buffer.start += count;
    bytes -= count;
    if (buffer.length() == 0) {
      recycle(removeFirst());
    }
  }

  /** Removes the oldest buffer, which is the caller's to recycle. */
  FrameBuffer removeFirst() {
    FrameBuffer buffer = unlinkFirst();
    buffer.queued = false;
    return buffer;
  }

  private FrameBuffer unlinkFirst() {
    FrameBuffer buffer = first();
    first = buffer.next;
    last = first == null ? null : last;
    buffer.next = null;
    bytes -= buffer.length();
    return buffer;
  }

  private void recycle(FrameBuffer buffer) {
    buffer.queued = false;
    if (buffer.isBorrowed()) {
      buffers.recycle(buffer);
    } else if (buffer.view.capacity() == MIN_HEAP_BYTES) {
      spare = buffer;
    }
  }

  void clear() {
    while (first != null) {
      FrameBuffer buffer = unlinkFirst();
      if (isInUse(buffer)) {
        inUseIsDropped = true;
      } else {
        recycle(buffer);
      }
    }
  }

  /**
   * Keeps a buffer of this queue from being freed, or lent to another connection, until {@link
   * #endCopy}. It returns false if the buffer has gone with its domain.
   */
  boolean beginCopy(FrameBuffer buffer) {
    if (buffer.block != null && !buffer.block.hold()) {
      return false;
    }
    inUse = buffer;
    return true;
  }

  /** Returns false if the queue was cleared during the copy. */
  boolean endCopy() {
    FrameBuffer buffer = requireNonNull(inUse);
    inUse = null;
    if (buffer.block != null) {
      buffer.block.release();
    }
    if (!inUseIsDropped) {
      return true;
    }
    inUseIsDropped = false;
    recycle(buffer);
    return false;
  }

  boolean hasCopyUnderWay() {
    return inUse != null;
  }

  @SuppressWarnings("ReferenceEquality") // the very same buffer
  boolean isInUse(FrameBuffer buffer) {
    return buffer == inUse;
  }
}
