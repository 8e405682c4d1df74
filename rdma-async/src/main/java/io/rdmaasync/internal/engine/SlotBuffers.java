package io.rdmaasync.internal.engine;

import io.rdmaasync.MemoryOptions;
import io.rdmaasync.internal.base.Domain;
import io.rdmaasync.internal.memory.DeviceRegion;
import io.rdmaasync.internal.provider.ProviderRegion;
import io.rdmaasync.internal.provider.WorkChain;
import io.rdmaasync.internal.queue.RingQueue;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;

/** A queue's own registered bytes for each slot: atomics' old values, or datagrams. */
final class SlotBuffers {
  /**
   * The arena is shared, since an automatic one would count against the JVM's limit on direct
   * memory.
   */
  @SuppressWarnings("MustBeClosedChecker") // free() closes it
  private final Arena arena = Arena.ofShared();

  private final MemorySegment segment;
  private final ProviderRegion region;
  private final int localKey;
  private final int stride;
  private final RingQueue queue;
  private boolean deregistered;

  SlotBuffers(Domain domain, RingQueue queue, int stride) {
    this.segment = arena.allocate((long) queue.slotCount() * stride, Long.BYTES);
    try {
      this.region = new DeviceRegion(domain, segment, MemoryOptions.defaults());
    } catch (RuntimeException | Error e) {
      arena.close();
      throw e;
    }
    this.localKey = region.localKey();
    this.stride = stride;
    this.queue = queue;
  }

  /** Adds the bytes of the request with this id to it. */
  void addTo(WorkChain chain, long id) {
    addTo(chain, id, 0, stride);
  }

  /** Adds a part of them. */
  void addTo(WorkChain chain, long id, int start, int length) {
    chain.slice(segment.address() + offset(id) + start, length, localKey);
  }

  MemorySegment bytesOf(long id) {
    return segment.asSlice(offset(id), stride);
  }

  void close() {
    if (!deregistered) {
      region.close();
      deregistered = true;
    }
  }

  /** Frees the bytes after the last completion was read, unless the device may still reach them. */
  void free() {
    if (deregistered) {
      deregistered = false;
      arena.close();
    }
  }

  private long offset(long id) {
    return (long) queue.slotOf(id) * stride;
  }
}
