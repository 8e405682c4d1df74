package io.rdmaasync.internal.frames;

import io.rdmaasync.ChannelOptions;
import io.rdmaasync.MessageChannel;
import io.rdmaasync.QueuePair;
import io.rdmaasync.RdmaException;
import io.rdmaasync.internal.engine.ChannelFactory.Host;
import io.rdmaasync.internal.monitor.LayerGauge;
import io.rdmaasync.internal.queue.CompletionListener;
import io.rdmaasync.internal.queue.QueueLane;
import io.rdmaasync.internal.runtime.NonBlockingThread;
import io.rdmaasync.internal.runtime.StackRoom;
import io.rdmaasync.internal.runtime.Timeouts;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.function.UnaryOperator;
import org.jspecify.annotations.Nullable;

/**
 * What the user holds of a channel: it checks arguments. Posted receives do not lead here, so a
 * channel that is dropped without being closed is noticed like any queue pair.
 */
public final class ChannelHandle implements MessageChannel {
  /** A segment that this thread may access is not confined. The thread is never started. */
  private static final Thread OTHER_THREAD = Thread.ofVirtual().unstarted(() -> {});

  private final QueuePair queuePair;
  private final int maxMessageBytes;
  private final CreditChannel channel;

  /** Opens the channel of a queue pair that is not connected yet. */
  public ChannelHandle(Host host, ChannelOptions options) {
    queuePair = host.visible();
    maxMessageBytes = options.maxMessageBytes();
    channel = CreditChannel.open(host, options);
  }

  @Override
  public CompletableFuture<Void> send(byte[] message) {
    StackRoom.forCall();
    return start(MemorySegment.ofArray(message));
  }

  @Override
  public CompletableFuture<Void> send(ByteBuffer message) {
    StackRoom.forCall();
    return start(MemorySegment.ofBuffer(message));
  }

  @Override
  public CompletableFuture<Void> send(MemorySegment message) {
    StackRoom.forCall();
    return start(message);
  }

  private CompletableFuture<Void> start(MemorySegment message) {
    if (message.byteSize() > maxMessageBytes) {
      throw new IllegalArgumentException(
          "a message of %d bytes is above this channel's maxMessageBytes of %d; split it, or raise the limit on both ends"
              .formatted(message.byteSize(), maxMessageBytes));
    }
    // Another thread may copy the message into frames, so a confined segment is copied now.
    return channel.sender.send(
        message.isAccessibleBy(OTHER_THREAD)
            ? message
            : MemorySegment.ofArray(message.toArray(ValueLayout.JAVA_BYTE)));
  }

  @Override
  public CompletableFuture<Optional<byte[]>> recv() {
    StackRoom.forNestedCalls();
    return channel.receiver.recv();
  }

  /** Has the listener run, with no lock held, whenever messages or the end may have arrived. */
  public void listen(CompletionListener listener) {
    channel.receiver.listener = listener;
  }

  /** Returns the next message if one has arrived. */
  public byte @Nullable [] poll() {
    return channel.receiver.poll();
  }

  /** Returns whether the peer's end of the stream has arrived, and all before it has been read. */
  public boolean isAtEnd() {
    return channel.receiver.isAtEnd();
  }

  /** Lets a layer on the channel add what waits in it to the queue pair's counters. */
  public void adjustCounters(UnaryOperator<LayerGauge.Reading> adjustment) {
    channel.adjustCounters(adjustment);
  }

  public QueueLane receiveLane() {
    return channel.receiver.lane();
  }

  /** Breaks the queue pair with this cause, without waiting. */
  public void abort(RdmaException cause) {
    channel.fail(cause);
  }

  @Override
  public int maxMessageBytes() {
    return maxMessageBytes;
  }

  @Override
  public QueuePair queuePair() {
    return queuePair;
  }

  @Override
  public CompletableFuture<Void> shutdown(Duration timeout) {
    StackRoom.forCall();
    Timeouts.checked(timeout);
    return channel.shutdown(timeout);
  }

  @Override
  public CompletableFuture<Void> shutdownOutput() {
    StackRoom.forCall();
    return channel.shutdownOutput();
  }

  @Override
  public void close() {
    StackRoom.forNestedCalls();
    RdmaException loss = channel.close();
    if (!NonBlockingThread.isCurrent()) {
      queuePair.close();
    }
    if (loss != null) {
      throw new RdmaException(
          loss.kind(), "sent messages may not have arrived: " + loss.getMessage(), loss);
    }
  }

  @Override
  public void abort() {
    queuePair.close();
  }

  @Override
  public String toString() {
    return "message channel of " + queuePair;
  }
}
