package io.rdmaasync.tools.measure;

import io.rdmaasync.Access;
import io.rdmaasync.MemoryRegion;
import io.rdmaasync.ProtectionDomain;
import java.util.stream.Stream;

/**
 * Allocates the local buffer of an RDMA read. An iWARP card treats the reply to a read as a remote
 * write, so there the buffer must allow remote writes.
 */
public final class ReadTargets {
  private ReadTargets() {}

  /** Allocates with the given access, and on iWARP with {@link Access#REMOTE_WRITE} too. */
  public static MemoryRegion allocate(ProtectionDomain domain, long bytes, Access... access) {
    Stream<Access> extra =
        domain.device().info().isIwarp() ? Stream.of(Access.REMOTE_WRITE) : Stream.empty();
    return domain.allocate(
        bytes, Stream.concat(Stream.of(access), extra).distinct().toArray(Access[]::new));
  }
}
