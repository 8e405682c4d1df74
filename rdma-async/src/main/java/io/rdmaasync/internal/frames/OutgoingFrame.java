package io.rdmaasync.internal.frames;

import static java.util.Objects.requireNonNull;

import io.rdmaasync.internal.engine.RawMessages;
import java.lang.foreign.MemorySegment;
import org.jspecify.annotations.Nullable;

/** A frame to send. It has a buffer until its outcome, which is null if it was sent. */
abstract class OutgoingFrame implements RawMessages.Listener {
  int length;
  int flags;

  private @Nullable FrameBuffer buffer;

  /** Begins an empty frame. */
  final void begin(FrameBuffer room) {
    buffer = room;
    length = ChannelFrame.HEADER_BYTES;
    flags = 0;
  }

  /** Gives the buffer up. */
  final void end(FrameBuffers buffers) {
    FrameBuffer used = requireNonNull(buffer);
    buffer = null;
    buffers.recycle(used);
  }

  final MemorySegment bytes() {
    return requireNonNull(buffer).bytes;
  }

  final boolean isEmpty() {
    return length == ChannelFrame.HEADER_BYTES && flags == 0;
  }

  /** Makes this the last frame, which returns nothing. */
  final void makeLast() {
    flags = ChannelFrame.LAST;
    writeHeader(FrameSize.OWN, 0, 0, 0);
  }

  final void writeHeader(int wantedSize, int credits, int windowBytes, int sizes) {
    MemorySegment bytes = bytes();
    bytes.set(ChannelFrame.U16, ChannelFrame.FLAGS_OFFSET, (char) flags);
    bytes.set(ChannelFrame.U8, ChannelFrame.WANTED_OFFSET, (byte) wantedSize);
    bytes.set(ChannelFrame.U8, ChannelFrame.CREDITS_OFFSET, (byte) credits);
    bytes.set(ChannelFrame.U32, ChannelFrame.WINDOW_OFFSET, windowBytes);
    bytes.set(ChannelFrame.U32, ChannelFrame.SIZES_OFFSET, sizes);
  }

  final void post(FrameLink link) {
    link.messages.send(requireNonNull(buffer).slice().slice(0, length), this);
  }
}
