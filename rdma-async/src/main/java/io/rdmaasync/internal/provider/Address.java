package io.rdmaasync.internal.provider;

import io.rdmaasync.Endpoint;
import io.rdmaasync.Gid;

/**
 * The address of a queue pair: its port's LID and GID, and its number.
 *
 * @param ticket up to {@link #MAX_TICKET_BYTES} bytes that one provider sends to the other. The
 *     handshake carries them without reading them. It is empty if there are none. A peer's ticket
 *     is untrusted.
 */
@SuppressWarnings("ArrayRecordComponent") // never compared, and never changed
public record Address(int lid, Gid gid, int queuePairNumber, byte[] ticket) {
  public static final int MAX_TICKET_BYTES = 64;

  /** Returns the address in an endpoint, without a ticket. */
  public static Address of(Endpoint endpoint) {
    return new Address(endpoint.lid(), endpoint.gid(), endpoint.queuePairNumber(), new byte[0]);
  }
}
