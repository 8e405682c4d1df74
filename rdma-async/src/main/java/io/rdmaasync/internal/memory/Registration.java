package io.rdmaasync.internal.memory;

import io.rdmaasync.Access;
import io.rdmaasync.MemoryOptions;
import io.rdmaasync.RdmaException;
import io.rdmaasync.RdmaException.Kind;
import io.rdmaasync.internal.base.Domain;
import io.rdmaasync.internal.base.OpenDevice;
import io.rdmaasync.internal.base.Resource;
import io.rdmaasync.internal.provider.ProviderRegion;
import io.rdmaasync.internal.runtime.LibraryThreads;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.List;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import java.util.concurrent.atomic.AtomicReference;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Registered memory, which stays allocated for as long as any operation holds it. */
public final class Registration extends Resource {
  /** Above this, registering or freeing counts as a slow call. */
  public static final long QUICK_BYTES = 1 << 20;

  private static final Logger LOG = LoggerFactory.getLogger(Registration.class);
  private static final long PAGE_BYTES = 4096;
  private static final long CACHE_LINE_BYTES = 64;

  final Domain domain;
  final MemorySegment segment;
  final HoldCount holds;

  /**
   * Counts the holds for which a peer was asked to use the key. The key is not revoked while there
   * is one.
   */
  final HoldCount keyHolds = new HoldCount();

  final int localKey;
  final int remoteKey;
  final boolean hasRemoteAccess;
  final boolean peersMayRead;
  final boolean peersMayWrite;

  /** Whether the caller can free the memory at any time, by closing its arena. */
  final boolean mayBeFreed;

  private final ProviderRegion region;
  private final @Nullable Arena ownArena;
  private final CompletableFuture<@Nullable Void> remoteKeyRevoked = new CompletableFuture<>();

  /** The attempt to deregister that is under way. The closing of an arena can race with ours. */
  private final AtomicReference<@Nullable CompletableFuture<@Nullable Void>> attempt =
      new AtomicReference<>();

  private volatile boolean deregistered;
  private volatile @Nullable RuntimeException refusal;

  private Registration(
      Domain domain, MemorySegment segment, @Nullable Arena ownArena, MemoryOptions options) {
    super("memory region of " + segment.byteSize() + " bytes");
    this.domain = domain;
    this.segment = segment;
    this.ownArena = ownArena;
    this.mayBeFreed = ownArena == null && ArenaWatch.canBeClosed(segment);
    this.holds = new HoldCount(mayBeFreed ? segment.scope() : null);
    Set<Access> access = options.access();
    this.region = new DeviceRegion(domain, segment, options);
    this.localKey = region.localKey();
    this.remoteKey = region.remoteKey();
    this.hasRemoteAccess = !access.isEmpty();
    this.peersMayRead = access.contains(Access.REMOTE_READ);
    this.peersMayWrite = access.contains(Access.REMOTE_WRITE);
    // Keeps the memory allocated until it is closed and its last operation has ended.
    pin();
  }

  public static Registration allocate(Domain domain, long bytes, MemoryOptions options) {
    return allocate(domain, options, arena -> allocateIn(arena, domain.device, bytes, options));
  }

  /** Allocates memory that returns to the system when it is freed. */
  public static Registration allocatePages(Domain domain, long bytes, Access... access) {
    return allocate(
        domain,
        MemoryOptions.defaults().withAccess(access),
        arena -> domain.device.placedMemory.allocatePages(arena, bytes));
  }

  @SuppressWarnings("MustBeClosedChecker") // release() closes the arena
  private static Registration allocate(
      Domain domain, MemoryOptions options, Function<Arena, MemorySegment> memory) {
    return domain.use(
        () -> {
          Arena arena = Arena.ofShared();
          Registration registration;
          try {
            registration = new Registration(domain, memory.apply(arena), arena, options);
          } catch (RuntimeException e) {
            arena.close();
            throw e;
          }
          registration.attachTo(List.of(domain));
          return registration;
        });
  }

