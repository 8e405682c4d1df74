package io.rdmaasync.netty;

import io.netty.channel.EventLoop;
import io.rdmaasync.QueuePair;
import io.rdmaasync.internal.frames.Deliveries;
import io.rdmaasync.internal.frames.NonBlockingStream;
import java.io.IOException;
import java.net.SocketException;
import java.nio.ByteBuffer;
import java.nio.channels.ReadableByteChannel;
import java.time.Duration;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Future;
import java.util.function.LongSupplier;
import org.jspecify.annotations.Nullable;

/** A channel's bytes on the byte stream of a queue pair. */
final class RdmaLink implements Link, NonBlockingStream.Listener {
  /**
   * A loop that is busy with bulk data polls after this much. Its send buffers then come back while
   * they are still in the cache, and the peer gets its credits.
   */
  private static final int BYTES_BETWEEN_POLLS = 64 << 10;

  final QueuePair queuePair;

  private final NonBlockingStream stream;
  private final LoopMember member;
  private final Duration closeTimeout;
  private volatile boolean ended;
  private volatile @Nullable CompletableFuture<?> closed;
  private boolean listening;
  private boolean refuses;
  private long bytesSincePoll;
  private long writtenByOthers;

  /** The delivery of the latest write, while the JVM exits. */
  private @Nullable CompletableFuture<Void> unconfirmed;

  /** {@code waitingBytes} tells the connection's counters of writes that wait in the channel. */
  RdmaLink(
      QueuePair queuePair, Duration closeTimeout, LoopMember member, LongSupplier waitingBytes) {
    this.queuePair = queuePair;
    this.stream = NonBlockingStream.of(queuePair);
    this.closeTimeout = closeTimeout;
    this.member = member;
    stream.countAsWaiting(waitingBytes);
  }

  @Override
  public void start(EventLoop loop) {
    if (!listening) {
      listening = true;
      stream.listen(this);
    }
  }

  @Override
  public void stop() {
    // A member without a loop drops its signals.
  }

  @Override
  public void onReadable() {
    member.signal();
  }

  @Override
  public void onWritable() {
    member.signal();
  }

  @Override
  public void onEndOfInput() {
    ended = true;
    member.signal();
  }

  @Override
  public void onFailure(IOException cause) {
    onEndOfInput();
  }

  @Override
  public boolean hasInput() {
    return ended || hasUnreadBytes();
  }

  @Override
  public boolean hasUnreadBytes() {
    return stream.available() > 0;
  }

  @Override
  public int read(ByteBuffer target) throws IOException {
    int count = stream.read(target);
    if (count > 0) {
      noteTransfer(count);
    }
    return count;
  }

  @Override
  public long write(ByteBuffer[] sources, int count) throws IOException {
    long written;
    try {
      written = stream.write(sources, 0, count);
    } catch (IOException e) {
      throw refusal(e);
    }
    return noteWritten(written);
  }

  /** Takes what there is room for from a source that never blocks. */
  long writeFrom(ReadableByteChannel source) throws IOException {
    try {
      long written = noteWritten(stream.writeFrom(source) + writtenByOthers);
      writtenByOthers = 0;
      return written;
    } catch (SocketException e) {
      throw refusal(e);
    }
  }

  /** Does {@link #writeFrom} while the loop is busy. The loop must call that next. */
  long writeFromAnotherThread(ReadableByteChannel source) throws IOException {
    long written = stream.writeFrom(source);
    writtenByOthers += written;
    return written;
  }

  /** Does {@link #writeWithoutWaiting} for an output that goes on. */
  int writeBeyondRoom(ByteBuffer source) throws IOException {
    try {
      return (int) noteWritten(stream.writeWithoutWaiting(source));
    } catch (IOException e) {
      throw refusal(e);
    }
  }

  private long noteWritten(long written) {
    if (written > 0 && Deliveries.isExiting()) {
      unconfirmed = Pending.watch(stream.deliverBeforeExit(), member);
    }
    if (written > 0) {
      noteTransfer(written);
    }
    return written;
  }

  private void noteTransfer(long bytes) {
    member.noteTransfer(stream.lane());
    bytesSincePoll += bytes;
    if (bytesSincePoll >= BYTES_BETWEEN_POLLS) {
      bytesSincePoll = 0;
      member.pollMeanwhile(stream.lane());
    }
  }

  private IOException refusal(IOException cause) {
    refuses = true;
    ended = true;
    return cause;
  }

  @Override
  public int writeWithoutWaiting(ByteBuffer source) throws IOException {
    return stream.writeWithoutWaiting(source);
  }

  @Override
  public boolean maySucceed() throws IOException {
    CompletableFuture<Void> delivery = unconfirmed;
    if (delivery != null && delivery.isCompletedExceptionally()) {
      throw refusal(new SocketException("the write was not delivered", delivery.exceptionNow()));
    }
    return delivery == null || delivery.state() == Future.State.SUCCESS;
  }

  @Override
  public boolean refusesWrites() {
    return refuses;
  }

  @Override
  public void noteLoss() {
    stream.noteLoss();
  }

  @Override
  public void shutdownInput() {
    stream.shutdownInput();
  }

  @Override
  public void shutdownOutput() {
    stream.shutdownOutput();
  }

  @Override
  public CompletableFuture<?> deliverBeforeExit() {
    return stream.deliverBeforeExit();
  }

  @Override
  public boolean isOpen() {
    return closed == null;
  }

  @Override
  public CompletableFuture<?> close(int lingerSeconds) {
    CompletableFuture<?> outcome = closed;
    if (outcome != null) {
      return outcome;
    }
    if (lingerSeconds == 0) {
      outcome = stream.reset();
    } else {
      Duration linger = Duration.ofSeconds(lingerSeconds);
      outcome =
          stream.closeInBackground(linger.compareTo(closeTimeout) > 0 ? linger : closeTimeout);
    }
    closed = outcome;
    return outcome;
  }

  @Override
  public String toString() {
    return queuePair.toString();
  }
}
