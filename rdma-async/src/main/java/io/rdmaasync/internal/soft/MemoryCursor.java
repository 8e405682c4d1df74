package io.rdmaasync.internal.soft;

import static java.util.Objects.requireNonNull;

import io.rdmaasync.Access;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;
import java.lang.invoke.VarHandle;
import java.nio.ByteBuffer;
import java.util.Arrays;
import org.jspecify.annotations.Nullable;

/**
 * A position in registered memory whose keys and bounds have been checked: a request's slices, or
 * the bytes that a peer named. A copy advances it, and returns false if the region or its arena has
 * closed since the check.
 */
final class MemoryCursor {
  /**
   * So many of a write's last bytes are stored after all the others, since programs poll them to
   * see that the write has arrived.
   */
  static final int TAIL_BYTES = 8;

  private @Nullable SoftRegion[] regions = new SoftRegion[1];
  private long[] offsets = new long[1];
  private long[] lengths = new long[1];
  private int index;
  private long remaining;
  private boolean tailLast;

  /**
   * Points at the first {@code length} bytes of a request's slices. Returns whether their keys
   * allow that.
   */
  boolean pointAt(SoftDomain domain, WorkRequest request, long length, boolean fills) {
    if (regions.length < request.slices) {
      regions = new SoftRegion[request.slices];
      offsets = new long[request.slices];
      lengths = new long[request.slices];
    }
    start(length, false);
    long left = length;
    for (int i = 0; i < request.slices && left > 0; i++) {
      long address = request.sliceAddress(i);
      long bytes = Math.min(left, request.sliceLength(i));
      SoftRegion region = domain.find(request.sliceKey(i), address, bytes);
      if (region == null || (fills && region.segment.isReadOnly())) {
        return false;
      }
      set(i, region, address, bytes);
      left -= bytes;
    }
    return left == 0 && length <= SoftProvider.MAX_MESSAGE_BYTES;
  }

  /**
   * Points at bytes that a peer named, and returns whether it has the right. An empty range needs
   * no key.
   */
  boolean pointAt(SoftDomain domain, long address, long length, int key, Access right) {
    start(length, true);
    if (length == 0) {
      return true;
    }
    SoftRegion region = domain.find(key, address, length);
    if (region == null || !region.grants(right)) {
      return false;
    }
    set(0, region, address, length);
    return true;
  }

  private void start(long length, boolean tailLast) {
    index = 0;
    remaining = length;
    this.tailLast = tailLast;
  }

  private void set(int slice, SoftRegion region, long address, long bytes) {
    regions[slice] = region;
    offsets[slice] = address - region.segment.address();
    lengths[slice] = bytes;
  }

  /** Forgets the regions, so that an idle cursor keeps no memory from being freed. */
  void clear() {
    Arrays.fill(regions, null);
    remaining = 0;
  }

  long remaining() {
    return remaining;
  }

  /** Returns how many bytes follow in one piece, up to a limit. */
  int contiguous(int limit) {
    return remaining == 0 ? 0 : (int) Math.min(lengths[index], limit);
  }

  SoftRegion region() {
    return requireNonNull(regions[index]);
  }

  long offset() {
    return offsets[index];
  }

  /** Returns the next contiguous bytes as a buffer. The caller has pinned the region. */
  ByteBuffer buffer(int bytes) {
    return region().segment.asSlice(offset(), bytes).asByteBuffer();
  }

  /** Moves past contiguous bytes. */
  void advance(int bytes) {
    remaining -= bytes;
    offsets[index] += bytes;
    lengths[index] -= bytes;
    if (lengths[index] == 0) {
      regions[index++] = null;
    }
  }

  /** Fills the next bytes. */
  boolean put(MemorySegment from, long offset, int bytes) {
    for (int done = 0; done < bytes; ) {
      int piece = contiguous(bytes - done);
      if (tailLast && remaining > TAIL_BYTES) {
        piece = (int) Math.min(piece, remaining - TAIL_BYTES);
      } else if (tailLast) {
        VarHandle.releaseFence();
      }
      SoftRegion region = region();
      if (!copy(region, from, offset + done, region.segment, offset(), piece)) {
        return false;
      }
      advance(piece);
      done += piece;
    }
    return true;
  }

  /** Copies the next bytes out. */
  boolean get(MemorySegment to, long offset, int bytes) {
    for (int done = 0; done < bytes; ) {
      int piece = contiguous(bytes - done);
      SoftRegion region = region();
      if (!copy(region, region.segment, offset(), to, offset + done, piece)) {
        return false;
      }
      advance(piece);
      done += piece;
    }
    return true;
  }

  /** Fills the 8 bytes of an atomic's result. */
  boolean putLong(long value) {
    if (contiguous(Long.BYTES) != Long.BYTES || !region().pin()) {
      return false;
    }
    SoftRegion region = region();
    try {
      region.segment.set(ValueLayout.JAVA_LONG_UNALIGNED, offset(), value);
      advance(Long.BYTES);
      return true;
    } catch (IllegalStateException | InternalError e) {
      return false;
    } finally {
      region.unpin();
    }
  }

  /**
   * Copies contiguous bytes to another cursor. Returns the one whose memory has closed, or null on
   * success.
   */
  @Nullable MemoryCursor copyTo(MemoryCursor target, int bytes) {
    SoftRegion region = region();
    if (!region.pin()) {
      return this;
    }
    try {
      if (!target.put(region.segment, offset(), bytes)) {
        return region.segment.scope().isAlive() ? target : this;
      }
    } finally {
      region.unpin();
    }
    advance(bytes);
    return null;
  }

  private static boolean copy(
      SoftRegion guard,
      MemorySegment from,
      long fromOffset,
      MemorySegment to,
      long toOffset,
      int bytes) {
    if (!guard.pin()) {
      return false;
    }
    try {
      MemorySegment.copy(from, fromOffset, to, toOffset, bytes);
      if (guard.segment.isMapped()) {
        MappingFaults.check();
      }
      return true;
    } catch (IllegalStateException | InternalError e) {
      // The user closed the arena, or shortened a mapped file.
      return false;
    } finally {
      guard.unpin();
    }
  }
}
