package io.rdmaasync.tools.latency;

import io.rdmaasync.MemorySlice;
import io.rdmaasync.RemoteMemory;
import java.util.concurrent.CompletableFuture;

/** Reads, each timed from its call to its completion. */
final class ReadRally implements Rally {
  private final Court court;
  private final MemorySlice target;
  private final RemoteMemory source;
  private byte filler;

  ReadRally(Court court) {
    this.court = court;
    target = court.buffer(1);
    Court.PAYLOAD.fill(court.buffer(0).segment(), 0);
    source = court.swapFirstBuffers();
  }

  @Override
  public long round() {
    long start = begin();
    court.queuePair().read(target, source).join();
    return end(start);
  }

  @Override
  public CompletableFuture<Long> startRound() {
    long start = begin();
    return court.queuePair().read(target, source).thenApply(_ -> end(start));
  }

  private long begin() {
    if (court.verify()) {
      target.segment().fill(filler++);
    }
    return System.nanoTime();
  }

  private long end(long start) {
    long roundTrip = System.nanoTime() - start;
    if (court.verify()) {
      Court.PAYLOAD.check(target.segment(), 0);
    }
    return roundTrip;
  }
}
