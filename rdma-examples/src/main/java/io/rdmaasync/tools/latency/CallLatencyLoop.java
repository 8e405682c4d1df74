package io.rdmaasync.tools.latency;

import io.rdmaasync.CallClient;
import io.rdmaasync.CallHandler;
import io.rdmaasync.CallOptions;
import io.rdmaasync.MemorySlice;
import io.rdmaasync.QueuePairOptions;
import io.rdmaasync.tools.measure.Payload;
import io.rdmaasync.tools.peer.CallLink;
import io.rdmaasync.tools.peer.Session;
import java.time.Duration;
import java.time.temporal.ChronoUnit;
import java.util.List;
import java.util.concurrent.CompletableFuture;

/** Calls whose reply is their request, each timed from its start to its reply. */
final class CallLatencyLoop implements LatencyLoop {
  private static final Duration NO_DEADLINE = ChronoUnit.FOREVER.getDuration();
  private static final int MIN_MEMORY_BYTES = 16 << 10;

  private final boolean verify;
  private final CallClient client;
  private final MemorySlice request;
  private final MemorySlice reply;
  private long round;

  CallLatencyLoop(LatencyContext context, CallClient client) {
    this.client = client;
    verify = context.verify();
    request = context.buffer(0);
    reply = context.buffer(1);
  }

  /**
   * Connects the two ends, with a server that has the memory to read one request. It replies from
   * {@code echo}.
   */
  static CallLink connect(
      Session session, QueuePairOptions queuePair, long size, MemorySlice echo) {
    int memoryBytes = Math.max(MIN_MEMORY_BYTES, 2 * Integer.highestOneBit((int) size - 1));
    var limits =
        CallOptions.defaults()
            .withMaxBodyBytes((int) size)
            .withMemoryBytes(memoryBytes)
            .withMemoryBytesPerConnection(memoryBytes);
    CallHandler handler =
        call -> {
          MemorySlice reply = echo.slice(0, call.requestLength());
          call.copyRequest(0, reply.segment());
          call.reply(reply);
        };
    return CallLink.open(session, session.peer(), List.of(queuePair), limits, handler);
  }

  @Override
  public long round() {
    long start = begin();
    return end(start, client.call(request, reply, NO_DEADLINE).join());
  }

  @Override
  public CompletableFuture<Long> startRound() {
    long start = begin();
    return client.call(request, reply, NO_DEADLINE).thenApply(length -> end(start, length));
  }

  private long begin() {
    if (verify) {
      LatencyContext.PAYLOAD.fill(request.segment(), ++round);
    }
    return System.nanoTime();
  }

  private long end(long start, int length) {
    long roundTrip = System.nanoTime() - start;
    if (verify) {
      if (length != reply.length()) {
        throw Payload.failure("a reply has " + length + " bytes, not " + reply.length());
      }
      LatencyContext.PAYLOAD.check(reply.segment(), round);
    }
    return roundTrip;
  }
}
