package io.rdmaasync.internal.soft;

import java.io.IOException;
import java.nio.ByteBuffer;

/**
 * Carries the bytes of a {@link FramedLink}: a socket, or rings in shared memory. No method waits.
 * The link's lock guards it.
 */
interface Wire {
  /** Stands for a buffer that is not needed. */
  ByteBuffer NOTHING = ByteBuffer.allocate(0);

  /**
   * Fills the first buffer and then the second with what has arrived. Returns how much that was, or
   * -1 at the end of the stream.
   */
  long read(ByteBuffer first, ByteBuffer second) throws IOException;

  /** Writes what there is room for, from the first buffer and then the second. Returns how much. */
  long write(ByteBuffer first, ByteBuffer second) throws IOException;

  /** Tells the wire that its socket may have something to read. */
  default void noteSocketReadable() {}

  /** Does the upkeep for which the wire has had its link submitted. */
  default void maintain() throws IOException {}

  /** Returns what to write to the socket so that the peer gets these frames after all others. */
  default ByteBuffer lastBytes(ByteBuffer frames) {
    return frames;
  }

  /** Frees all but the socket, once the link has ended and its driver has let go. */
  default void release() {}
}
