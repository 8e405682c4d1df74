package io.rdmaasync.internal.provider;

import java.net.InetAddress;
import org.jspecify.annotations.Nullable;

/**
 * How a queue pair will exchange addresses with its peer. The provider chooses the local address
 * from this.
 *
 * @param localAddress the local end of the socket that carries the exchange, if there is one
 * @param peer the peer's address, if it spoke first
 */
public record Rendezvous(Role role, @Nullable InetAddress localAddress, @Nullable Address peer) {
  /** The part that this end plays. */
  public enum Role {
    /** Speaks first in the library's own handshake, which carries tickets. */
    CONNECTOR,
    /** Answers in the library's own handshake. */
    ACCEPTOR,
    /**
     * Has no ticket: only its LID, GID and queue pair number reach the peer. Either end may go
     * first.
     */
    BY_HAND
  }
}
