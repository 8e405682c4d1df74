package io.rdmaasync.internal.base;

import io.rdmaasync.RdmaException;
import io.rdmaasync.RdmaException.Kind;
import java.util.HashSet;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * A node in the graph of what was made from what. Closing one closes its children, and releases it
 * in the background once they are released and no call is using it. That is why objects may close
 * in any order, and why no provider call sees a dead handle.
 */
public abstract class Resource {
  private static final Logger LOG = LoggerFactory.getLogger(Resource.class);

  private final String description;
  private final CompletableFuture<@Nullable Void> released = new CompletableFuture<>();
  private final Set<Resource> children = new HashSet<>();
  private List<Resource> parents = List.of();

  /**
   * Counts what delays the release. It starts at 1, so that an early fault cannot free a half-built
   * object. {@link #attachTo} drops that 1.
   */
  private int users = 1;

  private volatile @Nullable RdmaException closeCause;

  protected Resource(String description) {
    this.description = description;
  }

  /** Frees the provider's object. Runs once, on {@link #releaser()}. */
  protected abstract void release();

  /** Runs once, when closing begins and before the children hear of it. It must not block. */
  protected void onClose(RdmaException cause) {}

  /** Hears that the device's port has failed. It must not block. */
  protected void onPortFault(RdmaException cause) {}

  /** Returns whether this must begin to close before the other children of its domain do. */
  protected boolean closesFirst() {
    return false;
  }

  protected Executor releaser() {
    return LibraryThreads.release();
  }

  /** Makes a call during which this resource is not released. Fails if it is closing. */
  public final <T extends @Nullable Object> T use(Supplier<T> call) {
    pin();
    try {
      return call.get();
    } finally {
      unpin();
    }
  }

  /** Delays the release until {@link #unpin}. Fails if the resource is closing. */
  public final synchronized void pin() {
    RdmaException cause = closeCause;
    if (cause != null) {
      throw cause.kind() == Kind.CLOSED
          ? new RdmaException(Kind.CLOSED, "the " + description + " is closed")
          : new RdmaException(
              cause.kind(), "the " + description + " has failed: " + cause.getMessage(), cause);
    }
    users++;
  }

  public final void unpin() {
    synchronized (this) {
      if (--users > 0 || closeCause == null) {
        return;
      }
    }
    releaser().execute(this::releaseAndDetach);
  }

  /**
   * Becomes a child of parents that the caller has pinned. If one of them has begun to close, this
   * closes too. Every resource does this once, when it is ready to be released.
   */
  public final void attachTo(List<? extends Resource> newParents) {
    List<Resource> distinct = List.copyOf(new LinkedHashSet<>(newParents));
    synchronized (this) {
      parents = distinct;
    }
    for (Resource parent : distinct) {
      synchronized (parent) {
        parent.users++;
        parent.children.add(this);
      }
      RdmaException cause = parent.closeCause;
      if (cause != null) {
        beginClose(cause);
      }
    }
    unpin();
  }

  /** Begins to close, without waiting. Only the first cause counts. */
  public final void beginClose(RdmaException cause) {
    synchronized (this) {
      if (closeCause != null) {
        return;
      }
      closeCause = cause;
      users++;
    }
    try {
      onClose(cause);
      children().forEach(child -> child.beginClose(cause));
    } finally {
      unpin();
    }
  }

  /** Begins to close because the user asked. */
  public final void beginClose() {
    if (closeCause == null) {
      beginClose(new RdmaException(Kind.CLOSED, "the " + description + " was closed"));
    }
  }

  /** Closes because the user asked, and waits for the release unless this thread is a poller. */
  public final void close() {
    beginClose();
    awaitOffPoller(released);
  }

  public static void awaitOffPoller(CompletableFuture<?> future) {
    if (!NonBlockingThread.isCurrent()) {
      future.join();
    }
  }

  public final boolean isClosing() {
    return closeCause != null;
  }

  /** Finishes on a library thread: hand users {@link FutureViews#following} it. */
  public final CompletableFuture<@Nullable Void> released() {
    return released;
  }

  final synchronized List<Resource> children() {
    return List.copyOf(children);
  }

  @Override
  public final String toString() {
    return description;
  }

  private void releaseAndDetach() {
    try {
      release();
    } catch (RuntimeException e) {
      LOG.warn("Could not release the {}", description, e);
    } finally {
      List<Resource> former;
      synchronized (this) {
        former = parents;
      }
      // First, so that whoever waits for a parent finds its children released.
      released.complete(null);
      for (Resource parent : former) {
        synchronized (parent) {
          parent.children.remove(this);
        }
        parent.unpin();
      }
    }
  }
}
