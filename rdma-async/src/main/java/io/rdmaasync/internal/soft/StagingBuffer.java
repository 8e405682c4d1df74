package io.rdmaasync.internal.soft;

import io.rdmaasync.internal.runtime.LibraryThreads;
import io.rdmaasync.internal.runtime.SpinLock;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.nio.ByteBuffer;
import java.util.ArrayDeque;
import org.jspecify.annotations.Nullable;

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
    private final SpinLock lock = new SpinLock();
    private boolean closed;

    StagingBuffer take() {
      StagingBuffer staging = takeIdle();
      return staging == null ? new StagingBuffer() : staging;
    }

    private @Nullable StagingBuffer takeIdle() {
      try (var _ = lock.hold()) {
        return idle.pollLast();
      }
    }

    void give(StagingBuffer staging) {
      try (var _ = lock.hold()) {
        if (!closed && idle.size() < MAX_IDLE) {
          staging.buffer.clear();
          idle.addLast(staging);
          return;
        }
      }
      // Closing a shared arena stops every thread in turn, which takes too long for a poller.
      LibraryThreads.release().execute(staging.arena::close);
    }

    /** Frees the idle buffers, and each other as it comes back. */
    void close() {
      try (var _ = lock.hold()) {
        closed = true;
      }
      for (StagingBuffer staging; (staging = takeIdle()) != null; ) {
        staging.arena.close();
      }
    }
  }
}
