package io.rdmaasync.internal.frames;

import java.nio.ByteBuffer;
import java.util.LinkedList;
import java.util.Queue;
import java.util.concurrent.atomic.AtomicLong;
import org.jspecify.annotations.Nullable;

/**
 * Written bytes that wait on the heap, behind a full send buffer. TCP's buffers grow to megabytes,
 * so a socket takes that much from a writer that cannot wait, such as one that is about to close.
 *
 * <p>One thread at a time may use it.
 */
public final class StreamTail {
  /** More than Linux lets the two buffers of a TCP connection grow to by default. */
  public static final int MAX_BYTES = 16 << 20;

  /** What all tails together may still take. Many channels may have been given one buffer. */
  private static final AtomicLong BUDGET = new AtomicLong(Runtime.getRuntime().maxMemory() / 4);

  /** Small enough for the heap to place, and for the JDK to copy on each write to a socket. */
  private static final int PIECE_BYTES = 128 << 10;

  @SuppressWarnings("JdkObsolete") // an ArrayDeque that fails to grow loses its contents
  private final Queue<ByteBuffer> pieces = new LinkedList<>();

  private int bytes;

  /** Copies the source's next piece, and returns its size. That is 0 once a limit is reached. */
  public int addPiece(ByteBuffer source) {
    int count = Math.min(Math.min(source.remaining(), PIECE_BYTES), MAX_BYTES - bytes);
    if (count == 0 || BUDGET.get() < count) {
      return 0;
    }
    pieces.add(ByteBuffer.allocate(count).put(0, source, source.position(), count));
    source.position(source.position() + count);
    BUDGET.addAndGet(-count);
    bytes += count;
    return count;
  }

  /** Returns the oldest bytes, or null if there are none. The caller moves their position. */
  public @Nullable ByteBuffer next() {
    ByteBuffer piece;
    while ((piece = pieces.peek()) != null && !piece.hasRemaining()) {
      pieces.remove();
      BUDGET.addAndGet(piece.capacity());
      bytes -= piece.capacity();
    }
    return piece;
  }

  public boolean isEmpty() {
    return bytes == 0 || next() == null;
  }

  /** Drops what is left. Every tail ends empty or with this call. */
  public void clear() {
    pieces.clear();
    BUDGET.addAndGet(bytes);
    bytes = 0;
  }
}