  public static Registration register(Domain domain, MemorySegment segment, Set<Access> access) {
    if (!access.isEmpty()) {
      PoolArenas.refuseRemoteAccess(segment);
    }
    return domain.use(
        () -> {
          var registration =
              new Registration(
                  domain,
                  segment,
                  null,
                  MemoryOptions.defaults().withAccess(access.toArray(Access[]::new)));
          if (registration.mayBeFreed) {
            registration.watchArena();
          }
          registration.attachTo(List.of(domain));
          return registration;
        });
  }

  private void watchArena() {
    try {
      ArenaWatch.watch(this);
    } catch (RuntimeException | Error e) {
      revokeKeys();
      throw e;
    }
  }

  private static MemorySegment allocateIn(
      Arena arena, OpenDevice device, long bytes, MemoryOptions options) {
    if (options.hugePages() || options.numaNode().isPresent()) {
      return device.placedMemory.allocate(arena, bytes, options);
    }
    try {
      return arena.allocate(bytes, bytes < PAGE_BYTES ? CACHE_LINE_BYTES : PAGE_BYTES);
    } catch (OutOfMemoryError e) {
      throw new RdmaException(
          Kind.RESOURCES,
          "cannot allocate "
              + bytes
              + " bytes: the machine has too little memory. Ask for less, or close other regions",
          e);
    }
  }

  /**
   * Closes. It waits for the release if no operation holds the memory, and otherwise only for the
   * remote key to be revoked.
   */
  void closeUnlessBusy() {
    beginClose();
    holds.close(); // another thread may have begun the close, and not got this far
    if (holds.idle().isDone()) {
      awaitOffPoller(released());
    } else if (hasRemoteAccess && keyHolds.idle().isDone()) {
      awaitOffPoller(remoteKeyRevoked);
    }
  }

  @Override
  protected void onClose(RdmaException cause) {
    holds.close();
    if (hasRemoteAccess) {
      // A peer must not keep its access for as long as a receive happens to wait here.
      LibraryThreads.whenDone(keyHolds.idle(), (_, _) -> releaser().execute(this::revokeRemoteKey));
    } else {
      remoteKeyRevoked.complete(null);
    }
    LibraryThreads.whenDone(
        CompletableFuture.allOf(remoteKeyRevoked, holds.idle()), (_, _) -> unpin());
  }

  private void revokeRemoteKey() {
    try {
      revokeKeys();
    } finally {
      remoteKeyRevoked.complete(null);
    }
  }

  /** Returns once the device no longer touches the memory. Operations under way then fail. */
  void revokeKeys() {
    try {
      deregister();
    } catch (RuntimeException e) {
      LOG.warn("Could not revoke the key of the {}", this, e);
    }
  }

  private void deregister() {
    var mine = new CompletableFuture<@Nullable Void>();
    for (CompletableFuture<?> other; (other = attempt.compareAndExchange(null, mine)) != null; ) {
      other.join();
    }
    try {
      if (!deregistered) {
        region.close();
        deregistered = true;
      }
    } catch (RuntimeException e) {
      refusal = e;
      throw e;
    } finally {
      attempt.set(null);
      mine.complete(null);
    }
    if (mayBeFreed) {
      ArenaWatch.forget(this);
    }
  }

  /** Finishes once the memory is the caller's again, and fails if it never will be. */
  CompletableFuture<Void> whenDeregistered() {
    return released()
        .thenRun(
            () -> {
              if (!deregistered) {
                throw new RdmaException(
                    Kind.DEVICE,
                    "the device did not let go of the " + this + ", which must stay allocated",
                    refusal);
              }
            });
  }

  /** If deregistering fails, the memory stays allocated, since the device may still reach it. */
  @Override
  protected void release() {
    deregister();
    if (ownArena != null && ownArena.scope().isAlive()) {
      ownArena.close();
    }
  }

  @Override
  protected Executor releaser() {
    return segment.byteSize() > QUICK_BYTES ? LibraryThreads.slow() : LibraryThreads.release();
  }
}
