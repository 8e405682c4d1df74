package io.rdmaasync.internal.memory;

import io.rdmaasync.MemorySlice;
import io.rdmaasync.internal.base.Domain;
import io.rdmaasync.internal.base.Handle;

/**
 * A hold on a slice that also keeps its key valid, for memory that a peer is asked to read or
 * write. A transfer with a revoked key would break the connection for all who share it.
 */
public final class HeldMemory {
  private final Slice slice;
  private boolean held;

  /** Checks memory that is read or, if {@code fills}, filled. It is not held yet. */
  public HeldMemory(MemorySlice memory, Domain domain, boolean fills) {
    slice = ((Slice) memory).forHolder();
    if (!domain.equals(slice.domain)) {
      throw new IllegalArgumentException(
          "the memory belongs to another protection domain or device; allocate it from the domain that the client or server was given");
    }
    if (fills && !slice.writable) {
      throw new IllegalArgumentException("the memory is read-only, so it cannot take a reply");
    }
  }

  /** Takes the hold, unless the memory is closed. */
  public boolean take() {
    // The key first: whoever closes the region after the second step then sees both.
    Hold key = slice.registration.keyHolds;
    if (key.take()) {
      held = slice.hold.take();
      if (!held) {
        key.release();
      }
    }
    return held;
  }

  /** Releases the hold if it is taken. */
  public void release() {
    if (held) {
      held = false;
      slice.registration.keyHolds.release();
      slice.hold.release();
    }
  }

  /** Returns where the memory starts, even if it is closed. */
  public static long addressOf(MemorySlice memory) {
    return Handle.unwrap(memory, Slice.class).address;
  }

  public MemorySlice slice() {
    return slice;
  }

  public boolean peersMayRead() {
    return slice.registration.peersMayRead;
  }

  public boolean peersMayWrite() {
    return slice.registration.peersMayWrite;
  }
}
