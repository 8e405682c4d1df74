package io.rdmaasync;

import io.rdmaasync.internal.memory.Slice;
import java.lang.foreign.MemorySegment;

/** A bounds-checked view of registered memory. It is cheap to make and owns nothing. */
public sealed interface MemorySlice extends LocalMemory
    permits MemoryRegion, BufferPool.Lease, Slice {
  /**
   * Returns the bytes. Leave them alone while an operation fills them, and unchanged while one
   * sends them. Once library-owned memory is freed, access throws {@link IllegalStateException},
   * and so does this method for a closed lease.
   */
  MemorySegment segment();

  /**
   * Returns a view of a part.
   *
   * @throws IndexOutOfBoundsException if the part is not inside this slice
   */
  MemorySlice slice(long offset, long length);

  /**
   * Returns what a peer needs to reach these bytes. The key in it opens the whole region.
   *
   * @throws IllegalStateException if the region was given no remote {@link Access}
   */
  RemoteMemory remote();
}
