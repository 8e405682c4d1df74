package io.rdmaasync.internal.soft;

import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.nio.ByteBuffer;
import java.util.ArrayDeque;

/**
 * A native buffer for headers and short payloads, which a link borrows while it holds bytes.
 *
 * <p>It has an arena of its own. {@code ByteBuffer.allocateDirect} would count against the JVM's
 * limit on direct memory, and at that limit put the poller to sleep for half a second.
 */
final class StagingBuffer {
  static final int BYTES = 64 << 10;

  private static final int CACHE_LINE_BYTES = 64;

  @SuppressWarnings("MustBeClosedChecker") // the pool closes it
  private final Arena arena = Arena.ofShared();

  final MemorySegment segment = arena.allocate(BYTES, CACHE_LINE_BYTES);
  final ByteBuffer buffer = segment.asByteBuffer();

  /** A device's idle buffers. */
  static final class Pool {
    private static final int MAX_IDLE = 256;

    private final ArrayDeque<StagingBuffer> idle = new ArrayDeque<>(MAX_IDLE + 1);
    private boolean closed;

    StagingBuffer take() {
      StagingBuffer staging;
      synchronized (this) {
        staging = idle.pollLast();
      }
      return staging == null ? new StagingBuffer() : staging;
    }

    void give(StagingBuffer staging) {
      synchronized (this) {
        if (!closed && idle.size() < MAX_IDLE) {
          staging.buffer.clear();
          idle.addLast(staging);
          return;
        }
      }
      staging.arena.close();
    }

    /** Frees the idle buffers, and each other as it comes back. */
    synchronized void close() {
      closed = true;
      for (; !idle.isEmpty(); idle.removeLast()) {
        idle.getLast().arena.close();
      }
    }
  }
}
