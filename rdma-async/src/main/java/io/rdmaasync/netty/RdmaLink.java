package io.rdmaasync.netty;

import io.netty.channel.EventLoop;
import io.rdmaasync.QueuePair;
import io.rdmaasync.RdmaException;
import io.rdmaasync.internal.frames.NonBlockingStream;
import io.rdmaasync.internal.runtime.LibraryThreads;
import io.rdmaasync.internal.runtime.LimitedLog;
import io.rdmaasync.internal.runtime.RdmaFuture;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.concurrent.CompletableFuture;
import java.util.function.LongSupplier;
import org.jspecify.annotations.Nullable;
import org.slf4j.LoggerFactory;
import org.slf4j.event.Level;

/** A channel's bytes on the byte stream of a queue pair. */
final class RdmaLink implements Link, NonBlockingStream.Listener {
  private static final LimitedLog WARNINGS =
      new LimitedLog(LoggerFactory.getLogger(RdmaSocketChannel.class), Level.WARN, 10);

  final QueuePair queuePair;

  private final NonBlockingStream stream;
  private final LoopMember member;
  private final Duration closeTimeout;
  private volatile boolean ended;
  private volatile @Nullable CompletableFuture<?> closed;
  private boolean listening;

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
      member.noteTransfer(stream.poller());
    }
    return count;
  }

  @Override
  public long write(ByteBuffer[] sources, int count) throws IOException {
    long written = stream.write(sources, 0, count);
    if (written > 0) {
      member.noteTransfer(stream.poller());
    }
    return written;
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
  public boolean isOpen() {
    return closed == null;
  }

  @Override
  public CompletableFuture<?> close(int lingerSeconds) {
    CompletableFuture<?> outcome = closed;
    if (outcome != null) {
      return outcome;
    }
    outcome = RdmaFuture.done();
    if (lingerSeconds > 0) {
      outcome = deliver(Duration.ofSeconds(lingerSeconds));
    } else if (lingerSeconds < 0) {
      member.noteClosing(deliver(closeTimeout));
    } else {
      stream.abort();
    }
    closed = outcome;
    return outcome;
  }

  /** Netty's close has no way to report bytes that were lost, so this logs them. */
  private CompletableFuture<Void> deliver(Duration timeout) {
    CompletableFuture<Void> delivery = stream.close(timeout);
    LibraryThreads.whenDone(
        delivery,
        (_, error) -> {
          if (error != null
              && LibraryThreads.unwrap(error) instanceof RdmaException cause
              && cause.kind() == RdmaException.Kind.TIMEOUT) {
            WARNINGS.write("A closed channel was reset: " + cause.getMessage(), null);
          }
        });
    return delivery;
  }

  @Override
  public String toString() {
    return queuePair.toString();
  }
}
