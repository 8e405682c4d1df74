package io.rdmaasync.internal.memory;

import io.rdmaasync.internal.runtime.SpinLock;
import java.lang.foreign.MemorySegment;
import java.util.HashSet;
import java.util.Set;

/**
 * The arenas of all open pools. Their bytes pass from user to user, so no peer may be given a key
 * to them by registering a lease's segment anew.
 */
public final class PoolArenas {
  private static final SpinLock LOCK = new SpinLock();
  private static final Set<MemorySegment.Scope> ARENAS = new HashSet<>();

  private PoolArenas() {}

  public static void add(MemorySegment pool) {
    try (var _ = LOCK.hold()) {
      ARENAS.add(pool.scope());
    }
  }

  public static void remove(MemorySegment pool) {
    try (var _ = LOCK.hold()) {
      ARENAS.remove(pool.scope());
    }
  }

  static void refuseRemoteAccess(MemorySegment segment) {
    try (var _ = LOCK.hold()) {
      if (!ARENAS.contains(segment.scope())) {
        return;
      }
    }
    throw new IllegalArgumentException(
        "peers have no access to a pool's memory, since the key would outlast the lease and open its next user's bytes; allocate a region for what they may reach");
  }
}
