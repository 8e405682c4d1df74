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

  /** What a tail may hold while room is scarce, so that a few stalled peers cannot take it all. */
  private static final int FAIR_BYTES = 4 << 20;

  /** The limit for all tails together. Many channels may have been given one buffer. */
  static final long TOTAL_BYTES = Runtime.getRuntime().maxMemory() / 4;

  /** How much of that is free. */
  static final AtomicLong BUDGET = new AtomicLong(TOTAL_BYTES);

  /** Small enough for the heap to place, and for the JDK to copy on each write to a socket. */
  private static final int PIECE_BYTES = 128 << 10;

  @SuppressWarnings("JdkObsolete") // an ArrayDeque that fails to grow loses its contents
  private final Queue<ByteBuffer> pieces = new LinkedList<>();

  private int bytes;

  /** Returns whether the tails together hold more than half of what they may. */
  public static boolean isScarce() {
    return BUDGET.get() < TOTAL_BYTES / 2;
  }

  /** Copies the source's next piece, and returns its size. That is 0 once a limit is reached. */
  public int addPiece(ByteBuffer source) {
    int room = (isScarce() ? FAIR_BYTES : MAX_BYTES) - bytes;
    int count = Math.min(Math.min(source.remaining(), PIECE_BYTES), room);
    if (count <= 0 || BUDGET.get() < count) {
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
