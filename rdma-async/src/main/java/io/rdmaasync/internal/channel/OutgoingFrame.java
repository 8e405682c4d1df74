package io.rdmaasync.internal.channel;

import io.rdmaasync.MemorySlice;
import io.rdmaasync.internal.engine.RawMessages;
import io.rdmaasync.internal.provider.Shortage;
import io.rdmaasync.internal.queue.Finisher;
import java.lang.foreign.MemorySegment;
import java.util.ArrayList;
import java.util.List;
import java.util.function.BiConsumer;
import org.jspecify.annotations.Nullable;

/** A send buffer, and the frame that it holds. */
final class OutgoingFrame implements RawMessages.Listener {
  private static final BiConsumer<List<SendFuture>, SendFuture> ADD = List::add;

  private final Sender sender;
  private final MemorySlice buffer;

  /** The sends whose last byte is in this frame. */
  final List<SendFuture> sends = new ArrayList<>();

  final MemorySegment bytes;
  int length;
  int flags;

  OutgoingFrame(Sender sender, MemorySlice buffer) {
    this.sender = sender;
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

  /** Adds a send whose bytes are copied already, so it waits for heap if it must. */
  void carry(SendFuture send) {
    Shortage.persist(ADD, sends, send);
  }

  MemorySlice slice() {
    return buffer.slice(0, length);
  }

  @Override
  public void onOutcome(@Nullable Object failure, Finisher finisher) {
    sender.completed(this, failure, finisher);
  }
}
