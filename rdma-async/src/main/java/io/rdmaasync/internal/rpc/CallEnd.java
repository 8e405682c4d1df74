package io.rdmaasync.internal.rpc;

import static java.util.Objects.requireNonNull;

import io.rdmaasync.CallOptions;
import io.rdmaasync.ProtectionDomain;
import io.rdmaasync.RdmaException;
import io.rdmaasync.RdmaException.Kind;
import io.rdmaasync.internal.base.Domain;
import io.rdmaasync.internal.base.Resource;
import io.rdmaasync.internal.engine.DomainHandle;
import io.rdmaasync.internal.runtime.Milestone;
import io.rdmaasync.internal.runtime.SpinLock;
import io.rdmaasync.internal.runtime.StackRoom;
import io.rdmaasync.internal.runtime.Timeouts;
import java.time.Duration;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;

/**
 * What a client and a server have in common: a lock, a set of connections, and their way of ending.
 * It closes with its domain, and is released once its last connection has closed.
 */
abstract class CallEnd extends Resource {
  private static final Duration ENDLESS = Duration.ofNanos(Deadlines.NEVER);

  final SpinLock lock = new SpinLock();
  final Domain domain;
  final CallOptions options;
  final Deadlines deadlines = new Deadlines(lock);

  private final Set<CallChannel> channels = new LinkedHashSet<>();

  /** Yields why this ended, once it has been released. */
  private final Milestone<RdmaException> ended;

  private final Milestone<Void> endedInOrder;
  private @Nullable RdmaException closedFor;
  private volatile boolean shuttingDown;
  private boolean drained;

  CallEnd(String description, ProtectionDomain domain, CallOptions options) {
    super(description);
    this.domain = DomainHandle.domainOf(domain);
    this.options = options;
    ended =
        Milestone.at(released().thenApply(_ -> requireNonNull(closedFor)), () -> "end of " + this);
    endedInOrder =
        Milestone.at(
            ended.thenAccept(
                cause -> {
                  if (!drained) {
                    throw cause;
                  }
                }),
            () -> "shutdown of " + this);
  }

  /** Stops taking new calls. No lock is held. */
  abstract void onShutdown();

  /** Returns whether any call is left that a shutdown must wait for. The lock is held. */
  abstract boolean hasCalls();

  /** Ends all that is left, without blocking. The lock is held. */
  abstract void onAbort(RdmaException cause);

  final void abortConnections(RdmaException cause) {
    List.copyOf(channels).forEach(channel -> channel.abort(cause));
  }

  /** Becomes a child of the domain. Throws if that is closed. */
  final void attach() {
    domain.pin();
    attachTo(List.of(domain));
    domain.unpin();
  }

  /** Adds a connection, or breaks it if this has closed. The lock is held. */
  final boolean admit(CallChannel channel) {
    try {
      pin();
    } catch (RdmaException closed) {
      channel.abort(closed);
      return false;
    }
    try {
      channels.add(channel);
    } catch (Error e) {
      unpin();
      throw e;
    }
    return true;
  }

  /** Forgets a connection that has closed. The lock is held. */
  final void remove(CallChannel channel) {
    if (channels.remove(channel)) {
      unpin();
    }
    closeIfDrained();
  }

  final CompletableFuture<Void> shutdown(Duration timeout) {
    StackRoom.forNestedCalls();
    long nanos = nanos(timeout);
    try (var _ = lock.hold()) {
      deadlines.add(nanos, () -> beginClose(shutdownTimedOut(timeout)));
      shuttingDown = true;
      closeIfDrained();
    }
    if (!isClosing()) {
      onShutdown();
    }
    return endedInOrder.forUsers();
  }

  private RdmaException shutdownTimedOut(Duration timeout) {
    return new RdmaException(
        Kind.TIMEOUT,
        "the %s did not shut down in %d ms, since calls were under way or a peer had not finished"
            .formatted(this, timeout.toMillis()));
  }

  final boolean isShuttingDown() {
    return shuttingDown;
  }

  /** Ends a shutdown that has nothing left to wait for. The lock is held. */
  final void closeIfDrained() {
    if (shuttingDown && channels.isEmpty() && !hasCalls() && !isClosing()) {
      drained = true;
      beginClose();
    }
  }

  @Override
  protected final void onClose(RdmaException cause) {
    try (var _ = lock.hold()) {
      closedFor = cause;
      deadlines.close();
      onAbort(cause);
    }
  }

  @Override
  protected final void release() {}

  final CompletableFuture<RdmaException> closed() {
    return ended.forUsers();
  }

  /** Returns {@link Deadlines#NEVER} for a time-out that is too long to matter. */
  static long nanos(Duration timeout) {
    Timeouts.checked(timeout);
    // Converting a duration that overflows costs an exception.
    return timeout.compareTo(ENDLESS) >= 0 ? Deadlines.NEVER : timeout.toNanos();
  }
}
