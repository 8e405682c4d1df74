package io.rdmaasync.internal.verbs;

import io.rdmaasync.glue.Field;
import io.rdmaasync.glue.Libc;
import io.rdmaasync.glue.Memory;
import io.rdmaasync.glue.Struct;
import io.rdmaasync.glue.WorkStructs.RecvWr;
import io.rdmaasync.glue.WorkStructs.Sge;
import io.rdmaasync.internal.provider.WorkChain;
import java.nio.ByteBuffer;

/**
 * A linked list of work requests in native memory, patched in place. Each request is followed by
 * its slices. Send and receive requests begin with the same four members, which this class fills.
 *
 * <p>It writes through a {@link ByteBuffer}. A segment's accesses expand to so much code that the
 * JIT would stop inlining half way through a post.
 */
abstract class NativeChain implements WorkChain {
  private static final int INITIAL_REQUESTS = 4;

  /**
   * The block starts with a cache line in which the driver writes the address of a request that it
   * refuses.
   */
  private static final int HEADER_BYTES = 64;

  // These index the cursor: the offsets of the next request and of the newest, and that one's
  // number of slices.
  private static final int FREE = 16;
  private static final int NEWEST = 17;
  private static final int SLICES = 18;

  /**
   * These values change with every request. They lie in the middle of an array, so that they share
   * no cache line with an object that the poller reads.
   */
  private final int[] cursor = new int[35];

  private final int requestBytes;
  private final int stride;
  private long block;
  private ByteBuffer bytes;

  NativeChain(Struct request, int maxSlices) {
    requestBytes = request.size();
    stride = requestBytes + Math.max(1, maxSlices) * Sge.STRUCT.size();
    block = Libc.allocate(HEADER_BYTES + (long) INITIAL_REQUESTS * stride);
    bytes = Memory.view(block, HEADER_BYTES + INITIAL_REQUESTS * stride);
    cursor[FREE] = HEADER_BYTES;
    link();
  }

  /** Hands the list to the driver, or throws. */
  abstract void submit(long first, long refusedOut);

  /** Adds a request without slices. */
  final void append(long id) {
    int request = cursor[FREE];
    if (request == bytes.capacity()) {
      grow();
    }
    if (request != HEADER_BYTES) {
      endNewest(block + request);
    }
    cursor[FREE] = request + stride;
    cursor[NEWEST] = request;
    cursor[SLICES] = 0;
    setLong(RecvWr.WR_ID, id);
  }

  /** Sets a member of the newest request. */
  final void setLong(Field member, long value) {
    bytes.putLong(cursor[NEWEST] + member.offset(), value);
  }

  /** Sets a member of 4 bytes of the newest request. */
  final void setInt(Field member, int value) {
    bytes.putInt(cursor[NEWEST] + member.offset(), value);
  }

  @Override
  public final void slice(long address, int length, int localKey) {
    int slice = cursor[NEWEST] + requestBytes + cursor[SLICES]++ * Sge.STRUCT.size();
    if (slice >= cursor[FREE]) {
      throw new IllegalStateException("more slices than the queue was made for");
    }
    setSlice(slice, address, length, localKey);
  }

  private void setSlice(int slice, long address, int length, int localKey) {
    bytes.putLong(slice + Sge.ADDR.offset(), address);
    bytes.putInt(slice + Sge.LENGTH.offset(), length);
    bytes.putInt(slice + Sge.LKEY.offset(), localKey);
  }

  /** Returns whether the newest request must have a slice, even one of no bytes. */
  boolean needsASlice() {
    return false;
  }

  private void endNewest(long next) {
    int slices = cursor[SLICES];
    if (slices == 0) {
      // Intel's driver reads the first slice even if there is none, so it must not be an old one.
      setSlice(cursor[NEWEST] + requestBytes, 0, 0, 0);
      slices = needsASlice() ? 1 : 0;
    }
    setInt(RecvWr.NUM_SGE, slices);
    setLong(RecvWr.NEXT, next);
  }

  /** Returns a member of 4 bytes of the newest request. */
  final int getInt(Field member) {
    return bytes.getInt(cursor[NEWEST] + member.offset());
  }

  @Override
  public final void post() {
    if (cursor[FREE] != HEADER_BYTES) {
      cursor[FREE] = HEADER_BYTES;
      endNewest(0);
      submit(block + HEADER_BYTES, block);
    }
  }

  final void close() {
    Libc.free(block);
  }

  /** Points each request at its own slices, and at the request after it. */
  private void link() {
    for (int request = HEADER_BYTES; request < bytes.capacity(); request += stride) {
      bytes.putLong(request + RecvWr.SG_LIST.offset(), block + request + requestBytes);
      bytes.putLong(request + RecvWr.NEXT.offset(), block + request + stride);
    }
  }

  /** Doubles the room, so that a queue pays only for the longest chain that it has posted. */
  private void grow() {
    int size = 2 * bytes.capacity() - HEADER_BYTES;
    long larger = Libc.allocate(size);
    ByteBuffer view = Memory.view(larger, size).put(0, bytes, 0, bytes.capacity());
    long old = block;
    block = larger;
    bytes = view;
    Libc.free(old);
    link();
  }
}
