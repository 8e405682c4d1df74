package io.rdmaasync.internal.soft;

import io.rdmaasync.Access;
import io.rdmaasync.internal.provider.ProviderRegion;
import java.lang.foreign.MemorySegment;
import java.util.EnumSet;
import java.util.Set;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.locks.LockSupport;

/** Registered memory. The device touches it only between {@link #pin} and {@link #unpin}. */
final class SoftRegion implements ProviderRegion {
  private static final int CLOSED = Integer.MIN_VALUE;
  private static final long CLOSE_PAUSE_NANOS = 20_000;

  final MemorySegment segment;

  private final SoftDomain domain;
  private final Set<Access> access = EnumSet.noneOf(Access.class);
  private final int key;

  /** The number of pins, plus {@link #CLOSED} once closing has begun. */
  private final AtomicInteger state = new AtomicInteger();

  SoftRegion(SoftDomain domain, MemorySegment segment, Set<Access> access, int key) {
    this.domain = domain;
    this.segment = segment;
    this.access.addAll(access);
    this.key = key;
  }

  @Override
  public int localKey() {
    return key;
  }

  @Override
  public int remoteKey() {
    return key;
  }

  boolean holds(long address, long length) {
    long offset = address - segment.address();
    return offset >= 0 && length <= segment.byteSize() - offset && segment.scope().isAlive();
  }

  boolean grants(Access right) {
    return access.contains(right) && (right == Access.REMOTE_READ || !segment.isReadOnly());
  }

  /** Makes {@link #close} wait for {@link #unpin}, or returns false if closing has begun. */
  boolean pin() {
    if (state.getAndIncrement() >= 0) {
      return true;
    }
    unpin();
    return false;
  }

  void unpin() {
    state.getAndDecrement();
  }

  @Override
  public void close() {
    domain.remove(this);
    state.getAndAdd(CLOSED);
    while (state.get() != CLOSED) {
      // A pin lasts for one bounded copy, unless a full socket has left a frame half written.
      domain.pairs.forEach(pair -> pair.unpinForClose(this));
      LockSupport.parkNanos(CLOSE_PAUSE_NANOS);
    }
  }
}
