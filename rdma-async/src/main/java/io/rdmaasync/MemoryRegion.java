package io.rdmaasync;

import io.rdmaasync.internal.memory.Region;
import java.util.concurrent.CompletableFuture;

/**
 * Registered memory. An operation holds its memory from the call until the device is done with it,
 * even if its future is cancelled or times out, so a region is never freed under the device.
 */
public sealed interface MemoryRegion extends MemorySlice, AutoCloseable permits Region {
  /**
   * Returns a future that finishes when no local operation holds any of the region. What peers do
   * to it cannot be seen here. It fails if the device could not be stopped from using the region.
   */
  CompletableFuture<Void> idle();

  /**
   * Returns a future that finishes when the region is closed and the device has let go of it. If
   * the device refuses to, it fails, and the memory must stay allocated.
   */
  CompletableFuture<Void> closed();

  /**
   * Refuses new operations, revokes the remote key, and frees the memory once it is idle. It does
   * not wait for operations. On return peers can no longer reach the region. Only on a poller
   * thread does it return before the key is revoked.
   *
   * <p>Operations that are under way finish normally on a region without remote access. On one with
   * it they lose their key too, which breaks their queue pair: await {@link #idle()} first.
   *
   * <p>A region that a call uses keeps its key until the server has answered or the connection has
   * ended, so that closing it cannot break other callers' connection. This does not wait for that.
   */
  @Override
  void close();
}
