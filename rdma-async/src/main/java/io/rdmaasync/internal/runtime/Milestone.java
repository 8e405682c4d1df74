package io.rdmaasync.internal.runtime;

import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionStage;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * An internal future that users can watch, such as the end of a queue pair. Its own stages are the
 * library's, and do not block. Users get {@link #forUsers}.
 */
public final class Milestone<T extends @Nullable Object> extends CompletableFuture<T> {
  private final Supplier<String> what;
  private volatile @Nullable SharedFuture<T> shared;

  /** Takes what the users' future is printed as. */
  public Milestone(Supplier<String> what) {
    this.what = what;
  }

  /** Returns a milestone that is reached when the stage finishes. */
  public static <T extends @Nullable Object> Milestone<T> at(
      CompletionStage<T> stage, Supplier<String> what) {
    var milestone = new Milestone<T>(what);
    LibraryThreads.forward(stage, milestone);
    return milestone;
  }

  /**
   * Returns the one future that all users share until this is reached, so that asking in a loop
   * piles nothing up. They cannot finish it, and their stages never run on the thread that does.
   */
  public CompletableFuture<T> forUsers() {
    if (isDone()) {
      RdmaFuture<T> done = RdmaFuture.standingFor(what);
      LibraryThreads.forward(this, done);
      return done;
    }
    SharedFuture<T> known = shared;
    if (known != null) {
      return known;
    }
    // If two threads get here at once, the future that is replaced still finishes.
    var created = new SharedFuture<T>(what);
    LibraryThreads.whenDone(this, created::announce);
    shared = created;
    return created;
  }
}
