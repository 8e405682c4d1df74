package io.rdmaasync;

import java.util.List;
import java.util.Optional;
import java.util.OptionalInt;
import java.util.Set;

/** A snapshot of one port and its device. */
public interface DeviceInfo {
  /** The network under a port. */
  enum LinkLayer {
    /** InfiniBand, addressed by LID. */
    INFINIBAND,
    /** Ethernet (RoCE or iWARP), addressed by GID. */
    ETHERNET,
    /** The software device: its GID is an IP address and its LID a TCP or UDP port. */
    SOFTWARE
  }

  /** The state of a port. */
  enum PortState {
    /** No link. */
    DOWN,
    /** The link is up; an InfiniBand port waits for a subnet manager. */
    INITIALIZING,
    /** Configured, and about to be active. */
    ARMED,
    /** Ready for traffic. */
    ACTIVE
  }

  /** Something that not every device can do. */
  enum Feature {
    /** Sends and writes with immediate data. */
    IMMEDIATE_DATA,
    /** Fetch-and-add and compare-and-swap. */
    ATOMICS,
    /** Unreliable Datagram queue pairs. */
    DATAGRAMS,
    /** Shared receive queues. */
    SHARED_RECEIVE_QUEUES,
    /** Connecting from exchanged {@link Endpoint}s. Without it (iWARP) only rdma_cm connects. */
    ENDPOINT_CONNECT,
    /**
     * A send waits for its receive. Every device has it. On iWARP the library provides it, so there
     * it does not hold with {@link ConnectionOptions.Protocol#RDMA_CM}.
     */
    SEND_WAITS_FOR_RECEIVE,
    /** A finished send or write has reached the peer. Without it (iWARP) it has only left. */
    COMPLETION_MEANS_DELIVERY
  }

  /** The protocol that a GID stands for. */
  enum GidType {
    /** InfiniBand, or a device that does not tell types apart. */
    INFINIBAND,
    /** RoCE v1, which is not routable. */
    ROCE_V1,
    /** RoCE v2, over UDP. */
    ROCE_V2
  }

  /** One filled entry of a port's GID table. */
  interface GidEntry {
    /** Returns the index in the table, which may have gaps. */
    int index();

    /** Returns the address. */
    Gid gid();

    /** Returns the protocol. */
    GidType type();

    /**
     * Returns the name of the network interface behind the entry, if it has one in this network
     * namespace.
     */
    Optional<String> networkInterface();
  }

  /** The most that a device can do. */
  interface Limits {
    /** Returns the most queue pairs. */
    int queuePairs();

    /** Returns the greatest depth of a send or receive queue. */
    int queueDepth();

    /** Returns the greatest depth of a shared receive queue. */
    int sharedQueueDepth();

    /** Returns the greatest capacity of a completion queue. */
    int completionQueueCapacity();

    /** Returns the most slices in one scatter/gather list. */
    int slices();

    /** Returns the most reads and atomics that a queue pair can have on the wire. */
    int readDepth();

    /** Returns the largest message. */
    long messageBytes();

    /** Returns the largest region. */
    long regionBytes();
  }

  /** Returns the device's name, such as {@code mlx5_0}, or {@link Device#SOFTWARE}. */
  String name();

  /** Returns whether this is the library's software device. Soft-RoCE is a verbs device. */
  default boolean isSoftware() {
    return linkLayer() == LinkLayer.SOFTWARE;
  }

  /** Returns the port's number, from 1. */
  int port();

  /** Returns the port's state. */
  PortState state();

  /** Returns the network under the port. */
  LinkLayer linkLayer();

  /** Returns whether the device speaks iWARP. */
  boolean isIwarp();

  /** Returns the MTU in use, in bytes. */
  int activeMtu();

  /** Returns the largest MTU that the port can use, in bytes. */
  int maxMtu();

  /** Returns the link's data rate, or 0 if it has none. */
  long bitsPerSecond();

  /** Returns the port's LID, which is 0 except on InfiniBand. */
  int lid();

  /** Returns the filled entries of the GID table. */
  List<GidEntry> gids();

  /** Returns the entry that is used when no socket's address suggests another. */
  Optional<GidEntry> preferredGid();

  /** Returns the NUMA node that the device is attached to, if that is known. */
  OptionalInt numaNode();

  /** Returns what the device can do beyond send, receive, write and read. */
  Set<Feature> features();

  /** Returns whether {@link #features()} holds the feature. */
  default boolean supports(Feature feature) {
    return features().contains(feature);
  }

  /** Returns the device's limits. */
  Limits limits();
}
