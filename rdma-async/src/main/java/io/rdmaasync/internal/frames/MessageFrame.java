package io.rdmaasync.internal.frames;

import io.rdmaasync.MemorySlice;
import io.rdmaasync.internal.queue.Finisher;
import io.rdmaasync.internal.runtime.Shortage;
import java.util.ArrayList;
import java.util.List;
import java.util.function.BiConsumer;
import org.jspecify.annotations.Nullable;

/** A message channel's frame, which finishes the sends that end in it. */
final class MessageFrame extends OutgoingFrame {
  private static final BiConsumer<List<SendFuture>, SendFuture> ADD = List::add;

  private final Sender sender;

  /** The sends whose last byte is in this frame. */
  final List<SendFuture> sends = new ArrayList<>();

  MessageFrame(Sender sender, MemorySlice buffer) {
    super(buffer);
    this.sender = sender;
  }

  /** Adds a send. Its bytes are in the frame already, so this waits for heap rather than fail. */
  void carry(SendFuture send) {
    Shortage.persist(ADD, sends, send);
  }

  @Override
  public void onOutcome(@Nullable Object failure, Finisher finisher) {
    sender.completed(this, failure, finisher);
  }
}
