package io.rdmaasync.tools.rperf;

import io.rdmaasync.LocalMemory;
import io.rdmaasync.QueuePair;
import io.rdmaasync.tools.cli.Tasks;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.List;
import java.util.Queue;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.LongAdder;

/** Background load: queue pairs that send to the agent as fast as they can. */
final class BackgroundStreams {
  /** The sends that each stream keeps in flight. */
  static final int DEPTH = 8;

  private final List<CompletableFuture<Boolean>> running = new ArrayList<>();
  private final LongAdder bytes = new LongAdder();
  private volatile boolean over;

  void start(QueuePair queuePair, LocalMemory message) {
    running.add(Tasks.start("background", () -> send(queuePair, message)));
  }

  long bytesSoFar() {
    return bytes.sum();
  }

  /**
   * Stops the streams. It throws if one has failed, because the load was then less than was asked
   * for.
   */
  void finish() {
    over = true;
    running.forEach(CompletableFuture::join);
  }

  private boolean send(QueuePair queuePair, LocalMemory message) {
    Queue<CompletableFuture<Void>> sends = new ArrayDeque<>();
    while (!over) {
      sends.add(queuePair.send(message));
      if (sends.size() == DEPTH) {
        sends.remove().join();
        bytes.add(message.length());
      }
    }
    sends.forEach(CompletableFuture::join);
    return true;
  }
}
