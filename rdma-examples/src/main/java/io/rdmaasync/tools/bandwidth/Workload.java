package io.rdmaasync.tools.bandwidth;

import io.rdmaasync.tools.measure.OperationKind;
import io.rdmaasync.tools.report.Fields;
import io.rdmaasync.tools.report.Key;

/**
 * One point of a sweep. Worker {@code w} uses queue pair {@code w % qps}.
 *
 * @param maxRate the most messages a second of all the workers together, which may be infinite
 */
record Workload(
    OperationKind operation,
    long size,
    int workers,
    int depth,
    int qps,
    boolean bidirectional,
    boolean verify,
    double maxRate) {
  /**
   * Under this limit, the bytes of both directions of 128 clients still add up in a {@code long}.
   */
  private static final long MAX_BYTES = 1L << 54;

  private static final int CACHE_LINE = 64;

  /** Returns whether this end starts operations. As in rdmapp, it is the server that sends. */
  boolean initiates(boolean server) {
    return bidirectional || server == (operation == OperationKind.SEND);
  }

  /** Returns which way the data goes when this end starts the operations. */
  String direction(boolean server) {
    boolean fetches = operation == OperationKind.READ || operation == OperationKind.CALL;
    return server != fetches ? "server-to-client" : "client-to-server";
  }

  /**
   * Returns how many receives each worker keeps posted. Without {@code --verify} they share one
   * buffer, so spare ones cost no memory.
   */
  int receiveDepth() {
    return verify ? depth : 2 * depth;
  }

  /** Returns the time from one operation of a worker to its next, or 0 if the rate has no limit. */
  double paceNanos() {
    return 1e9 * workers / maxRate;
  }

  /** Returns how many workers use a queue pair. */
  int workersOn(int queuePair) {
    return Math.ceilDiv(workers - queuePair, qps);
  }

  /** Returns the distance from one buffer to the next. */
  long stride() {
    return Math.ceilDiv(size, CACHE_LINE) * CACHE_LINE;
  }

  /**
   * Returns how many buffers a worker has: one, or with {@code --verify} one for each operation in
   * flight.
   */
  int slots() {
    return verify && operation != OperationKind.ATOMIC ? depth : 1;
  }

  /** Returns where the buffer of a worker's operation {@code n} lies, among all the workers'. */
  long offset(int worker, long n) {
    return ((long) worker * slots() + n % slots()) * stride();
  }

  /** Returns the size of all the workers' buffers. */
  long bufferBytes() {
    return (long) workers * slots() * stride();
  }

  /** Returns the memory of the end that starts operations. A checked write is read back. */
  long initiatorBytes() {
    return bufferBytes() * (verify && operation == OperationKind.WRITE ? 2 : 1);
  }

  /** Returns the memory that one end needs for one peer. */
  long memoryBytes(boolean server) {
    return (initiates(server) ? initiatorBytes() : 0) + (initiates(!server) ? bufferBytes() : 0);
  }

  long maxPerWorker() {
    return Math.min(MAX_BYTES / size / workers, ReceivedIds.MAX_PER_WORKER);
  }

  Fields describe() {
    return new Fields()
        .put(Key.DIRECTION, bidirectional ? "bidirectional" : direction(initiates(true)))
        .put(Key.WORKERS, workers)
        .put(Key.DEPTH, depth)
        .put(Key.QPS, qps)
        .put(Key.MESSAGE_BYTES, size)
        .put(Key.VERIFIED, false);
  }
}
