package io.rdmaasync.tools.bandwidth;

import io.rdmaasync.Call;
import io.rdmaasync.CallClient;
import io.rdmaasync.CallHandler;
import io.rdmaasync.CallOptions;
import io.rdmaasync.MemorySlice;
import io.rdmaasync.tools.measure.Payload;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.time.temporal.ChronoUnit;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;

/**
 * The two ends of {@code call_bw}. A request names a worker, its call and its pass. The reply goes
 * from the server's buffer for that call into the client's.
 *
 * @param memory this end's buffers
 */
record CallSteps(Workload load, MemorySlice memory) implements CallHandler {
  private static final int REQUEST_BYTES = Integer.BYTES + 2 * Long.BYTES;
  private static final int MAX_CALLS_PER_CONNECTION = 1 << 14;

  /** The queue pairs' stall time-out ends a run that hangs. */
  private static final Duration NO_DEADLINE = ChronoUnit.FOREVER.getDuration();

  /** Returns limits under which the server runs all the calls that are in flight, if it can. */
  CallOptions limits() {
    return CallOptions.defaults()
        .withMaxBodyBytes((int) Math.max(load.size(), REQUEST_BYTES))
        .withMaxCalls(load.workers() * load.depth())
        .withMaxCallsPerConnection(
            Math.min(load.workersOn(0) * load.depth(), MAX_CALLS_PER_CONNECTION));
  }

  WorkerStep caller(CallClient client, int worker, Payload payload) {
    if (!load.verify()) {
      byte[] request = request(worker, 0, payload);
      MemorySlice reply = buffer(worker, 0);
      return _ -> client.call(request, reply, NO_DEADLINE);
    }
    return new WorkerStep() {
      @Override
      public CompletableFuture<Integer> start(long n) {
        return client.call(request(worker, n, payload), buffer(worker, n), NO_DEADLINE);
      }

      @Override
      public boolean finish(long n, @Nullable Object length) {
        if (!Integer.valueOf((int) load.size()).equals(length)) {
          throw Payload.failure("a reply has " + length + " bytes, not " + load.size());
        }
        payload.check(buffer(worker, n).segment(), ReceivedIds.id(worker, n));
        return true;
      }
    };
  }

  private static byte[] request(int worker, long n, Payload payload) {
    return ByteBuffer.allocate(REQUEST_BYTES)
        .putInt(worker)
        .putLong(n)
        .putLong(payload.seed())
        .array();
  }

  @Override
  public void handle(Call call) {
    var request = ByteBuffer.wrap(call.requestBytes());
    int worker = request.getInt();
    long n = request.getLong();
    MemorySlice reply = buffer(worker, n);
    if (load.verify()) {
      new Payload(request.getLong()).fill(reply.segment(), ReceivedIds.id(worker, n));
    }
    call.reply(reply);
  }

  private MemorySlice buffer(int worker, long n) {
    return memory.slice(load.offset(worker, n), load.size());
  }
}
