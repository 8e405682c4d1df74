package io.rdmaasync.tools.bandwidth;

import io.rdmaasync.LocalMemory;
import io.rdmaasync.QueuePair;
import io.rdmaasync.Received;
import java.util.concurrent.CompletableFuture;

/** A queue pair's sends and receives, with whatever flow control the device needs. */
interface FlowControl {
  CompletableFuture<Void> send(LocalMemory message);

  CompletableFuture<Received> recv(LocalMemory buffer);

  /** For a device on which a send waits for its receive. */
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
