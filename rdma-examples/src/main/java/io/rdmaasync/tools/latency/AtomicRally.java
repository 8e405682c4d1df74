package io.rdmaasync.tools.latency;

import io.rdmaasync.RemoteMemory;
import io.rdmaasync.tools.measure.Payload;
import java.util.concurrent.CompletableFuture;

/** Fetch-and-adds, each timed from its call to its completion. */
final class AtomicRally implements Rally {
  private final Court court;
  private final RemoteMemory word;
  private long added;

  AtomicRally(Court court) {
    this.court = court;
    court.buffer(0).segment().fill((byte) 0);
    word = court.swapFirstBuffers();
  }

  @Override
  public long round() {
    long start = System.nanoTime();
    return end(start, court.queuePair().fetchAndAdd(word, 1).join());
  }

  @Override
  public CompletableFuture<Long> startRound() {
    long start = System.nanoTime();
    return court.queuePair().fetchAndAdd(word, 1).thenApply(found -> end(start, found));
  }

  private long end(long start, long found) {
    long roundTrip = System.nanoTime() - start;

    if (court.verify() && found != added) {
      throw Payload.failure("a fetch-and-add found " + found + ", not " + added);
    }
    added++;
    return roundTrip;
  }
}
