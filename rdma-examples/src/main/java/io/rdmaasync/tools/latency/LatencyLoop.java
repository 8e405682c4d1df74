package io.rdmaasync.tools.latency;

import java.util.concurrent.CompletableFuture;

/** One end of a latency measurement. The client times the rounds, and the server answers them. */
interface LatencyLoop {
  /** The most buffers of the message's size that an end needs. */
  int MOST_BUFFERS = 3;

  /** Client: plays one round, and returns the latency in nanoseconds. */
  long round();

  /** Client: starts a round that goes on in plain stages, and yields the latency. */
  default CompletableFuture<Long> startRound() {
    return CompletableFuture.completedFuture(round());
  }

  /** Client: tells the server that the pass is over. */
  default void endPass() {}

  /** Server: answers rounds until the end of the pass, if the operation needs it to. */
  default void answer() {}

  /** Server: does {@link #answer} in plain stages. */
  default void answerInStages() {
    answer();
  }

  /** Returns whether this end spins, and so needs a thread that the kernel can preempt. */
  default boolean spins() {
    return false;
  }
}
