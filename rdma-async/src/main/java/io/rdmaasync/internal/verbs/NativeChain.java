package io.rdmaasync.internal.verbs;

import io.rdmaasync.glue.Libc;
import io.rdmaasync.glue.Memory;
import io.rdmaasync.glue.Struct;
import io.rdmaasync.glue.WorkStructs.RecvWr;
import io.rdmaasync.glue.WorkStructs.Sge;
import io.rdmaasync.internal.provider.WorkChain;

/**
 * A linked list of work requests in native memory, patched in place. Each request is followed by
 * its slices. Send and receive requests begin with the same four members, which this class fills.
 */
abstract class NativeChain implements WorkChain {
  private static final int INITIAL_REQUESTS = 4;

  /**
   * The block starts with a cache line in which the driver writes the address of a request that it
   * refuses.
   */
  private static final int HEADER_BYTES = 64;

  // These index the cursor: where the next request goes, the newest request, and its number of
  // slices.
  private static final int FREE = 8;
  private static final int NEWEST = 9;
  private static final int SLICES = 10;

  /**
   * These values change with every request. They lie in the middle of an array, so that they share
   * no cache line with an object that the poller reads.
   */
  private final long[] cursor = new long[19];

  private final int requestBytes;
  private final int stride;
  private long block;
  private long limit;

  NativeChain(Struct request, int maxSlices) {
    requestBytes = request.size();
    stride = requestBytes + Math.max(1, maxSlices) * Sge.STRUCT.size();
    allocate((long) INITIAL_REQUESTS * stride);
  }

  /** Hands the list to the driver, or throws. */
  abstract void submit(long first, long refusedOut);

  /** Adds a request without slices, and returns its address. */
  final long append(long id) {
    if (cursor[FREE] == limit) {
      grow();
    }
    long request = cursor[FREE];
    cursor[FREE] = request + stride;
    cursor[NEWEST] = request;
    cursor[SLICES] = 0;
    RecvWr.WR_ID.setLong(request, id);
    RecvWr.NUM_SGE.setInt(request, 0);
    link(request);
    // Intel's driver reads the first slice even if there is none, so it must not be an old one.
    setSlice(request + requestBytes, 0, 0, 0);
    return request;
  }

  final long newest() {
    return cursor[NEWEST];
  }

  @Override
  public final void slice(long address, int length, int localKey) {
    long slice = cursor[NEWEST] + requestBytes + cursor[SLICES] * Sge.STRUCT.size();
    if (slice >= cursor[FREE]) {
      throw new IllegalStateException("more slices than the queue was made for");
    }
    setSlice(slice, address, length, localKey);
    RecvWr.NUM_SGE.setInt(cursor[NEWEST], (int) ++cursor[SLICES]);
  }

  private static void setSlice(long slice, long address, int length, int localKey) {
    Sge.ADDR.setLong(slice, address);
    Sge.LENGTH.setInt(slice, length);
    Sge.LKEY.setInt(slice, localKey);
  }

  /** Gives the newest request one slice of no bytes, which its first real one replaces. */
  final void placeEmptySlice() {
    slice(0, 0, 0);
    cursor[SLICES] = 0;
  }

  @Override
  public final void post() {
    long first = block + HEADER_BYTES;
    if (cursor[FREE] != first) {
      cursor[FREE] = first;
      RecvWr.NEXT.setLong(cursor[NEWEST], 0);
      submit(first, block);
    }
  }

  final void close() {
    Libc.free(block);
  }

  private void link(long request) {
    RecvWr.NEXT.setLong(request, request + stride);
    RecvWr.SG_LIST.setLong(request, request + requestBytes);
  }

  private void allocate(long bytes) {
    block = Libc.allocate(HEADER_BYTES + bytes);
    cursor[FREE] = block + HEADER_BYTES;
    limit = cursor[FREE] + bytes;
  }

  /** Doubles the room, so that a queue pays only for the longest chain that it has posted. */
  private void grow() {
    long old = block;
    long used = limit - old - HEADER_BYTES;
    allocate(2 * used);
    Memory.copy(old + HEADER_BYTES, cursor[FREE], used);
    Libc.free(old);
    for (long end = cursor[FREE] + used; cursor[FREE] < end; cursor[FREE] += stride) {
      link(cursor[FREE]);
    }
  }
}
