package io.rdmaasync.tools.latency;

import static java.lang.foreign.ValueLayout.JAVA_BYTE;

import io.rdmaasync.RdmaException;
import java.lang.foreign.MemorySegment;
import java.lang.invoke.VarHandle;
import java.util.concurrent.CompletableFuture;

/**
 * Notices the peer's writes. An RDMA write causes no completion at its target, so the only way to
 * see one arrive is to watch the last byte of the buffer change.
 */
final class LastByteWatcher {
  private static final int SPINS_BEFORE_YIELDING = 200;

  private final MemorySegment cell;
  private final CompletableFuture<RdmaException> closed;

  LastByteWatcher(LatencyContext context) {
    cell = context.buffer(0).segment().asSlice(context.size() - 1, 1);
    closed = context.queuePair().closed();
    clear();
  }

  void clear() {
    cell.set(JAVA_BYTE, 0, (byte) 0);
  }

  /**
   * Spins until the byte has one of two values, and returns that. After a while it yields, because
   * a device that runs in software may need this core.
   */
  @SuppressWarnings("ThreadPriorityCheck") // there is nothing to park on: the device wakes no one
  byte await(byte expected, byte other) {
    for (long spins = 0; ; spins++) {
      byte seen = cell.get(JAVA_BYTE, 0);
      VarHandle.acquireFence();
      if (seen == expected || seen == other) {
        return seen;
      }
      if (spins < SPINS_BEFORE_YIELDING) {
        Thread.onSpinWait();
      } else if (closed.isDone()) {
        throw closed.join();
      } else {
        Thread.yield();
      }
    }
  }
}
