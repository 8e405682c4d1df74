package io.rdmaasync.tools.latency;

import io.rdmaasync.MemorySlice;
import io.rdmaasync.RemoteMemory;
import java.util.concurrent.CompletableFuture;

/** Reads, each timed from its call to its completion. */
final class ReadLatencyLoop implements LatencyLoop {
  private final LatencyContext context;
  private final MemorySlice target;
  private final RemoteMemory source;
  private byte filler;

  ReadLatencyLoop(LatencyContext context) {
    this.context = context;
    target = context.buffer(1);
    LatencyContext.PAYLOAD.fill(context.buffer(0).segment(), 0);
    source = context.remote();
  }

  @Override
  public long round() {
    long start = begin();
    context.queuePair().read(target, source).join();
    return end(start);
  }

  @Override
  public CompletableFuture<Long> startRound() {
    long start = begin();
    return context.queuePair().read(target, source).thenApply(_ -> end(start));
  }

  private long begin() {
    if (context.verify()) {
      target.segment().fill(filler++);
    }
    return System.nanoTime();
  }

  private long end(long start) {
    long roundTrip = System.nanoTime() - start;
    if (context.verify()) {
      LatencyContext.PAYLOAD.check(target.segment(), 0);
    }
    return roundTrip;
  }
}
