package io.rdmaasync.internal.memory;

import io.rdmaasync.LocalMemory;
import io.rdmaasync.RemoteMemory;
import io.rdmaasync.internal.base.Domain;

/**
 * Checks an operation's arguments before it is posted. An error that the device found would break
 * the whole queue pair.
 */
public final class MemoryRules {
  private final Domain domain;
  private final int maxSlices;
  private final long maxBytes;
  private final boolean readsNeedRemoteWrite;

  public MemoryRules(Domain domain, int maxSlices) {
    this.domain = domain;
    this.maxSlices = maxSlices;
    this.maxBytes = Math.min(domain.device.limits.messageBytes(), 1L << 31);
    this.readsNeedRemoteWrite = domain.device.provider.readsNeedRemoteWrite();
  }

  /** Checks memory that is sent or, if {@code fills}, filled. */
  @SuppressWarnings("ReferenceEquality") // the very same domain
  public AbstractLocalMemory check(LocalMemory memory, boolean fills) {
    AbstractLocalMemory local = AbstractLocalMemory.of(memory);
    if ((local.domain != domain && local.domain != null)
        || local.slices > maxSlices
        || local.length > maxBytes
        || (fills && !local.writable)) {
      throw new IllegalArgumentException(fault(local));
    }
    return local;
  }

  /** Checks the local memory of a write or read, and that the remote range is large enough. */
  public AbstractLocalMemory check(LocalMemory memory, RemoteMemory remote, boolean fills) {
    AbstractLocalMemory local = check(memory, fills);
    if (local.length > remote.length()) {
      throw new IllegalArgumentException(
          "the local memory has "
              + local.length
              + " bytes, but the remote memory only "
              + remote.length()
              + "; slice the local memory");
    }
    if (fills && local.slices > 1 && domain.device.info.isIwarp()) {
      throw new IllegalArgumentException(
          "a read on iWARP fills one slice, not " + local.slices + "; read into each in turn");
    }
    // Adding the right unasked would open the memory to the peer.
    if (fills && readsNeedRemoteWrite && !local.peersMayWrite()) {
      throw new IllegalArgumentException(
          "on an iWARP card the reply to a read arrives as a write; allocate or register the memory that it fills with Access.REMOTE_WRITE, which a pool's lease cannot have");
    }
    return local;
  }

  public static RemoteMemory checkWord(RemoteMemory target) {
    if (target.length() < Long.BYTES) {
      throw new IllegalArgumentException(
          "an atomic operation needs 8 bytes, but the remote memory has " + target.length());
    }
    if (target.address() % Long.BYTES != 0) {
      throw new IllegalArgumentException(
          "an atomic operation needs an address aligned to 8 bytes, but got 0x%x"
              .formatted(target.address()));
    }
    return target;
  }

  private String fault(AbstractLocalMemory local) {
    if (local.domain != null && !local.domain.equals(domain)) {
      return "the memory belongs to another protection domain or device; allocate it from the queue pair's domain()";
    }
    if (local.slices > maxSlices) {
      return "the scatter/gather list has %d slices, but this queue takes %d; QueuePairOptions.withMaxSlices can raise that up to the device's %d"
          .formatted(local.slices, maxSlices, domain.device.limits.slices());
    }
    if (local.length > maxBytes) {
      return "the operation has %d bytes, but the largest message on the %s has %d; use slices of it"
          .formatted(local.length, domain.device, maxBytes);
    }
    return "the memory is read-only, so nothing can be received or read into it";
  }
}
