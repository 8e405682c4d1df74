package io.rdmaasync;

import java.time.Duration;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeoutException;

/**
 * Receives for many queue pairs; see {@link QueuePairOptions#withSharedReceiveQueue}. Its receives
 * outlive any one of them, and follow the rules of {@link QueuePair#recv}.
 */
public interface SharedReceiveQueue extends AutoCloseable {
  /** What a shared receive got, and on which connection. */
  interface Message extends Received {
    /** Returns the queue pair that the message came on. */
    QueuePair queuePair();
  }

  /** A message in a buffer that was given to {@link #provide}. */
  interface Delivery extends Message {
    /** Returns the buffer, which is the caller's again. The message fills its first bytes. */
    MemorySlice buffer();
  }

  /** Receives the next message of any of the queue pairs. */
  CompletableFuture<Message> recv(LocalMemory buffer);

  /**
   * Posts a receive whose message waits here for {@link #take}. A receive cannot be taken back from
   * the device, so this is the way to wait with a time limit, or to stop waiting, and lose nothing.
   *
   * <p>If a queue pair breaks while it uses the buffer, the buffer is posted again. If it cannot be
   * posted, a {@code take} fails with the cause.
   */
  void provide(MemorySlice buffer);

  /**
   * Yields the oldest message in a provided buffer. A wait that is given up loses none, as with
   * {@link MessageChannel#recv()}. Messages that have arrived can still be taken when the queue has
   * closed.
   */
  CompletableFuture<Delivery> take();

  /**
   * Waits for the oldest message in a provided buffer. A time-out or an interrupt loses none: one
   * that comes just as the wait ends is returned, with the interrupt status kept. Zero polls.
   *
   * @throws InterruptedException if the thread is interrupted before or during the wait
   * @throws TimeoutException if no message came in time
   * @throws RdmaException if the queue has closed, or a buffer could not be posted
   * @throws IllegalArgumentException if the time-out is negative
   */
  default Delivery take(Duration timeout) throws InterruptedException, TimeoutException {
    return Waits.take(this::take, timeout);
  }

  /** Closes the queue and the queue pairs that use it, and fails its receives. */
  @Override
  void close();
}
