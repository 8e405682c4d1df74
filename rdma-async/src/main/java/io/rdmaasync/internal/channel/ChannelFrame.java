package io.rdmaasync.internal.channel;

import io.rdmaasync.RdmaException;
import io.rdmaasync.RdmaException.Kind;
import java.lang.foreign.ValueLayout;
import java.nio.ByteOrder;

/** The layout of every frame after the {@link Greeting}. */
final class ChannelFrame {
  static final ValueLayout.OfChar U16 =
      ValueLayout.JAVA_CHAR_UNALIGNED.withOrder(ByteOrder.BIG_ENDIAN);
  static final ValueLayout.OfInt U32 =
      ValueLayout.JAVA_INT_UNALIGNED.withOrder(ByteOrder.BIG_ENDIAN);

  static final int FLAGS_OFFSET = 0;
  static final int CREDITS_OFFSET = 2;
  static final int WINDOW_OFFSET = 4;
  static final int HEADER_BYTES = 8;

  /** The length in front of each message, which never spans two frames. */
  static final int LENGTH_BYTES = 4;

  static final int MIN_BYTES = 256;
  static final int MAX_BYTES = 64 << 10;

  /** The unfinished message of the frames before this one was withdrawn. */
  static final int WITHDRAWN = 1;

  /** No message follows those in this frame. */
  static final int END = 2;

  /** Both ends of the stream have passed here. Such a frame is a bare header, and the last. */
  static final int LAST = 4;

  /** Beside {@link #END}, from version 2: meeting that end leaves the reader's own sending open. */
  static final int HALF_CLOSE = 8;

  private ChannelFrame() {}

  static RdmaException malformed(String what) {
    return new RdmaException(Kind.PROTOCOL, "the peer broke the message channel's format: " + what);
  }
}
