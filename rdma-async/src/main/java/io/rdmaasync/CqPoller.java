package io.rdmaasync;

/**
 * A platform thread that polls completion queues and finishes their futures.
 *
 * <p>Plain stages ({@code thenApply}, {@code whenComplete}) may run on it and must not block.
 * There, {@code join()} or {@code get()} on an unfinished future of this library fails at once. A
 * stage that holds the thread for a second is logged with its stack, and a new thread takes over
 * the polling. The {@code *Async} stages run on virtual threads.
 *
 * <p>Threads that wait for a result may poll in its place; see {@link
 * PollerOptions#withWaiterPolling}.
 */
public interface CqPoller extends AutoCloseable {
  /**
   * Creates a completion queue that this poller serves. Each queue pair on it takes room for its
   * full send or receive depth, so the queue cannot overrun.
   *
   * @throws RdmaException if the poller is closed or the device refuses
   */
  CompletionQueue createCompletionQueue(int capacity);

  /** Returns the sums over all queues that this poller serves or has served. */
  Counters counters();

  /** Closes the poller's completion queues and their queue pairs, and ends the thread. */
  @Override
  void close();
}
