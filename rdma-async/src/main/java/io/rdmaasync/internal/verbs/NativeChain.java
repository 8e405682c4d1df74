package io.rdmaasync.internal.verbs;

import io.rdmaasync.glue.Field;
import io.rdmaasync.glue.Libc;
import io.rdmaasync.glue.Memory;
import io.rdmaasync.glue.Struct;
import io.rdmaasync.glue.WorkStructs.RecvWr;
import io.rdmaasync.glue.WorkStructs.Sge;
import io.rdmaasync.internal.provider.WorkChain;
import io.rdmaasync.internal.runtime.LeadingPadding;
import java.nio.IntBuffer;
import java.util.Arrays;

/**
 * A linked list of work requests. Each request is followed by its slices. Send and receive requests
 * begin with the same four members, which this class fills.
 *
 * <p>The list is drafted in an array of 4-byte words, and copied to native memory as it is posted.
 * Each write to native memory expands to so much code that the JIT would stop inlining half way
 * through a post.
 */
abstract class NativeChain implements WorkChain {
  private static final int INITIAL_REQUESTS = 4;
  private static final int SLICE_WORDS = Sge.STRUCT.size() / Integer.BYTES;
  private static final int LOW_HALF = Units.LITTLE_ENDIAN ? 0 : 1;

  /**
   * The block starts with a cache line in which the driver writes the address of a request that it
   * refuses.
   */
  private static final int HEADER_WORDS = 16;

  /**
   * What changes with every request. It is padded, so that it shares no cache line with what the
   * poller reads.
   */
  private static final class Cursor extends LeadingPadding {
    /** The index in the draft of the newest request, or 0 if there is none. */
    int newest;

    @SuppressWarnings("unused")
    private long q0, q1, q2, q3, q4, q5, q6;
  }

  private final Cursor cursor = new Cursor();

  private final int requestWords;
  private final int stride;
  private long block;
  private IntBuffer view;

  /** What the block is to hold. */
  private int[] draft = {};

  NativeChain(Struct request, int maxSlices) {
    requestWords = request.size() / Integer.BYTES;
    stride = requestWords + Math.max(1, maxSlices) * SLICE_WORDS;
    allocate(HEADER_WORDS + INITIAL_REQUESTS * stride);
  }

  /** Hands the list to the driver, or throws. */
  abstract void submit(long first, long refusedOut);

  /** Adds a request without slices. */
  final void append(long id) {
    if (cursor.newest == 0) {
      cursor.newest = HEADER_WORDS;
    } else {
      endNewest();
      if (cursor.newest + stride == draft.length) {
        grow();
      }
      cursor.newest += stride;
    }
    setLong(RecvWr.WR_ID, id);
    setInt(RecvWr.NUM_SGE, 0);
  }

  /** Sets a member of the newest request. */
  final void setLong(Field member, long value) {
    setLong(cursor.newest, member, value);
  }

  private void setLong(int struct, Field member, long value) {
    draft[struct + (wordOf(member) + LOW_HALF)] = (int) value;
    draft[struct + (wordOf(member) + 1 - LOW_HALF)] = (int) (value >>> Integer.SIZE);
  }

  /** Sets a member of 4 bytes of the newest request. */
  final void setInt(Field member, int value) {
    draft[cursor.newest + wordOf(member)] = value;
  }

  /** Returns a member of 4 bytes of the newest request. */
  final int getInt(Field member) {
    return draft[cursor.newest + wordOf(member)];
  }

  private static int wordOf(Field member) {
    return member.offset() / Integer.BYTES;
  }

  private long addressOf(int word) {
    return block + (long) word * Integer.BYTES;
  }

  @Override
  public final void slice(long address, int length, int localKey) {
    int slices = getInt(RecvWr.NUM_SGE);
    int start = requestWords + slices * SLICE_WORDS;
    if (start == stride) {
      throw new IllegalStateException("more slices than the queue was made for");
    }
    setInt(RecvWr.NUM_SGE, slices + 1);
    int slice = cursor.newest + start;
    setLong(slice, Sge.ADDR, address);
    draft[slice + wordOf(Sge.LENGTH)] = length;
    draft[slice + wordOf(Sge.LKEY)] = localKey;
  }

  /** Returns whether the newest request must have a slice, even one of no bytes. */
  boolean needsASlice() {
    return false;
  }

  private void endNewest() {
    if (getInt(RecvWr.NUM_SGE) == 0) {
      // Intel's driver reads the first slice even if there is none, so it must not be an old one.
      slice(0, 0, 0);
      setInt(RecvWr.NUM_SGE, needsASlice() ? 1 : 0);
    }
  }

  @Override
  public final void post() {
    int last = cursor.newest;
    if (last != 0) {
      endNewest();
      cursor.newest = 0;
      // The list ends here only for this post.
      setLong(last, RecvWr.NEXT, 0);
      view.put(HEADER_WORDS, draft, HEADER_WORDS, last + stride - HEADER_WORDS);
      setLong(last, RecvWr.NEXT, addressOf(last + stride));
      submit(addressOf(HEADER_WORDS), block);
    }
  }

  final void close() {
    Libc.free(block);
  }

  /** Takes a new block, and points each request at its own slices and at the request after it. */
  private void allocate(int words) {
    draft = Arrays.copyOf(draft, words);
    block = Libc.allocate((long) words * Integer.BYTES);
    view = Memory.view(block, words * Integer.BYTES).asIntBuffer();
    for (int request = HEADER_WORDS; request < words; request += stride) {
      setLong(request, RecvWr.SG_LIST, addressOf(request + requestWords));
      setLong(request, RecvWr.NEXT, addressOf(request + stride));
    }
  }

  /** Doubles the room, so that a queue pays only for the longest chain that it has posted. */
  private void grow() {
    long old = block;
    allocate(2 * draft.length - HEADER_WORDS);
    Libc.free(old);
  }
}
