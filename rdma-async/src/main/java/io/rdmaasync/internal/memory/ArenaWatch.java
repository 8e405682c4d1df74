package io.rdmaasync.internal.memory;

import io.rdmaasync.internal.provider.ProviderDomain;
import io.rdmaasync.internal.runtime.Shortage;
import io.rdmaasync.internal.runtime.SpinLock;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.NavigableMap;
import java.util.Set;
import java.util.TreeMap;

/**
 * Revokes the keys to a caller's arena before that frees its memory. A card knows only addresses,
 * and would go on to read and write whatever is allocated there next.
 *
 * <p>A clean-up runs before the freeing of only those allocations that are older than itself, so
 * each allocation needs one. It cannot be removed again, so bytes that are registered over and over
 * must not get one each time. The watch therefore remembers the ranges that it has covered.
 */
final class ArenaWatch {
  /** The classes of the scopes of direct buffers, and of automatic and global arenas. */
  private static final Set<Class<?>> NEVER_CLOSED = scopesThatNeverClose();

  private static final SpinLock LOCK = new SpinLock();

  /** A watch goes when its arena has closed and its last registration is revoked. */
  private static final Map<MemorySegment.Scope, ArenaWatch> WATCHES = new HashMap<>();

  private final Set<Registration> registrations = new HashSet<>();

  /** The end of each covered range, by its start. No two overlap. */
  private final NavigableMap<Long, Long> covered = new TreeMap<>();

  private ArenaWatch() {}

  @SuppressWarnings(
      "MustBeClosedChecker") // it holds nothing, and closing it would stop every thread
  private static Set<Class<?>> scopesThatNeverClose() {
    var classes = new HashSet<Class<?>>();
    classes.add(Arena.global().scope().getClass());
    classes.add(Arena.ofAuto().scope().getClass());
    // An array's scope, like a direct buffer's, only keeps its owner reachable.
    classes.add(MemorySegment.ofArray(new byte[1]).scope().getClass());
    // Should a JDK use one class for both kinds, all of it is watched.
    classes.remove(Arena.ofShared().scope().getClass());
    return Set.copyOf(classes);
  }

  /** Returns whether the segment's memory can be freed while something still refers to it. */
  static boolean canBeClosed(MemorySegment segment) {
    return !NEVER_CLOSED.contains(segment.scope().getClass());
  }

  /**
   * Watches a registration until {@link #forget}, which the caller must also call if this throws.
   *
   * @throws IllegalArgumentException if the arena has closed
   */
  static void watch(Registration registration) {
    MemorySegment segment = registration.segment;
    MemorySegment.Scope arena = segment.scope();
    ProviderDomain provider = registration.domain.provider;
    if (!provider.reachesMemoryByAddress()) {
      return;
    }
    ArenaWatch watch;
    boolean isCovered;
    try (var _ = LOCK.hold()) {
      watch = WATCHES.computeIfAbsent(arena, _ -> new ArenaWatch());
      watch.registrations.add(registration);
      isCovered = watch.covers(segment);
    }
    if (!isCovered) {
      try {
        // The arena frees its memory whatever a clean-up throws, so this one waits for heap.
        Runnable revoke = () -> revokeAll(arena);
        provider.beforeFreeing(arena, () -> Shortage.persist(revoke));
      } catch (IllegalStateException e) {
        throw new IllegalArgumentException("the segment's arena is closed", e);
      }
    }
    try (var _ = LOCK.hold()) {
      // An arena counts as closed before its clean-ups run. So if it is open here, they will find
      // this registration.
      if (!arena.isAlive()) {
        throw new IllegalArgumentException("the segment's arena is closed");
      }
      if (!watch.covers(segment)) {
        watch.covered.put(segment.address(), segment.address() + segment.byteSize());
      }
    }
  }

  /** Two ranges of one arena that share a byte are parts of the same allocation. */
  private boolean covers(MemorySegment segment) {
    Map.Entry<Long, Long> before = covered.lowerEntry(segment.address() + segment.byteSize());
    return before != null && before.getValue() > segment.address();
  }

  /** Stops watching a registration that the device has let go of. */
  static void forget(Registration registration) {
    MemorySegment.Scope arena = registration.segment.scope();
    try (var _ = LOCK.hold()) {
      ArenaWatch watch = WATCHES.get(arena);
      if (watch != null) {
        watch.registrations.remove(registration);
        watch.dropIfOver(arena);
      }
    }
  }

  private static void revokeAll(MemorySegment.Scope arena) {
    List<Registration> open;
    try (var _ = LOCK.hold()) {
      ArenaWatch watch = WATCHES.get(arena);
      if (watch == null) {
        return;
      }
      open = List.copyOf(watch.registrations);
      watch.dropIfOver(arena);
    }
    open.forEach(Registration::revokeKeys);
  }

  private void dropIfOver(MemorySegment.Scope arena) {
    if (registrations.isEmpty() && !arena.isAlive()) {
      WATCHES.remove(arena);
    }
  }
}
