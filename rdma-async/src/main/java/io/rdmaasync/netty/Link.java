package io.rdmaasync.netty;

import io.netty.channel.EventLoop;
import io.rdmaasync.internal.frames.StreamTail;
import io.rdmaasync.internal.runtime.LimitedLog;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.channels.ScatteringByteChannel;
import java.util.concurrent.CompletableFuture;
import org.slf4j.LoggerFactory;
import org.slf4j.event.Level;

/**
 * What carries a connected channel's bytes. No method blocks. It signals the channel's {@link
 * LoopMember} when input comes after {@link #hasInput} was false, and when there is room after a
 * write that took less than it was given.
 */
sealed interface Link extends ScatteringByteChannel permits RdmaLink, TcpLink {
  /** Netty's close has no way to report bytes that were lost after it, so they are logged. */
  LimitedLog WARNINGS =
      new LimitedLog(LoggerFactory.getLogger(RdmaSocketChannel.class), Level.WARN, 10);

  /** Starts to signal, for a channel that is now on this loop. */
  void start(EventLoop loop);

  /** The channel has left its loop. */
  void stop();

  /** Returns whether a read may yield bytes, the end of the stream or a failure. */
  boolean hasInput();

  /** Returns whether bytes are known to have arrived that closing would lose. */
  boolean hasUnreadBytes();

  /** Takes what there is room for, and moves the buffers' positions past it. */
  long write(ByteBuffer[] sources, int count) throws IOException;

  /**
   * Takes the last bytes before the output ends, beyond the room that there is. It takes less than
   * all only at the limits of a {@link StreamTail}.
   */
  int writeWithoutWaiting(ByteBuffer source) throws IOException;

  /**
   * Returns whether the writes that it has taken may succeed, and signals when that changes. They
   * must wait only while the JVM exits.
   */
  boolean maySucceed() throws IOException;

  /** Returns whether a write has failed for good. The input then ends after the unread bytes. */
  boolean refusesWrites();

  /** Has the output end with a reset, since flushed bytes were dropped. */
  void noteLoss();

  void shutdownInput() throws IOException;

  /** It is safe to repeat. */
  void shutdownOutput() throws IOException;

  /** Returns a future that ends when the JVM may halt, and fails if written bytes may be lost. */
  CompletableFuture<?> deliverBeforeExit();

  /**
   * Closes, and delivers what was written in the background. It is safe to repeat.
   *
   * @param lingerSeconds the channel's {@code SO_LINGER}; 0 resets the connection
   * @return the end of the delivery
   */
  CompletableFuture<?> close(int lingerSeconds);

  // A ByteBuf reads from nothing less than a ScatteringByteChannel.

  @Override
  default long read(ByteBuffer[] targets, int offset, int length) throws IOException {
    for (int i = offset; i < offset + length; i++) {
      if (targets[i].hasRemaining()) {
        return read(targets[i]);
      }
    }
    return 0;
  }

  @Override
  default long read(ByteBuffer[] targets) throws IOException {
    return read(targets, 0, targets.length);
  }

  @Override
  default void close() {
    var _ = close(-1);
  }
}
