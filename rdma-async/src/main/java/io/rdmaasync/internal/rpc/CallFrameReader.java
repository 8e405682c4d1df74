package io.rdmaasync.internal.rpc;

import org.jspecify.annotations.Nullable;

/**
 * Turns a channel's messages into frames. A separate body is a message of its own, so that neither
 * end has to copy it to put fields in front. An empty message announces it, and its frame follows.
 * If its sender withdrew it, the frame comes at once, and is told from a body by being short.
 */
final class CallFrameReader {
  private boolean announced;
  private byte @Nullable [] body;

  /**
   * Returns the frame that this message completes, if it completes one.
   *
   * @throws io.rdmaasync.RdmaException as {@code PROTOCOL}, and nothing else
   */
  @Nullable CallFrame read(byte[] message) {
    if (!announced && message.length == 0) {
      announced = true;
      return null;
    }
    if (announced && body == null && message.length > FrameFormat.MAX_INLINE_BYTES) {
      body = message;
      return null;
    }
    CallFrame frame = FrameFormat.decode(message, body);
    if (announced != (CallFrame.separateBody(frame) != null)) {
      throw FrameFormat.malformed("a frame disagrees with what was announced about its body");
    }
    announced = false;
    body = null;
    return frame;
  }
}
