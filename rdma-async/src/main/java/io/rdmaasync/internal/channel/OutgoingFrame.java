package io.rdmaasync.internal.channel;

import io.rdmaasync.MemorySlice;
import io.rdmaasync.internal.channel.Outbox.Send;
import java.lang.foreign.MemorySegment;
import java.util.ArrayList;
import java.util.List;

/** A send buffer, and the frame that it holds. */
final class OutgoingFrame {
  private final MemorySlice buffer;
  private List<Send> sends = List.of();

  final MemorySegment bytes;
  int length;
  int flags;

  OutgoingFrame(MemorySlice buffer) {
    this.buffer = buffer;
    bytes = buffer.segment();
  }

  void clear() {
    length = ChannelFrame.HEADER_BYTES;
    flags = 0;
  }

  boolean isEmpty() {
    return length == ChannelFrame.HEADER_BYTES && flags == 0;
  }

  /** Notes a send whose last byte is in this frame. */
  void finishes(Send send) {
    if (sends.isEmpty()) {
      sends = new ArrayList<>(2);
    }
    sends.add(send);
  }

  List<Send> takeSends() {
    var taken = sends;
    sends = List.of();
    return taken;
  }

  MemorySlice slice() {
    return buffer.slice(0, length);
  }
}
