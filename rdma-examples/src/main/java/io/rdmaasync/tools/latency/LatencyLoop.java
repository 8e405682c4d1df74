package io.rdmaasync.tools.latency;

import io.rdmaasync.tools.measure.OperationKind;
import java.util.concurrent.CompletableFuture;

/** One end of a latency measurement. The client times the rounds, and the server answers them. */
interface LatencyLoop {
  /** The most buffers of the message's size that an end needs. */
  int MAX_BUFFERS = 3;

  static LatencyLoop of(OperationKind operation, LatencyContext context) {
    return switch (operation) {
      case SEND -> new SendLatencyLoop(context);
      case WRITE -> new WriteLatencyLoop(context);
      case READ -> new ReadLatencyLoop(context);
      case ATOMIC -> new AtomicLatencyLoop(context);
      case CALL -> throw new IllegalArgumentException("calls need more than a queue pair");
    };
  }

  /** Returns the loop of a server whose answers come from elsewhere, as a call's handler's do. */
  static LatencyLoop idle() {
    return () -> {
      throw new IllegalStateException("a server times no rounds");
    };
  }

  /** Client: runs one round, and returns the latency in nanoseconds. */
  long round();

  /** Client: starts a round that continues in callbacks, and yields the latency. */
  default CompletableFuture<Long> startRound() {
    return CompletableFuture.completedFuture(round());
  }

  /** Client: tells the server that the pass is over. */
  default void endPass() {}

  /**
   * Server: answers one round. Returns false at the end of the pass, or if none needs an answer.
   */
  default boolean answer() {
    return false;
  }

  /** Server: starts an {@link #answer} that continues in callbacks. */
  default CompletableFuture<Boolean> startAnswer() {
    return CompletableFuture.completedFuture(answer());
  }

  /** Server: waits until the last answer has left. */
  default void endAnswers() {}

  /**
   * Returns the kind of thread to run on. A loop that spins needs a platform thread, because a
   * virtual one would keep others off its carrier.
   */
  default Thread.Builder threads() {
    return Thread.ofVirtual();
  }
}
