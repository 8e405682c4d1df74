package io.rdmaasync;

/**
 * Where a device reports finished operations. Make one only to choose which {@link CqPoller} serves
 * a queue pair; otherwise the device supplies them.
 */
public interface CompletionQueue extends AutoCloseable {
  /** Returns the number of completions that the queue can hold. */
  int capacity();

  /** Closes the queue and the queue pairs that use it. */
  @Override
  void close();
}
