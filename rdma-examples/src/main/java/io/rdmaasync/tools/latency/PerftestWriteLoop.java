package io.rdmaasync.tools.latency;

import static java.lang.foreign.ValueLayout.JAVA_BYTE;

import io.rdmaasync.MemorySlice;
import java.util.concurrent.CompletableFuture;

/**
 * The ping-pong of {@code ib_write_lat}. The last byte of each end's n-th write is n modulo 256.
 * The server writes first, and the client answers write n with its own write n. Both ends time the
 * wait from their write to the peer's next, so the client has one sample fewer.
 */
final class PerftestWriteLoop implements LatencyLoop {
  private final LatencyContext context;
  private final MemorySlice sendBuffer;
  private final LastByteWatcher watched;
  private byte written;

  PerftestWriteLoop(LatencyContext context) {
    this.context = context;
    sendBuffer = context.buffer(1);
    watched = new LastByteWatcher(context);
  }

  @Override
  public long round() {
    awaitTurn();
    long start = System.nanoTime();
    var write = writeNext();
    awaitTurn();
    long roundTrip = System.nanoTime() - start;
    write.join();
    return roundTrip / 2;
  }

  /** Makes the client's last write, which is not timed because the server does not answer it. */
  @Override
  public void endPass() {
    awaitTurn();
    writeNext().join();
  }

  private void awaitTurn() {
    byte due = context.server() ? written : (byte) (written + 1);
    watched.await(due, due);
  }

  private CompletableFuture<Void> writeNext() {
    sendBuffer.segment().set(JAVA_BYTE, context.size() - 1, ++written);
    return context.queuePair().write(sendBuffer, context.remote());
  }

  @Override
  public Thread.Builder threads() {
    return Thread.ofPlatform().daemon();
  }
}
