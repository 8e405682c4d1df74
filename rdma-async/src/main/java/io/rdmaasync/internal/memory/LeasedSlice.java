package io.rdmaasync.internal.memory;

import io.rdmaasync.MemorySlice;
import io.rdmaasync.RemoteMemory;
import io.rdmaasync.internal.base.LeakWatch;
import java.lang.foreign.MemorySegment;
import java.util.Objects;

/**
 * A lease, or a part of one. Its bytes outlive it and go to another user, so it refuses to show
 * them once it is closed.
 */
class LeasedSlice extends Slice {
  LeasedSlice(Registration registration, Hold hold, LeakWatch watch, long address, long length) {
    super(registration, hold, watch, address, length);
  }

  @Override
  public final MemorySegment segment() {
    checkOpen();
    return bytes();
  }

  @Override
  final Slice forHolder() {
    return new Slice(registration, hold, watch, address, length);
  }

  @Override
  public final MemorySlice slice(long offset, long length) {
    checkOpen();
    Objects.checkFromIndexSize(offset, length, this.length);
    return new LeasedSlice(registration, hold, watch, address + offset, length);
  }

  @Override
  public final RemoteMemory remote() {
    throw new IllegalStateException(
        "peers have no access to a pool's memory, since one key would open every lease; allocate a region with Access.REMOTE_READ, REMOTE_WRITE or REMOTE_ATOMIC for what they may reach");
  }

  private void checkOpen() {
    if (hold.isClosed()) {
      throw new IllegalStateException(
          "the lease or its pool is closed, and its bytes may be another user's; close a lease only after its last use");
    }
  }
}
