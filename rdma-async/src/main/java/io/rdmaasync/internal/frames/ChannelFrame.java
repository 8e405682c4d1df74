package io.rdmaasync.internal.frames;

import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;
import java.nio.ByteOrder;

/** The layout of every frame after the {@link Greeting}. */
final class ChannelFrame {
  static final ValueLayout.OfByte U8 = ValueLayout.JAVA_BYTE;
  static final ValueLayout.OfChar U16 =
      ValueLayout.JAVA_CHAR_UNALIGNED.withOrder(ByteOrder.BIG_ENDIAN);
  static final ValueLayout.OfInt U32 =
      ValueLayout.JAVA_INT_UNALIGNED.withOrder(ByteOrder.BIG_ENDIAN);

  static final int FLAGS_OFFSET = 0;
  static final int WANTED_OFFSET = 2;
  static final int CREDITS_OFFSET = 3;
  static final int WINDOW_OFFSET = 4;
  static final int SIZES_OFFSET = 8;
  static final int HEADER_BYTES = 12;

  /** The length in front of each message, which never spans two frames. */
  static final int LENGTH_BYTES = 4;

  /** The unfinished message of the frames before this one was withdrawn. */
  static final int WITHDRAWN = 1;

  /** No data follows that in this frame. */
  static final int END = 2;

  /** No frame follows this one, which is a bare header and needs no credit. */
  static final int LAST = 4;

  /** The sender is closing, and asks to be told when its peer next reads. */
  static final int ASK = 8;

  /** The answer to {@link #ASK}. */
  static final int READING = 16;

  /** Beside {@link #END} in a byte stream: the sender dropped bytes, so this is no clean end. */
  static final int CUT = 32;

  /** In a byte stream: the sender asks to be told that this frame has arrived. */
  static final int CONFIRM = 64;

  /** The answer to {@link #CONFIRM}. */
  static final int CONFIRMED = 128;

  /**
   * Beside {@link #CONFIRM}: the sender's JVM is exiting, and has sent all that was written. If the
   * connection is lost before more data comes, that is the stream's clean end.
   */
  static final int EXITING = 256;

  /** What a message costs the window beyond its length: about its array's overhead. */
  private static final int MESSAGE_OVERHEAD = 32;

  private ChannelFrame() {}

  /** Returns the flags of a frame that has arrived. */
  static int flags(Framing framing, MemorySegment frame, int length) {
    if (length < HEADER_BYTES) {
      throw framing.malformed("a frame of " + length + " bytes has no room for its header");
    }
    return frame.get(U16, FLAGS_OFFSET);
  }

  /** Returns how much of the window a message takes. */
  static long cost(int messageBytes) {
    return (long) messageBytes + MESSAGE_OVERHEAD;
  }
}
