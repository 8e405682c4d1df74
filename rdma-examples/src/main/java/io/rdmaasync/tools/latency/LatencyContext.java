package io.rdmaasync.tools.latency;

import io.rdmaasync.Access;
import io.rdmaasync.Device;
import io.rdmaasync.MemoryRegion;
import io.rdmaasync.MemorySlice;
import io.rdmaasync.QueuePair;
import io.rdmaasync.RemoteMemory;
import io.rdmaasync.tools.measure.OperationKind;
import io.rdmaasync.tools.measure.Payload;
import io.rdmaasync.tools.measure.ReadTargets;

/**
 * What a {@link LatencyLoop} works with.
 *
 * @param memory room for {@link LatencyLoop#MAX_BUFFERS} messages
 * @param remote the peer's first buffer
 */
record LatencyContext(
    boolean server,
    QueuePair queuePair,
    MemorySlice memory,
    RemoteMemory remote,
    long size,
    boolean verify) {
  static final Payload PAYLOAD = new Payload(1);

  private static final int CACHE_LINE = 64;

  static long memoryBytes(long size) {
    return LatencyLoop.MAX_BUFFERS * Math.ceilDiv(size, CACHE_LINE) * CACHE_LINE;
  }

  /** Allocates one end's buffers, with only the remote access that the operation needs. */
  static MemoryRegion allocate(Device device, OperationKind operation, long size) {
    MemoryRegion memory = ReadTargets.allocate(device, memoryBytes(size), operation.remoteAccess());
    memory.segment().fill((byte) 0x5a);
    return memory;
  }

  /** A client opens its buffers to the server, which replies from one buffer of its own. */
  static MemoryRegion allocateForCalls(Device device, boolean server, long size) {
    if (server) {
      return device.allocate(size);
    }
    MemoryRegion memory =
        device.allocate(memoryBytes(size), Access.REMOTE_READ, Access.REMOTE_WRITE);
    memory.segment().fill((byte) 0x5a);
    return memory;
  }

  MemorySlice buffer(int index) {
    return memory.slice(index * (memory.length() / LatencyLoop.MAX_BUFFERS), size);
  }
}
