package io.rdmaasync.internal.provider;

import io.rdmaasync.ConnectionInfo;
import io.rdmaasync.DeviceInfo.GidEntry;
import java.util.Optional;

/**
 * A queue pair. The two chains may be in use during any call but {@link #close}; the other methods
 * are called one at a time.
 */
public interface ProviderQueuePair {
  int number();

  /** Returns the most bytes that a request can carry inline. */
  int inlineBytes();

  /** Returns the most requests that the send side holds, which may be fewer than were asked for. */
  default int sendDepthLimit() {
    return Integer.MAX_VALUE;
  }

  SendChain sends();

  /** Never called on a queue pair with a shared receive queue. */
  ReceiveChain receives();

  /**
   * Chooses the local address. Called once, before {@link #connect} or {@link
   * #createAddressHandle}.
   */
  Address bind(Rendezvous rendezvous);

  /** Returns the entry that {@link #bind} chose, if it chose from a GID table. */
  default Optional<GidEntry> boundGid() {
    return Optional.empty();
  }

  /**
   * Connects a reliable queue pair, which moves it to the state RTS (ready to send). It does not
   * wait for the peer, which may connect later. In the library's own handshake, the acceptor
   * connects before it answers, and the connector after.
   */
  void connect(Route route);

  /**
   * Returns how a connected queue pair's bytes travel. That may change once, when it meets its peer
   * and before any request completes. Any thread may ask at any time, even after {@link #close}.
   */
  ConnectionInfo.Path path();

  /** Says what can keep requests from a peer that is alive, as the end of a sentence. */
  String pathFaults();

  /** Returns what else {@link #connect} chose that a peer must match, to append to a message. */
  default String describePath() {
    return "";
  }

  /**
   * Finds the route from a datagram queue pair to a peer's port. The handle may outlive the queue
   * pair.
   */
  ProviderAddressHandle createAddressHandle(Address peer);

  /**
   * Moves to the error state, which it may be in already. On return, every request that succeeded
   * has its completion queued. The others need not get one, except for receives that were taken
   * from a shared queue, for which it may wait briefly. If it throws, the queue pair may still be
   * using memory.
   */
  void abort();

  /**
   * Returns whether a completion that is polled after {@link #close} would harm the driver, so that
   * every request's flush must be polled first.
   */
  default boolean mustFlushBeforeClose() {
    return false;
  }

  /** Destroys the queue pair. On return the device touches no memory for it, and queues nothing. */
  void close();
}
