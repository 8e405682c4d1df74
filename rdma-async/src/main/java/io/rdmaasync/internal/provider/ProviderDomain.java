package io.rdmaasync.internal.provider;

import io.rdmaasync.Access;
import java.lang.foreign.MemorySegment;
import java.util.Set;

/** A protection domain. Any thread may call it. */
public interface ProviderDomain {
  /** Registers native memory. The device may fill it unless the segment is read-only. */
  ProviderRegion register(MemorySegment segment, Set<Access> access);

  /** Does {@link #register}, and lets the device place incoming bytes in any order if it can. */
  default ProviderRegion registerRelaxed(MemorySegment segment, Set<Access> access) {
    return register(segment, access);
  }

  /**
   * Returns whether the device would still reach memory that has been freed. A device that accesses
   * memory through its segment does not, since the JDK stops it.
   */
  default boolean reachesMemoryByAddress() {
    return false;
  }

  /**
   * Has the closing of an arena run {@code revoke} before it frees the memory that it has now. Only
   * a device that {@link #reachesMemoryByAddress} has to.
   *
   * @throws IllegalStateException if the arena is closed
   */
  default void beforeFreeing(MemorySegment.Scope arena, Runnable revoke) {}

  /**
   * Creates a queue pair on which receives can be posted. A reliable one is in the state INIT and
   * must still be connected. A datagram one is in RTS (ready to send).
   */
  ProviderQueuePair createQueuePair(QueuePairSpec spec, FaultListener faults);

  ProviderSharedQueue createSharedQueue(int depth, int maxSlices, FaultListener faults);

  void close();
}
