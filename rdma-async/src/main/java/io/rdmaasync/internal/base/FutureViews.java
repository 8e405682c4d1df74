package io.rdmaasync.internal.base;

import java.lang.ref.WeakReference;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.SequencedSet;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionStage;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * Hands an internal future to users, each of whom gets a view of their own.
 *
 * <p>A view that is cancelled or times out is forgotten at once. A dropped one cannot be told from
 * one that is kept for later, so when views pile up, those that nothing depends on become
 * <em>idle</em>: they are held only weakly, and finish if their user still has them. Adding a stage
 * to an idle view makes it strong again.
 *
 * <p>{@code anyOf} and {@code allOf} add their stage without telling the view. So that they work,
 * the first views never become idle, and nor do a live thread's newest. Any other must be kept
 * reachable by a user who passes it to them.
 */
@SuppressWarnings("UndefinedEquals") // the futures are ours, and compare by identity
public final class FutureViews<T extends @Nullable Object> {
  /** So many views are always held strongly, and so many more may come between two sweeps. */
  private static final int FEW = 128;

  /** The newest views of each live thread that are held strongly. */
  private static final int NEWEST = 4;

  @SuppressWarnings("UnnecessaryLambda") // made while there is heap for it
  private static final Supplier<String> UNNAMED = () -> "future";

  /** By their source, until that is done. */
  private static final Map<CompletableFuture<?>, FutureViews<?>> OPEN = new ConcurrentHashMap<>();

  /** Oldest first. */
  private SequencedSet<View<T>> strong = new LinkedHashSet<>();

  /** The views of a group refer to it, so that many share the cost of one weak reference. */
  private final List<WeakReference<List<View<T>>>> idleGroups = new ArrayList<>();

  private int sweepAbove = 2 * FEW;
  private boolean finished;

  private FutureViews() {}

  /**
   * Returns a user's own view of an internal future. Completing the view leaves the source alone,
   * and its stages run on {@link LibraryThreads#prompt}, never on the thread that finishes the
   * source. The source must finish some day, and be the same object from call to call.
   */
  public static <T extends @Nullable Object> RdmaFuture<T> following(CompletableFuture<T> source) {
    return following(source, UNNAMED);
  }

  /** Does {@link #following(CompletableFuture)}, with a view that prints what it stands for. */
  public static <T extends @Nullable Object> RdmaFuture<T> following(
      CompletableFuture<T> source, Supplier<String> what) {
    if (!source.isDone()) {
      var view = new View<>(of(source), what);
      if (view.owner.hold(view)) {
        return view;
      }
    }
    RdmaFuture<T> done = RdmaFuture.standingFor(what);
    LibraryThreads.whenDone(source, (value, error) -> finish(done, value, error));
    return done;
  }

  @SuppressWarnings("unchecked") // each source maps to views of its own type
  private static <T extends @Nullable Object> FutureViews<T> of(CompletableFuture<T> source) {
    var views = (FutureViews<T>) OPEN.get(source);
    if (views != null) {
      return views;
    }
    var created = new FutureViews<T>();
    LibraryThreads.whenDone(
        source,
        (value, error) -> {
          OPEN.remove(source);
          created.finishAll(value, error);
        });
    // If two threads get here at once, the one that is replaced still finishes its views.
    OPEN.put(source, created);
    if (source.isDone()) {
      OPEN.remove(source);
    }
    return created;
  }

  /** Holds the view strongly, as this thread's newest, unless the source has finished. */
  private synchronized boolean hold(View<T> view) {
    if (finished) {
      return false;
    }
    view.user = Thread.currentThread();
    strong.addLast(view);
    if (strong.size() > sweepAbove) {
      sweep();
    }
    return true;
  }

  private synchronized void forget(View<T> view) {
    strong.remove(view);
    sweepAbove = Math.min(sweepAbove, 2 * Math.max(FEW, strong.size()));
  }

  private void sweep() {
    var kept = new LinkedHashSet<View<T>>();
    var group = new ArrayList<View<T>>();
    var seen = new HashMap<Thread, Integer>();
    int older = strong.size();
    for (View<T> view : strong.reversed()) {
      older--;
      boolean isNew = view.user.isAlive() && seen.merge(view.user, 1, Integer::sum) <= NEWEST;
      if (older < FEW || isNew || view.getNumberOfDependents() > 0) {
        kept.addFirst(view);
      } else if (view.group == null) {
        group.add(view);
      }
    }
    idleGroups.removeIf(reference -> reference.refersTo(null));
    idleGroups.add(new WeakReference<>(group));
    group.forEach(view -> view.group = group);
    strong = kept;
    sweepAbove = kept.size() + Math.max(FEW, kept.size() - FEW);
  }

  private synchronized void finishAll(T value, @Nullable Throwable error) {
    finished = true;
    for (var reference : idleGroups) {
      List<View<T>> group = reference.get();
      if (group != null) {
        strong.addAll(group);
      }
    }
    idleGroups.clear();
    for (View<T> view : strong) {
      LibraryThreads.prompt().execute(() -> finish(view, value, error));
    }
    strong.clear();
  }

  private static <T extends @Nullable Object> void finish(
      CompletableFuture<T> view, T value, @Nullable Throwable error) {
    if (error == null) {
      view.complete(value);
    } else {
      view.completeExceptionally(LibraryThreads.unwrap(error));
    }
  }

  private static final class View<T extends @Nullable Object> extends RdmaFuture<T> {
    final FutureViews<T> owner;
    private final Supplier<String> what;

    // Guarded by the owner.
    Thread user = Thread.currentThread();
    @Nullable List<View<T>> group;

    View(FutureViews<T> owner, Supplier<String> what) {
      this.owner = owner;
      this.what = what;
    }

    @Override
    protected String describe() {
      return what.get();
    }

    /** Every stage that is added to this view begins here. */
    @Override
    public <U> CompletableFuture<U> newIncompleteFuture() {
      holdUnlessDone();
      return super.newIncompleteFuture();
    }

    /** Every stage that takes this view as its argument begins here. */
    @Override
    public CompletableFuture<T> toCompletableFuture() {
      holdUnlessDone();
      return this;
    }

    @Override
    public CompletionStage<T> minimalCompletionStage() {
      holdUnlessDone();
      return super.minimalCompletionStage();
    }

    private void holdUnlessDone() {
      if (!isDone()) {
        owner.hold(this);
      }
    }

    @Override
    public boolean complete(T value) {
      return forgotten(super.complete(value));
    }

    @Override
    public boolean completeExceptionally(Throwable error) {
      return forgotten(super.completeExceptionally(error));
    }

    @Override
    public boolean cancel(boolean mayInterruptIfRunning) {
      return forgotten(super.cancel(mayInterruptIfRunning));
    }

    private boolean forgotten(boolean result) {
      owner.forget(this);
      return result;
    }
  }
}
