package io.rdmaasync;

import java.net.InetSocketAddress;
import java.util.Optional;

/** What the two ends of a connection agreed on. Immutable. */
public interface ConnectionInfo {
  /** How the bytes travel. */
  enum Path {
    /** Through a verbs device. */
    VERBS,
    /** Through the software device, over TCP. */
    TCP,
    /** Through the software device, copied within one process. */
    IN_PROCESS,
    /** Through the software device, in memory that two processes of one host share. */
    SHARED_MEMORY
  }

  /**
   * Returns how the bytes travel. Queue pairs that are connected by hand settle on {@link
   * Path#SHARED_MEMORY} only when they meet, so ask for their connection once an operation has
   * completed.
   */
  Path path();

  /** Returns this end. */
  Endpoint local();

  /**
   * Returns the entry of the port's GID table that this end sends from; one address may stand there
   * under several types. It is empty on the software device, and where rdma_cm made the choice.
   */
  Optional<DeviceInfo.GidEntry> localGid();

  /** Returns the other end. */
  Endpoint remote();

  /** Returns the peer's socket address, unless the queue pair was connected by hand. */
  Optional<InetSocketAddress> peerAddress();

  /** Returns a copy of the data that the peer sent while connecting. */
  byte[] peerUserData();

  /** Returns the path's MTU, in bytes. */
  int mtu();

  /** Returns the most reads and atomics that are on the wire at once. */
  int readDepth();

  /** Returns the most bytes that a send or write carries inline. */
  int inlineBytes();

  /** Returns the options that this end was made with. */
  QueuePairOptions options();
}
