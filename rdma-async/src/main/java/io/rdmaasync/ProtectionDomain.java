package io.rdmaasync;

import java.lang.foreign.MemorySegment;
import java.nio.ByteBuffer;
import java.util.concurrent.CompletableFuture;

/**
 * The scope of memory keys: a region can be used only with queue pairs of its own domain, locally
 * or by a peer. Methods that return no future throw an {@link RdmaException} if the domain is
 * closed or the device refuses.
 */
public interface ProtectionDomain extends AutoCloseable {
  /** Returns the device that the domain belongs to. */
  Device device();

  /** Allocates and registers zeroed memory, which peers can reach only with the given access. */
  default MemoryRegion allocate(long bytes, Access... access) {
    return allocate(bytes, MemoryOptions.defaults().withAccess(access));
  }

  /**
   * Allocates and registers zeroed memory.
   *
   * @throws IllegalArgumentException unless {@code bytes} is positive; see {@link
   *     LocalMemory#empty()}
   * @throws IllegalStateException on a poller thread, for more than 1 MiB
   */
  MemoryRegion allocate(long bytes, MemoryOptions options);

  /** Behaves like {@link #allocate(long, Access...)} in the background: gigabytes take seconds. */
  default CompletableFuture<MemoryRegion> allocateAsync(long bytes, Access... access) {
    return allocateAsync(bytes, MemoryOptions.defaults().withAccess(access));
  }

  /** Behaves like {@link #allocate(long, MemoryOptions)} in the background. */
  CompletableFuture<MemoryRegion> allocateAsync(long bytes, MemoryOptions options);

  /**
   * Registers the caller's native or mapped memory. A read-only segment can be sent and read, but
   * not filled.
   *
   * <p>Closing the arena revokes the region's keys before the memory is freed. Operations on it
   * that are under way, a peer's too, then fail and break their queue pair; to avoid that, first
   * await {@link MemoryRegion#closed()}. Small sends from an arena that can be closed do not go
   * inline.
   *
   * @throws IllegalArgumentException if the segment is on the heap, confined to a thread or empty,
   *     or is a lease's and would get remote access
   * @throws IllegalStateException on a poller thread, for more than 1 MiB
   */
  MemoryRegion register(MemorySegment segment, Access... access);

  /**
   * Registers a direct buffer from its position to its limit, and keeps it reachable. If its owner
   * frees it by other means than an arena, as Netty does, close the region first: nothing tells the
   * library.
   */
  default MemoryRegion register(ByteBuffer buffer, Access... access) {
    return register(MemorySegment.ofBuffer(buffer), access);
  }

  /** Behaves like {@link #register(MemorySegment, Access...)} in the background. */
  CompletableFuture<MemoryRegion> registerAsync(MemorySegment segment, Access... access);

  /** Behaves like {@link #register(ByteBuffer, Access...)} in the background. */
  default CompletableFuture<MemoryRegion> registerAsync(ByteBuffer buffer, Access... access) {
    return registerAsync(MemorySegment.ofBuffer(buffer), access);
  }

  /** Creates a pool with default options. */
  default BufferPool createPool() {
    return createPool(PoolOptions.defaults());
  }

  /** Allocates and registers a pool's whole budget. */
  BufferPool createPool(PoolOptions options);

  /** Creates a reliable queue pair with default options, to be connected by hand. */
  default QueuePair createQueuePair() {
    return createQueuePair(QueuePairOptions.defaults());
  }

  /** Creates a reliable queue pair, to be connected by hand with {@link QueuePair#connect}. */
  QueuePair createQueuePair(QueuePairOptions options);

  /** Creates an Unreliable Datagram queue pair with default options. */
  default DatagramQueuePair createDatagramQueuePair(int qkey) {
    return createDatagramQueuePair(qkey, QueuePairOptions.defaults());
  }

  /**
   * Creates an Unreliable Datagram queue pair that receives the datagrams sent with this qkey.
   * Options about retries, reads and the MTU do not apply to it.
   *
   * @throws IllegalArgumentException if the options name a shared receive queue or message channel
   */
  DatagramQueuePair createDatagramQueuePair(int qkey, QueuePairOptions options);

  /** Creates a receive queue for many queue pairs to share, whose receives take one slice each. */
  default SharedReceiveQueue createSharedReceiveQueue(int depth) {
    return createSharedReceiveQueue(depth, 1);
  }

  /** Creates a shared receive queue whose receives scatter over up to {@code maxSlices} slices. */
  SharedReceiveQueue createSharedReceiveQueue(int depth, int maxSlices);

  /**
   * Closes the domain with its queue pairs, regions and pools, and delivers first as {@link
   * Device#close} does.
   */
  @Override
  void close();
}
