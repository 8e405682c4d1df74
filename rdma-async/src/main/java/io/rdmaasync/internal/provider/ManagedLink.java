package io.rdmaasync.internal.provider;

import io.rdmaasync.Endpoint;
import io.rdmaasync.RdmaException;
import java.net.InetSocketAddress;
import java.util.concurrent.CompletionStage;

/**
 * One end of a connection of a {@link ConnectionManager}. A connector awaits {@link #routed}, calls
 * {@link #request}, awaits {@link #answered} and calls {@link #confirm}. An acceptor calls {@link
 * #accept} and awaits {@link #answered}. The calls that take a queue pair may block, and it must
 * stay open during them. The stages fail if the link ends first.
 */
public interface ManagedLink {
  /**
   * The two ends, each with the agreed MTU and read depth. iWARP does not tell the peer's number.
   */
  record Ends(Endpoint local, Endpoint remote) {}

  InetSocketAddress peer();

  /** Returns this end's address. A connector has one once it is {@link #routed}. */
  InetSocketAddress local();

  /** Returns the private data of the peer's request or reply. */
  byte[] peerData();

  CompletionStage<?> routed();

  void request(ProviderQueuePair queuePair, byte[] data);

  /** Finishes with the peer's next step: the acceptor's reply, or the connector's confirmation. */
  CompletionStage<?> answered();

  /** Makes the connector's queue pair ready to send, and tells the acceptor. */
  Ends confirm(ProviderQueuePair queuePair);

  /** Makes the acceptor's queue pair ready to send, and replies. */
  Ends accept(ProviderQueuePair queuePair, byte[] data);

  /** Yields why the link ended. */
  CompletionStage<RdmaException> ended();

  /**
   * Disconnects, or rejects a request with as much of the reason as fits. It does not block, and
   * may be called twice.
   */
  void close(String reason);
}
