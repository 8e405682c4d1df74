package io.rdmaasync.internal.frames;

import io.rdmaasync.QueuePair;
import io.rdmaasync.internal.base.Handle;
import io.rdmaasync.internal.queue.QueueLane;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.channels.ReadableByteChannel;
import java.time.Duration;
import java.util.concurrent.CompletableFuture;
import java.util.function.LongSupplier;

/**
 * One end of a byte stream. No method blocks.
 *
 * <p><b>Threads.</b> One thread at a time may read, and one at a time may write; they may be two
 * threads or the same. Any thread may call the other methods at any time.
 *
 * <p><b>Failures</b> are {@link java.net.SocketException}s. If the connection broke, the cause is
 * the {@link io.rdmaasync.RdmaException}, and a lost or aborting peer reads "Connection reset".
 */
public interface NonBlockingStream {
  /**
   * Hears of changes. Its methods run on whichever thread polls the device, or on another of the
   * library's, perhaps two at once. So they only pass the news on: they never block or throw, run
   * no user's code, and do not call the stream. A call may be spurious or repeated.
   */
  interface Listener {
    /**
     * Bytes have arrived while none were unread. It does not come again until all have been read,
     * which {@link #available} shows as 0.
     */
    void onReadable();

    /** There is room again after a write that took less than it was given. */
    void onWritable();

    /** The peer has no more to write. Reads return -1 after the unread bytes. */
    void onEndOfInput();

    /**
     * Writes fail from now on, since the connection broke or the peer closed it. Unread bytes stay
     * readable. After them, reads return -1 if the end of input came first, and otherwise fail.
     */
    void onFailure(IOException cause);
  }

  /**
   * Returns the stream of a queue pair that was connected {@code withByteStream}. Keep the queue
   * pair too, or it is logged as dropped.
   */
  static NonBlockingStream of(QueuePair queuePair) {
    return Handle.unwrap(queuePair.stream(), StreamHandle.class).stream;
  }

  /** Sets the listener, and tells it on this thread of all that has happened so far. */
  void listen(Listener listener);

  /**
   * Copies what has arrived, and gives the room that this frees back to the peer.
   *
   * @return how many bytes it read, which may be 0, or -1 at the end of the stream
   * @throws IOException if this end is closed, or the connection broke and nothing is unread
   */
  int read(ByteBuffer target) throws IOException;

  /** Returns how many bytes have arrived and are unread. It takes no lock. */
  int available();

  /**
   * Copies as much as the send buffer has room for. Those bytes then go by themselves: at once if
   * the peer has room, and otherwise in one frame with later writes.
   *
   * @return how many bytes it took. If that is not all, {@link Listener#onWritable} or {@link
   *     Listener#onFailure} follows.
   * @throws IOException if the output is shut down, either end has closed, or the connection broke
   */
  int write(ByteBuffer source) throws IOException;

  /** Does {@link #write(ByteBuffer)} for several buffers, which share frames and doorbells. */
  long write(ByteBuffer[] sources, int offset, int length) throws IOException;

  /**
   * Has a source that never blocks read straight into the send buffer, until one of its reads
   * leaves room unused. If the send buffer fills up first, {@link Listener#onWritable} follows.
   */
  long writeFrom(ReadableByteChannel source) throws IOException;

  /**
   * Does {@link #write(ByteBuffer)}, and keeps what has no room on the heap. It takes less than all
   * only at the limits of a {@link StreamTail}.
   */
  int writeWithoutWaiting(ByteBuffer source) throws IOException;

  /**
   * Has the output end with a reset after what was written, since the caller has dropped bytes. An
   * output that ends in the middle of a write does that by itself.
   */
  void noteLoss();

  /**
   * Returns a future that finishes once the peer has what was written so far, and fails if it may
   * not. While {@link Deliveries#isExiting}, a write must wait for that before it succeeds.
   */
  CompletableFuture<Void> deliverBeforeExit();

  /**
   * Returns a future that finishes once a read would not return 0. It never fails. A thread that
   * waits for it polls the device meanwhile. Only the reading thread may ask.
   */
  CompletableFuture<Void> whenReadable();

  /** The same as {@link #whenReadable}, for writes and the writing thread. */
  CompletableFuture<Void> whenWritable();

  /** Returns the lane that takes this stream's frames. */
  QueueLane lane();

  /**
   * Adds the bytes that wait in the caller's own queue to the connection's counters. The supplier
   * is asked on any thread, and must be cheap.
   */
  void countAsWaiting(LongSupplier bytes);

  /** Bounds the unread bytes from now on, as {@code SO_RCVBUF} does. Any size is taken. */
  void setReceiveBufferBytes(int bytes);

  /** Bounds the unsent bytes from now on, as {@code SO_SNDBUF} does. Any size is taken. */
  void setSendBufferBytes(int bytes);

  /** Has the end of the stream follow what was written. The peer can go on writing. */
  void shutdownOutput();

  /** Drops what is unread and all that arrives later. Reads return -1, and the peer is not told. */
  void shutdownInput();

  /**
   * Drops the input, delivers what was written and then the end of the stream, and closes the queue
   * pair. If the peer neither takes nor reads anything for this long, it aborts. Call this or
   * {@link #abort} even after a failure, since unread bytes may keep buffers of the pool.
   *
   * @return a future that finishes when the queue pair has closed, on a thread where stages may
   *     block. It fails with an {@link io.rdmaasync.RdmaException} if written bytes may be lost,
   *     unless that is because the peer closed first.
   */
  CompletableFuture<Void> close(Duration patience);

  /** Does {@link #close}, and logs a loss. Stages of the future must not block. */
  CompletableFuture<Void> closeInBackground(Duration patience);

  /** Drops what is not posted, and then breaks the queue pair. The peer sees a reset. */
  void abort();

  /**
   * Does {@link #abort}, and returns what an exiting JVM must wait for, or the peer would see a
   * clean end.
   */
  CompletableFuture<Void> reset();
}
