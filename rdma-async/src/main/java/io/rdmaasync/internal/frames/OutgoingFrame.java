package io.rdmaasync.internal.frames;

import io.rdmaasync.MemorySlice;
import io.rdmaasync.internal.engine.RawMessages;
import java.lang.foreign.MemorySegment;

/** A send buffer, and the frame that it holds. Its outcome is null if it was sent. */
abstract class OutgoingFrame implements RawMessages.Listener {
  private final MemorySlice buffer;

  final MemorySegment bytes;
  int length;
  int flags;

  OutgoingFrame(MemorySlice buffer) {
    this.buffer = buffer;
    bytes = buffer.segment();
  }

  final void clear() {
    length = ChannelFrame.HEADER_BYTES;
    flags = 0;
  }

  final boolean isEmpty() {
    return length == ChannelFrame.HEADER_BYTES && flags == 0;
  }

  /** Makes this the last frame, which returns nothing. */
  final void makeLast() {
    flags = ChannelFrame.LAST;
    writeHeader(0, 0);
  }

  final void writeHeader(int credits, int windowBytes) {
    bytes.set(ChannelFrame.U16, ChannelFrame.FLAGS_OFFSET, (char) flags);
    bytes.set(ChannelFrame.U16, ChannelFrame.CREDITS_OFFSET, (char) credits);
    bytes.set(ChannelFrame.U32, ChannelFrame.WINDOW_OFFSET, windowBytes);
  }

  final void post(FrameLink link) {
    link.messages.send(buffer.slice(0, length), this);
  }
}
