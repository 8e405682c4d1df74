package io.rdmaasync.tools.latency;

import io.rdmaasync.RemoteMemory;
import io.rdmaasync.tools.measure.Payload;
import java.util.concurrent.CompletableFuture;

/** Fetch-and-adds, each timed from its call to its completion. */
final class AtomicLatencyLoop implements LatencyLoop {
  private final LatencyContext context;
  private final RemoteMemory word;
  private long added;

  AtomicLatencyLoop(LatencyContext context) {
    this.context = context;
    context.buffer(0).segment().fill((byte) 0);
    word = context.remote();
  }

  @Override
  public long round() {
    long start = System.nanoTime();
    return end(start, context.queuePair().fetchAndAdd(word, 1).join());
  }

  @Override
  public CompletableFuture<Long> startRound() {
    long start = System.nanoTime();
    return context.queuePair().fetchAndAdd(word, 1).thenApply(found -> end(start, found));
  }

  private long end(long start, long found) {
    long roundTrip = System.nanoTime() - start;

    if (context.verify() && found != added) {
      throw Payload.failure("a fetch-and-add found " + found + ", not " + added);
    }
    added++;
    return roundTrip;
  }
}
