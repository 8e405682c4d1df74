package io.rdmaasync.internal.base;

import io.rdmaasync.RdmaException;
import io.rdmaasync.RdmaException.Kind;
import io.rdmaasync.internal.runtime.LibraryThreads;
import io.rdmaasync.internal.runtime.NonBlockingThread;
import io.rdmaasync.internal.runtime.Shortage;
import io.rdmaasync.internal.runtime.SpinLock;
import io.rdmaasync.internal.runtime.StackRoom;
import io.rdmaasync.internal.runtime.Steps;
import java.util.HashSet;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import java.util.function.BiConsumer;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * A node in the graph of what was made from what. Closing one closes its children, and releases it
 * in the background once they are released and no call is using it. That is why objects may close
 * in any order, and why no provider call sees a dead handle.
 */
@SuppressWarnings("UnnecessaryLambda") // a constant needs no heap when it is used
public abstract class Resource {
  private static final Logger LOG = LoggerFactory.getLogger(Resource.class);

  // Made now, since they are needed when the heap is full.
  private static final BiConsumer<Resource, List<? extends Resource>> ATTACH = Resource::attach;
  private static final BiConsumer<Resource, Boolean> RELEASE = (resource, _) -> resource.release();
  private static final BiConsumer<Resource, Boolean> ANNOUNCE =
      (resource, _) -> resource.released.complete(null);
  private static final BiConsumer<Resource, RdmaException> ON_CLOSE = Resource::onClose;
  private static final BiConsumer<Resource, RdmaException> CLOSE_CHILDREN =
      (parent, cause) -> parent.children().forEach(child -> child.beginClose(cause));

  private final SpinLock lock = new SpinLock();
  private final String description;
  private final CompletableFuture<@Nullable Void> released = new CompletableFuture<>();
  private final Set<Resource> children = new HashSet<>();
  private final Runnable releaseTask = this::releaseAndDetach;
  private final Steps releaseSteps = new Steps();
  private volatile List<Resource> parents = List.of();

  /**
   * Counts the calls that delay the release. It starts at 1, so that an early fault cannot free a
   * half-built object. {@link #attachTo} drops that 1.
   */
  private int users = 1;

  private boolean releasing;

  private volatile @Nullable RdmaException closeCause;

  protected Resource(String description) {
    this.description = description;
  }

  /**
   * Frees the provider's object, on {@link #releaser()}. It is run again only if it ran out of
   * heap, so one that frees several things does that {@link #inSteps}.
   */
  protected abstract void release();

  /** Runs the steps of the release, from the first that has not yet been completed. */
  protected final void inSteps(Runnable... steps) {
    releaseSteps.run(steps);
  }

  /**
   * Runs when closing begins, before the children begin to close, and again only if it ran out of
   * heap. It must not block.
   */
  protected void onClose(RdmaException cause) {}

  /** Runs when the user calls close, even if this has already closed for another reason. */
  protected void onUsersClose() {}

  /** Runs when the device's port has failed. It must not block. */
  protected void onPortFault(RdmaException cause) {}

  /** Returns whether this must begin to close before the other children of its domain do. */
  protected boolean closesFirst() {
    return false;
  }

  protected Executor releaser() {
    return LibraryThreads.release();
  }

  /**
   * Makes a call during which this resource is not released. Fails if it is closing, or if the heap
   * is full, which would leave something half made.
   */
  public final <T extends @Nullable Object> T use(Supplier<T> call) {
    StackRoom.forNestedCalls();
    Shortage.requireHeap();
    pin();
    try {
      return call.get();
    } finally {
      unpin();
    }
  }

  /** Delays the release until {@link #unpin}. Fails if the resource is closing. */
  public final void pin() {
    try (var _ = lock.hold()) {
      RdmaException cause = closeCause;
      if (cause != null) {
        throw cause.kind() == Kind.CLOSED
            ? new RdmaException(Kind.CLOSED, "the " + description + " is closed")
            : new RdmaException(
                cause.kind(), "the " + description + " has failed: " + cause.getMessage(), cause);
      }
      users++;
    }
  }

