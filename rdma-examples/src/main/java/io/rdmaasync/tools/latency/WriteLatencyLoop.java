package io.rdmaasync.tools.latency;

import static java.lang.foreign.ValueLayout.JAVA_BYTE;

import io.rdmaasync.MemorySlice;
import io.rdmaasync.RdmaException;
import io.rdmaasync.RemoteMemory;
import io.rdmaasync.tools.cli.ToolException;
import java.lang.foreign.MemorySegment;
import java.lang.invoke.VarHandle;
import java.time.Duration;
import java.util.concurrent.CompletableFuture;

/** A ping-pong of writes. As in perftest, each end watches the last byte of its buffer. */
final class WriteLatencyLoop implements LatencyLoop {
  private static final byte END_OF_PASS = -1;
  private static final int SPINS_BEFORE_YIELDING = 200;

  /** How long the rest of a write may take to land after its last byte has. */
  private static final Duration SETTLING = Duration.ofSeconds(1);

  private final LatencyContext context;
  private final MemorySegment inbox;
  private final MemorySlice outbox;
  private final RemoteMemory target;
  private final long last;
  private final CompletableFuture<RdmaException> closed;
  private long turn;

  WriteLatencyLoop(LatencyContext context) {
    this.context = context;
    inbox = context.buffer(0).segment();
    outbox = context.buffer(1);
    last = context.size() - 1;
    inbox.set(JAVA_BYTE, last, (byte) 0);
    target = context.swapFirstBuffers();
    closed = context.queuePair().closed();
  }

  @Override
  public long round() {
    prepare(turn);

    long start = System.nanoTime();
    var written = context.queuePair().write(outbox, target);
    awaitMark(mark(turn));
    long roundTrip = System.nanoTime() - start;

    written.join();
    check(turn++);
    return roundTrip / 2;
  }

  @Override
  public void endPass() {
    outbox.segment().set(JAVA_BYTE, last, END_OF_PASS);
    context.queuePair().write(outbox.slice(last, 1), target.slice(last, 1)).join();
  }

  /** Writes back from two buffers in turn, so that no answer waits for the one before it. */
  @Override
  public void answer() {
    MemorySlice[] answers = {outbox, context.buffer(2)};
    CompletableFuture<Void> earlier = CompletableFuture.completedFuture(null);
    while (awaitMark(mark(turn))) {
      MemorySlice answer = answers[(int) (turn % 2)];
      if (context.verify()) {
        check(turn);
        answer.segment().copyFrom(inbox);
      }
      answer.segment().set(JAVA_BYTE, last, mark(turn++));
      var written = context.queuePair().write(answer, target);
      earlier.join();
      earlier = written;
    }
    earlier.join();
    inbox.set(JAVA_BYTE, last, (byte) 0);
  }

  @Override
  public boolean spins() {
    return true;
  }

  private void prepare(long id) {
    if (context.verify()) {
      LatencyContext.PAYLOAD.fill(outbox.segment(), id);
    }
    outbox.segment().set(JAVA_BYTE, last, mark(id));
  }

  private static byte mark(long turn) {
    return (byte) (1 + turn % 100);
  }

  /** Returns false for the end of the pass. Yields, since the device may need this core. */
  @SuppressWarnings("ThreadPriorityCheck") // there is nothing to park on: the device wakes no one
  private boolean awaitMark(byte expected) {
    for (long spins = 0; ; spins++) {
      byte seen = inbox.get(JAVA_BYTE, last);
      VarHandle.acquireFence();
      if (seen == expected || (seen == END_OF_PASS && context.server())) {
        return seen == expected;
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

  /** A device may place a write's bytes in any order, so a wrong one counts only if it stays. */
  private void check(long id) {
    long start = System.nanoTime();
    while (context.verify()) {
      boolean settled = System.nanoTime() - start > SETTLING.toNanos();
      try {
        VarHandle.acquireFence();
        LatencyContext.PAYLOAD.check(inbox.asSlice(0, last), id);
        return;
      } catch (ToolException wrong) {
        if (settled) {
          throw wrong;
        }
      }
    }
  }
}
