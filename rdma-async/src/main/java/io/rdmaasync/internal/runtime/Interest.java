package io.rdmaasync.internal.runtime;

import java.lang.invoke.MethodHandles;
import java.lang.invoke.VarHandle;
import java.lang.ref.WeakReference;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Who waits for a {@link ClaimFuture}, and which stages it has. It takes no lock. */
final class Interest {

  private static final Duration FIRST_CHECK = Duration.ofMillis(100);
  private static final Duration LAST_CHECK = Duration.ofMillis(1600);

  private static final VarHandle WAITERS =
      VarHandles.find(MethodHandles.lookup(), "waiters", int.class);
  private static final VarHandle NEWEST =
      VarHandles.find(MethodHandles.lookup(), "newest", ClaimStage.class);

  private volatile int waiters;

  /** The thread whose wait has ended early, until somebody comes back. */
  private volatile @Nullable Thread leftBy;

  private volatile @Nullable ClaimStage<?> newest;
  private volatile @Nullable Thread settingTimeOut;
  private volatile int timeOuts;
  private volatile boolean watched;

  /**
   * Reads each list of stages once. A stage that is added meanwhile would otherwise take the
   * interest from its source without being looked at itself, and the claim would lose its place.
   */
  boolean isWanted(ClaimFuture<?> future) {
    if (newest == null) {
      return isWantedHere(future, null);
    }
    var pending = new ArrayDeque<ClaimFuture<?>>();
    for (ClaimFuture<?> each = future; each != null; each = pending.poll()) {
      Interest interest = each.interest();
      ClaimStage<?> stages = interest.newest;
      if (interest.isWantedHere(each, stages)) {
        return true;
      }
      for (ClaimStage<?> stage = stages; stage != null; stage = stage.older) {
        if (!stage.isGivenUp()) {
          pending.add(stage);
        }
      }
    }
    return false;
  }

  /** Leaves aside these stages, which have an interest of their own. */
  private boolean isWantedHere(ClaimFuture<?> future, @Nullable ClaimStage<?> stages) {
    if (waiters > 0 || (leftBy == null && stages == null)) {
      return true;
    }
    int known = timeOuts;
    for (ClaimStage<?> stage = stages; stage != null; stage = stage.older) {
      known++;
    }
    return future.getNumberOfDependents() > known;
  }

  /** Returns the future, and all stages after it that have not been given up. */
  private static List<ClaimFuture<?>> withLiveStages(ClaimFuture<?> future) {
    var all = new ArrayList<ClaimFuture<?>>();
    all.add(future);
    for (int i = 0; i < all.size(); i++) {
      for (ClaimStage<?> stage = all.get(i).interest().newest; stage != null; stage = stage.older) {
        if (!stage.isGivenUp()) {
          all.add(stage);
        }
      }
    }
    return all;
  }

  /** Returns a thread whose wait, on the future or a stage that is not given up, ended early. */
  static @Nullable Thread lastToLeave(ClaimFuture<?> future) {
    for (ClaimFuture<?> each : withLiveStages(future)) {
      Thread thread = each.interest().leftBy;
      if (thread != null) {
        return thread;
      }
    }
    return null;
  }

  /** Has a future that nobody has used yet count as left, and returns whether it is one. */
  boolean leaveIfUnused(ClaimFuture<?> future) {
    if (waiters > 0
        || newest != null
        || leftBy != null
        || future.getNumberOfDependents() > timeOuts) {
      return false;
    }
    leftBy = Thread.currentThread();
    return true;
  }

  /** Returns whether every chain of stages from the future ends in one that was given up. */
  static boolean hasOnlyCancelledStages(ClaimFuture<?> future) {
    return withLiveStages(future).stream()
        .map(ClaimFuture::interest)
        .allMatch(each -> each.newest != null && each.leftBy == null);
  }

  boolean hasStages() {
    return newest != null;
  }

  /** Returns whether the future had been left. */
  boolean addWaiter() {
    WAITERS.getAndAdd(this, 1);
    return comeBack();
  }

  void leave() {
    leftBy = Thread.currentThread();
    WAITERS.getAndAdd(this, -1);
  }

  /** Returns whether the future had been left. */
  boolean comeBack() {
    if (leftBy == null) {
      return false;
    }
    leftBy = null;
    return true;
  }

  void add(ClaimStage<?> stage) {
    do {
      stage.older = newest;
    } while (!NEWEST.compareAndSet(this, stage.older, stage));
  }

  void setTimeOutBy(@Nullable Thread thread) {
    settingTimeOut = thread;
  }

  /** Returns whether the stage that is being added is a time-out's own, and counts it if so. */
  @SuppressWarnings("NonAtomicVolatileUpdate") // one that is missed only keeps the future wanted
  boolean isSettingTimeOut() {
    if (!Thread.currentThread().equals(settingTimeOut)) {
      return false;
    }
    timeOuts++;
    return true;
  }

  /**
   * {@code anyOf} and {@code allOf} add their stage without telling the future. So while one is out
   * of line and its user keeps it, the timer looks whether it has been given to them.
   */
  void watchForHiddenStages(ClaimFuture<?> future) {
    if (!watched) {
      watched = true;
      var _ = LibraryThreads.schedule(() -> check(future, FIRST_CHECK), FIRST_CHECK);
    }
  }

  private void check(ClaimFuture<?> future, Duration pause) {
    if (future.hasResult()) {
      return;
    }
    if (future.isWanted()) {
      watched = false;
      LibraryThreads.prompt().execute(future::tellRoot);
      return;
    }
    checkLater(
        new WeakReference<>(future),
        pause.compareTo(LAST_CHECK) < 0 ? pause.multipliedBy(2) : pause);
  }

  private static void checkLater(WeakReference<ClaimFuture<?>> reference, Duration pause) {
    Runnable check =
        () -> {
          ClaimFuture<?> future = reference.get();
          if (future != null) {
            future.interest().check(future, pause);
          }
        };
    var _ = LibraryThreads.schedule(check, pause);
  }
}
