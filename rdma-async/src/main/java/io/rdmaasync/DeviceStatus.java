package io.rdmaasync;

import java.net.InetSocketAddress;
import java.util.List;
import java.util.Optional;
import java.util.OptionalLong;

/**
 * A snapshot of a device's connections and memory, over all its domains. Its {@code toString()} is
 * a report of several lines, with the longest stall first, for a log or a bug report.
 */
public interface DeviceStatus {
  /** One open connection. */
  interface Connection {
    /** Returns its name: what {@link QueuePair}'s {@code toString()}, errors and logs call it. */
    String name();

    /** Returns what {@link QueuePairOptions#withLabel} set. */
    Optional<String> label();

    /** Returns the peer's socket address, unless the queue pair was connected by hand. */
    Optional<InetSocketAddress> peerAddress();

    /** Returns its counters. */
    Counters counters();
  }

  /** Returns the reliable queue pairs that are connected, oldest first. */
  List<Connection> connections();

  /**
   * Returns the sum of the connections' counters, and the longest of each time. Operations, bytes
   * and errors include the connections that have ended, so they never fall.
   */
  Counters totals();

  /** Returns the bytes that are registered: regions, pools, and the library's own buffers. */
  long registeredBytes();

  /**
   * Returns the process's limit on locked memory ({@code ulimit -l}), in bytes. It is empty if
   * there is none, and on the software device, which locks nothing. The limit counts whole pages,
   * the driver's queues and other devices too, so {@link #registeredBytes} never quite reaches it.
   */
  OptionalLong lockedMemoryLimit();
}