  public final void unpin() {
    try (var _ = lock.hold()) {
      users--;
    }
    releaseIfUnused();
  }

  private void releaseIfUnused() {
    try (var _ = lock.hold()) {
      if (closeCause == null || users > 0 || !children.isEmpty() || releasing) {
        return;
      }
      releasing = true;
    }
    releaser().execute(releaseTask);
  }

  /**
   * Becomes a child of parents that the caller has pinned. If one of them has begun to close, this
   * closes too. Every resource does this once, when it is ready to be released.
   */
  public final void attachTo(List<? extends Resource> newParents) {
    Shortage.persist(ATTACH, this, newParents);
    unpin();
  }

  private void attach(List<? extends Resource> newParents) {
    List<Resource> distinct = List.copyOf(new LinkedHashSet<>(newParents));
    try (var _ = lock.hold()) {
      parents = distinct;
    }
    for (Resource parent : distinct) {
      try (var _ = parent.lock.hold()) {
        parent.children.add(this);
      }
      RdmaException cause = parent.closeCause;
      if (cause != null) {
        beginClose(cause);
      }
    }
  }

  /** Begins to close, without waiting. Only the first cause counts. */
  public final void beginClose(RdmaException cause) {
    try (var _ = lock.hold()) {
      if (closeCause != null) {
        return;
      }
      closeCause = cause;
      users++;
    }
    try {
      Shortage.persist(ON_CLOSE, this, cause);
      Shortage.persist(CLOSE_CHILDREN, this, cause);
    } finally {
      unpin();
    }
  }

  /**
   * Begins to close if something that this was made from has. A close reaches its children one at a
   * time, and what the end of one provokes must not pass for the cause of the next one's.
   */
  public final void followParents() {
    RdmaException cause = closeCauseAbove();
    if (cause != null) {
      beginClose(cause);
    }
  }

  private @Nullable RdmaException closeCauseAbove() {
    List<Resource> above = parents;
    RdmaException cause = null;
    for (int i = 0; cause == null && i < above.size(); i++) { // an iterator would need heap
      Resource parent = above.get(i);
      cause = parent.closeCause == null ? parent.closeCauseAbove() : parent.closeCause;
    }
    return cause;
  }

  /** Begins to close because the user asked. */
  public final void beginClose() {
    while (closeCause == null) {
      try {
        beginClose(new RdmaException(Kind.CLOSED, "the " + description + " was closed"));
      } catch (Error e) {
        Shortage.recoverFrom(e);
      }
    }
  }

  /** Closes because the user asked, and waits for the release unless this thread is a poller. */
  public final void close() {
    onUsersClose();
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

  /**
   * Finishes on a library thread, where users' stages must not run. Give users a {@code Milestone}.
   */
  public final CompletableFuture<@Nullable Void> released() {
    return released;
  }

  final List<Resource> children() {
    try (var _ = lock.hold()) {
      return List.copyOf(children);
    }
  }

  @Override
  public String toString() {
    return description;
  }

  private void releaseAndDetach() {
    if (released.isDone()) {
      return; // the executor repeats a task that ran out of heap, but nothing may be freed twice
    }
    try {
      Shortage.persist(RELEASE, this, true);
    } catch (RuntimeException | Error e) {
      Shortage.awaitHeap();
      LOG.warn("Could not release the {}", this, e);
    } finally {
      // Complete the future before leaving the parents, so that whoever waits for a parent finds
      // its children released.
      Shortage.persist(ANNOUNCE, this, true);
      List<Resource> former;
      try (var _ = lock.hold()) {
        former = parents;
      }
      for (int i = 0; i < former.size(); i++) { // an iterator would need heap
        Resource parent = former.get(i);
        try (var _ = parent.lock.hold()) {
          parent.children.remove(this);
        }
        parent.releaseIfUnused();
      }
    }
  }
}
