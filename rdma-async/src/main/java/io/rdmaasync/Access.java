package io.rdmaasync;

/** What a peer that holds a region's {@link RemoteMemory} may do to it. */
public enum Access {
  /** The peer may read the region. */
  REMOTE_READ,
  /** The peer may write the region. On an iWARP card, memory that a read fills needs this too. */
  REMOTE_WRITE,
  /** The peer may run atomic operations on the region. */
  REMOTE_ATOMIC
}
