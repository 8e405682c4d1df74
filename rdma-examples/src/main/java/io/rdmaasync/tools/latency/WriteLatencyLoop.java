package io.rdmaasync.tools.latency;

import static java.lang.foreign.ValueLayout.JAVA_BYTE;

import io.rdmaasync.MemorySlice;
import io.rdmaasync.RemoteMemory;
import io.rdmaasync.tools.cli.ToolException;
import java.lang.foreign.MemorySegment;
import java.lang.invoke.VarHandle;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CompletableFuture;

/** A ping-pong of writes. As in perftest, each end watches the last byte of its buffer. */
final class WriteLatencyLoop implements LatencyLoop {
  private static final byte END_OF_PASS = -1;

  /** The rest of a write may take this long to arrive after its last byte has. */
  private static final Duration PLACEMENT_TIMEOUT = Duration.ofSeconds(1);

  private final LatencyContext context;
  private final MemorySegment receiveBuffer;
  private final MemorySlice sendBuffer;
  private final RemoteMemory target;
  private final long last;
  private final LastByteWatcher watched;
  private final List<MemorySlice> answers;
  private CompletableFuture<Void> lastAnswer = CompletableFuture.completedFuture(null);
  private long turn;

  WriteLatencyLoop(LatencyContext context) {
    this.context = context;
    receiveBuffer = context.buffer(0).segment();
    sendBuffer = context.buffer(1);
    last = context.size() - 1;
    watched = new LastByteWatcher(context);
    answers = List.of(sendBuffer, context.buffer(2));
    target = context.remote();
  }

  @Override
  public long round() {
    prepare(turn);

    long start = System.nanoTime();
    var written = context.queuePair().write(sendBuffer, target);
    watched.await(mark(turn), mark(turn));
    long roundTrip = System.nanoTime() - start;

    written.join();
    check(turn++);
    return roundTrip / 2;
  }

  @Override
  public void endPass() {
    sendBuffer.segment().set(JAVA_BYTE, last, END_OF_PASS);
    context.queuePair().write(sendBuffer.slice(last, 1), target.slice(last, 1)).join();
  }

  /** Writes back from two buffers in turn, so that no answer waits for the one before it. */
  @Override
  public boolean answer() {
    if (watched.await(mark(turn), END_OF_PASS) == END_OF_PASS) {
      return false;
    }
    MemorySlice answer = answers.get((int) (turn % 2));
    if (context.verify()) {
      check(turn);
      answer.segment().copyFrom(receiveBuffer);
    }
    answer.segment().set(JAVA_BYTE, last, mark(turn++));
    var written = context.queuePair().write(answer, target);
    lastAnswer.join();
    lastAnswer = written;
    return true;
  }

  @Override
  public void endAnswers() {
    lastAnswer.join();
    watched.clear();
  }

  @Override
  public Thread.Builder threads() {
    return Thread.ofPlatform().daemon();
  }

  private void prepare(long id) {
    if (context.verify()) {
      LatencyContext.PAYLOAD.fill(sendBuffer.segment(), id);
    }
    sendBuffer.segment().set(JAVA_BYTE, last, mark(id));
  }

  private static byte mark(long turn) {
    return (byte) (1 + turn % 100);
  }

  /**
   * Checks a write. A device may store its bytes in any order, so a wrong one fails only if it
   * stays.
   */
  private void check(long id) {
    long start = System.nanoTime();
    while (context.verify()) {
      boolean settled = System.nanoTime() - start > PLACEMENT_TIMEOUT.toNanos();
      try {
        VarHandle.acquireFence();
        LatencyContext.PAYLOAD.check(receiveBuffer.asSlice(0, last), id);
        return;
      } catch (ToolException wrong) {
        if (settled) {
          throw wrong;
        }
      }
    }
  }
}
