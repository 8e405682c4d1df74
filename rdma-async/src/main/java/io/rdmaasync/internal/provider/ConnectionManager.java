package io.rdmaasync.internal.provider;

import io.rdmaasync.QueuePairOptions;
import java.net.InetSocketAddress;
import java.time.Duration;
import java.util.concurrent.CompletionStage;
import java.util.function.Consumer;

/**
 * Connects queue pairs through the kernel's rdma_cm. Any thread may call it. Closing its provider
 * closes all that it made, and later calls fail. Callbacks and stages must not block.
 */
public interface ConnectionManager {
  /**
   * The most private data on any network. Its length is one byte, and iWARP uses 4 of the 255
   * itself.
   */
  int MAX_DATA_BYTES = 251;

  /** A bound address. */
  interface Listener {
    InetSocketAddress localAddress();

    /** Stops listening, without blocking. The stage finishes when the port is free. */
    CompletionStage<?> close();
  }

  /** Returns the most private data that a connector can send. */
  int requestBytes();

  /** Returns the most private data that an acceptor can send. */
  int replyBytes();

  /** Listens, and hands over a link for each peer that asks. */
  Listener listen(
      InetSocketAddress address,
      QueuePairOptions options,
      int backlog,
      Consumer<ManagedLink> requests);

  /** Begins to find the route to a resolved address. */
  ManagedLink dial(InetSocketAddress peer, QueuePairOptions options, Duration timeout);
}
