package io.rdmaasync.tools.peer;

import io.rdmaasync.ConnectionOptions.Protocol;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.time.Duration;
import java.util.Locale;

/**
 * Which end this process plays, and where it meets the other.
 *
 * @param role the end
 * @param address where to listen or, unresolved, what to connect to
 * @param patience how long a client tries again while there is no server
 * @param clients how many clients a server runs with at once
 * @param forever whether a server waits for more clients after each run
 * @param protocol how the ends connect
 * @param otherPeers advice for when the peer turns out to speak another protocol, or nothing
 */
public record Plan(
    Role role,
    InetSocketAddress address,
    Duration patience,
    int clients,
    boolean forever,
    Protocol protocol,
    String otherPeers) {
  /** Creates the plan for one run with one client, which connects as the device does by default. */
  public Plan(Role role, InetSocketAddress address, Duration patience) {
    this(role, address, patience, 1, false, Protocol.AUTO, "");
  }

  /** The three ways to start. */
  public enum Role {
    /** Listens. */
    SERVER,
    /** Connects. */
    CLIENT,
    /** Plays both ends in one process. */
    BOTH;

    @Override
    public String toString() {
      return name().toLowerCase(Locale.ROOT);
    }
  }

  /** Returns the plan for a client of a server that listens in this process. */
  public Plan clientOf(InetSocketAddress listening) {
    var address =
        listening.getAddress().isAnyLocalAddress()
            ? new InetSocketAddress(InetAddress.getLoopbackAddress(), listening.getPort())
            : listening;
    return new Plan(Role.CLIENT, address, Duration.ZERO).withProtocol(protocol, "");
  }

  /** Returns this plan with another number of clients. */
  public Plan withClients(int count) {
    return new Plan(role, address, patience, count, forever, protocol, otherPeers);
  }

  /** Returns this plan for a server that goes on, or does not, after each run. */
  public Plan withForever(boolean again) {
    return new Plan(role, address, patience, clients, again, protocol, otherPeers);
  }

  /** Returns this plan with a protocol, and advice for when the peer speaks another. */
  public Plan withProtocol(Protocol spoken, String advice) {
    return new Plan(role, address, patience, clients, forever, spoken, advice);
  }
}
