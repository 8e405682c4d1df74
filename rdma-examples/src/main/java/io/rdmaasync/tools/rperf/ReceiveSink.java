package io.rdmaasync.tools.rperf;

import io.rdmaasync.MemoryOptions;
import io.rdmaasync.MemoryRegion;
import io.rdmaasync.QueuePair;
import io.rdmaasync.QueuePairOptions;
import java.util.concurrent.atomic.LongAdder;

/** Keeps receives posted on queue pairs, and throws away what arrives. It needs no thread. */
final class ReceiveSink {
  private final int depth;
  private final MemoryOptions memory;
  private final LongAdder messages = new LongAdder();
  private final LongAdder bytes = new LongAdder();

  ReceiveSink(int depth, MemoryOptions memory) {
    this.depth = depth;
    this.memory = memory;
  }

  /** Returns the options of a queue pair that this sink will serve. */
  QueuePairOptions options(QueuePairOptions path) {
    return path.withSendDepth(4).withReceiveDepth(depth).withMaxSlices(1);
  }

  /** Serves a queue pair until it closes. Nobody reads the messages, so they share one buffer. */
  void serve(QueuePair queuePair, long messageBytes) {
    MemoryRegion buffer = queuePair.domain().allocate(Math.max(1, messageBytes), memory);
    var _ = queuePair.closed().thenRun(buffer::close);
    for (int i = 0; i < depth; i++) {
      post(queuePair, buffer);
    }
  }

  long messages() {
    return messages.sum();
  }

  long bytes() {
    return bytes.sum();
  }

  /**
   * Posts a receive, and another when it completes. A failure is ignored, because it means that the
   * queue pair has failed, and the sender reports that.
   */
  private void post(QueuePair queuePair, MemoryRegion buffer) {
    var _ =
        queuePair
            .recv(buffer)
            .thenAccept(
                received -> {
                  messages.increment();
                  bytes.add(received.length());
                  post(queuePair, buffer);
                });
  }
}
