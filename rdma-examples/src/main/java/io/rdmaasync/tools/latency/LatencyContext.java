package io.rdmaasync.tools.latency;

import io.rdmaasync.MemorySlice;
import io.rdmaasync.QueuePair;
import io.rdmaasync.RemoteMemory;
import io.rdmaasync.tools.measure.Payload;
import io.rdmaasync.tools.peer.Peer;

/**
 * What a {@link LatencyLoop} works with.
 *
 * @param memory room for {@link LatencyLoop#MOST_BUFFERS} messages
 */
record LatencyContext(
    Peer peer, boolean server, QueuePair queuePair, MemorySlice memory, long size, boolean verify) {
  static final Payload PAYLOAD = new Payload(1);

  private static final int CACHE_LINE = 64;

  static long memoryBytes(long size) {
    return LatencyLoop.MOST_BUFFERS * Math.ceilDiv(size, CACHE_LINE) * CACHE_LINE;
  }

  MemorySlice buffer(int index) {
    return memory.slice(index * (memory.length() / LatencyLoop.MOST_BUFFERS), size);
  }

  /** Gives the peer this end's first buffer, and returns the peer's. */
  RemoteMemory swapFirstBuffers() {
    RemoteMemory remote = peer.exchange(buffer(0).remote());
    if (remote.length() != size) {
      throw new IllegalArgumentException("the peer's memory does not fit the agreed settings");
    }
    return remote;
  }
}
