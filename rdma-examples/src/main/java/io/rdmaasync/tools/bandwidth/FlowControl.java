package io.rdmaasync.tools.bandwidth;

import io.rdmaasync.LocalMemory;
import io.rdmaasync.QueuePair;
import io.rdmaasync.Received;
import java.util.concurrent.CompletableFuture;

/**
 * Sends and receives on a queue pair in such a way that no message is lost for lack of a receive.
 */
interface FlowControl {
  CompletableFuture<Void> send(LocalMemory message);

  CompletableFuture<Received> recv(LocalMemory buffer);

  /**
   * Leaves it to the device. On InfiniBand and RoCE, it retries a send until a receive is posted.
   */
  record ByDevice(QueuePair queuePair) implements FlowControl {
    @Override
    public CompletableFuture<Void> send(LocalMemory message) {
      return queuePair.send(message);
    }

    @Override
    public CompletableFuture<Received> recv(LocalMemory buffer) {
      return queuePair.recv(buffer);
    }
  }
}
