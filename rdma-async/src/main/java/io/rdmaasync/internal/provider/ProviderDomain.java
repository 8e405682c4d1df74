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
   * Creates a queue pair on which receives can be posted. A reliable one is in the state INIT and
   * must still be connected. A datagram one is in RTS (ready to send).
   */
  ProviderQueuePair createQueuePair(QueuePairSpec spec, FaultListener faults);

  ProviderSharedQueue createSharedQueue(int depth, int maxSlices, FaultListener faults);

  void close();
}
