package io.rdmaasync.internal.memory;

import io.rdmaasync.MemorySlice;
import io.rdmaasync.RemoteMemory;
import io.rdmaasync.internal.base.LeakWatch;
import io.rdmaasync.internal.provider.WorkChain;
import java.lang.foreign.MemorySegment;
import java.util.Objects;

/** A range of one registration. */
public non-sealed class Slice extends AbstractLocalMemory implements MemorySlice {
  public final Registration registration;
  final long address;
  private final int localKey;

  /** Keeps the region or lease from counting as dropped while a view of it is in use. */
  final LeakWatch watch;

  Slice(Registration registration, Hold hold, LeakWatch watch, long address, long length) {
    super(
        hold,
        length,
        length == 0 ? 0 : 1,
        registration.domain,
        !registration.segment.isReadOnly(),
        !registration.mayBeFreed);
    this.registration = registration;
    this.watch = watch;
    this.address = address;
    this.localKey = registration.localKey;
  }

  @Override
  public final void addTo(WorkChain chain) {
    if (length > 0) {
      chain.slice(address, (int) length, localKey);
    }
  }

  @Override
  public final void copyFrom(MemorySegment source) {
    bytes().copyFrom(source);
  }

  @Override
  final boolean peersMayWrite() {
    return length == 0 || registration.peersMayWrite;
  }

  @Override
  public MemorySegment segment() {
    return bytes();
  }

  /** Returns the bytes to one who has a hold on them, and so may use them after a close. */
  final MemorySegment bytes() {
    MemorySegment whole = registration.segment;
    return length == whole.byteSize() ? whole : whole.asSlice(address - whole.address(), length);
  }

  /** Returns a view for one who has a hold, whose segment does not throw after a close. */
  Slice forHolder() {
    return this;
  }

  @Override
  public MemorySlice slice(long offset, long length) {
    Objects.checkFromIndexSize(offset, length, this.length);
    return new Slice(registration, hold, watch, address + offset, length);
  }

  @Override
  public RemoteMemory remote() {
    if (!registration.hasRemoteAccess) {
      throw new IllegalStateException(
          "peers have no access to this memory; allocate or register it with Access.REMOTE_READ, REMOTE_WRITE or REMOTE_ATOMIC");
    }
    return RemoteMemory.of(address, length, registration.remoteKey);
  }

  @Override
  public String toString() {
    return "%d bytes at 0x%x".formatted(length, address);
  }
}
