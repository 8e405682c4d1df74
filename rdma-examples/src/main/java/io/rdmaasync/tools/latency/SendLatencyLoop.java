package io.rdmaasync.tools.latency;

import io.rdmaasync.LocalMemory;
import io.rdmaasync.MemorySlice;
import io.rdmaasync.QueuePair;
import io.rdmaasync.Received;
import io.rdmaasync.tools.cli.ToolException;
import java.util.ArrayDeque;
import java.util.List;
import java.util.Queue;
import java.util.concurrent.CompletableFuture;

/**
 * A ping-pong of sends. Each receive is posted before its message is sent, so no send has to wait.
 *
 * <p>The server uses three buffers in turn. It echoes a ping from the buffer in which it arrived.
 * The next buffer already has a receive posted. The third held the echo before, and is posted again
 * once that send has completed.
 */
final class SendLatencyLoop implements LatencyLoop {
  private final LatencyContext context;
  private final QueuePair queuePair;
  private final List<MemorySlice> buffers;
  private final Queue<CompletableFuture<Received>> posted = new ArrayDeque<>();
  private CompletableFuture<Void> lastEcho = CompletableFuture.completedFuture(null);
  private long turn;

  SendLatencyLoop(LatencyContext context) {
    this.context = context;
    queuePair = context.queuePair();
    buffers = List.of(context.buffer(0), context.buffer(1), context.buffer(2));
    if (context.server()) {
      posted.add(queuePair.recv(buffer(0)));
      posted.add(queuePair.recv(buffer(1)));
    }
  }

  @Override
  public long round() {
    var answer = expectAnswer();
    long start = System.nanoTime();
    var sent = queuePair.send(buffer(0));
    Received received = answer.join();
    long roundTrip = System.nanoTime() - start;
    sent.join();
    check(received);
    return roundTrip / 2;
  }

  @Override
  public CompletableFuture<Long> startRound() {
    var answer = expectAnswer();
    long start = System.nanoTime();
    var timed =
        answer.thenApply(
            received -> {
              long roundTrip = System.nanoTime() - start;
              check(received);
              return roundTrip / 2;
            });
    return queuePair.send(buffer(0)).thenCompose(_ -> timed);
  }

  private CompletableFuture<Received> expectAnswer() {
    if (context.verify()) {
      LatencyContext.PAYLOAD.fill(buffer(0).segment(), ++turn);
    }
    return queuePair.recv(buffer(1));
  }

  private void check(Received answer) {
    if (answer.length() != context.size()) {
      throw ToolException.failed(
          "an answer has " + answer.length() + " bytes, not " + context.size());
    }
    if (context.verify()) {
      LatencyContext.PAYLOAD.check(buffer(1).segment(), turn);
    }
  }

  @Override
  public void endPass() {
    queuePair.send(LocalMemory.empty()).join();
  }

  @Override
  public boolean answer() {
    Received ping = posted.remove().join();
    echo(ping).join();
    return expectPing(ping);
  }

  @Override
  public CompletableFuture<Boolean> startAnswer() {
    return posted.remove().thenCompose(ping -> echo(ping).thenApply(_ -> expectPing(ping)));
  }

  @Override
  public void endAnswers() {
    lastEcho.join();
  }

  /**
   * Sends the ping back, and returns the previous echo, which must complete before its buffer is
   * reused.
   */
  private CompletableFuture<Void> echo(Received ping) {
    var earlierEcho = lastEcho;
    if (ping.length() > 0) {
      lastEcho = queuePair.send(buffer(turn));
    }
    return earlierEcho;
  }

  /**
   * Posts a receive on the freed buffer. Returns false if the last ping was empty, which ends a
   * pass.
   */
  private boolean expectPing(Received last) {
    posted.add(queuePair.recv(buffer(turn++ + 2)));
    return last.length() > 0;
  }

  private MemorySlice buffer(long index) {
    return buffers.get((int) (index % buffers.size()));
  }
}
