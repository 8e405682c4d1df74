package io.rdmaasync.tools.peer;

import io.rdmaasync.ConnectionOptions.Protocol;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.time.Duration;
import java.util.Locale;

/**
 * Which end this process runs, and how it connects to the other.
 *
 * @param role whether this is the server, the client or both
 * @param address where a server listens, or the unresolved address that a client connects to
 * @param retryTime how long a client keeps trying while there is no server
 * @param clients how many clients a server runs with at once
 * @param forever whether a server waits for more clients after each run
 * @param protocol how the ends connect
 * @param protocolAdvice what to tell the user if the peer speaks another protocol; may be empty
 */
public record ConnectionPlan(
    Role role,
    InetSocketAddress address,
    Duration retryTime,
    int clients,
    boolean forever,
    Protocol protocol,
    String protocolAdvice) {
  /** Creates the plan for one run with one client, which connects as the device does by default. */
  public ConnectionPlan(Role role, InetSocketAddress address, Duration retryTime) {
    this(role, address, retryTime, 1, false, Protocol.AUTO, "");
  }

  /** The three ways to start. */
  public enum Role {
    /** Listens. */
    SERVER,
    /** Connects. */
    CLIENT,
    /** Runs both ends in one process. */
    BOTH;

    @Override
    public String toString() {
      return name().toLowerCase(Locale.ROOT);
    }
  }

  /** Returns the plan for a client of a server that listens in this process. */
  public ConnectionPlan clientOf(InetSocketAddress listening) {
    var address =
        listening.getAddress().isAnyLocalAddress()
            ? new InetSocketAddress(InetAddress.getLoopbackAddress(), listening.getPort())
            : listening;
    return new ConnectionPlan(Role.CLIENT, address, Duration.ZERO).withProtocol(protocol, "");
  }

  /** Returns this plan with another number of clients. */
  public ConnectionPlan withClients(int count) {
    return new ConnectionPlan(role, address, retryTime, count, forever, protocol, protocolAdvice);
  }

  /** Returns this plan for a server that goes on, or does not, after each run. */
  public ConnectionPlan withForever(boolean again) {
    return new ConnectionPlan(role, address, retryTime, clients, again, protocol, protocolAdvice);
  }

  /** Returns this plan with a protocol, and advice for when the peer speaks another. */
  public ConnectionPlan withProtocol(Protocol spoken, String advice) {
    return new ConnectionPlan(role, address, retryTime, clients, forever, spoken, advice);
  }
}
