package io.rdmaasync.internal.queue;

import static java.util.Objects.requireNonNull;

import io.rdmaasync.internal.memory.Hold;
import io.rdmaasync.internal.provider.Completions;
import io.rdmaasync.internal.runtime.LibraryThreads;
import io.rdmaasync.internal.runtime.Recovery;
import io.rdmaasync.internal.runtime.Shortage;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import java.util.concurrent.atomic.AtomicInteger;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * The futures that one round of polling has to finish, in the order of their completions.
 *
 * <p>The polling lock guards it. A waiter finishes them from the front for as long as that runs no
 * stage, and passes the rest to the poller together with the lock. So the order holds whoever
 * polls. Users' stages run only from {@link #run}.
 */
public final class CompletionBatch implements Finisher {
  private static final Logger LOG = LoggerFactory.getLogger(CompletionBatch.class);
  private static final Recovery FINISHING_FAILED = new Recovery(LOG, "Finishing a future failed");
  private static final int CAPACITY = 4 * Completions.CAPACITY;

  private final List<CompletableFuture<?>> calls = new ArrayList<>();
  private final List<CompletionListener.OfQueue> listeners = new ArrayList<>();
  private final AtomicInteger position = new AtomicInteger();
  private final ResultSetter setter = new CurrentEntry();

  /** Pairs of a future and its outcome. */
  private @Nullable Object[] entries = new Object[2 * CAPACITY];

  private int end;

  private Hold hold = Hold.NOTHING;
  private int holders;
  private boolean unparked;

  /** Reads the entry by its index, since storing references would cost the collector's barriers. */
  private final class CurrentEntry extends ResultSetter {
    @Override
    CompletableFuture<?> target() {
      return futureAt(position.getPlain());
    }

    @Override
    @Nullable Object value() {
      return entries[position.getPlain() + 1];
    }
  }

  @Override
  public void add(PolledFuture<?> future, @Nullable Object outcome) {
    if (end == entries.length) {
      entries = Arrays.copyOf(entries, end * 2);
    }
    entries[end++] = future;
    entries[end++] = outcome;
  }

  /** Has the listener run once this round's completions have been taken. */
  public void addListener(CompletionListener.OfQueue listener) {
    listeners.add(listener);
  }

  /** Adds a thread that waits until all futures here have been finished. */
  void addCall(CompletableFuture<?> call) {
    calls.add(call);
  }

  /**
   * Releases an operation's hold by the next {@link #endPolling}. Operations in a row mostly hold
   * the same region, and an atomic update for each would make the poller's cache misses wait for
   * one another.
   */
  @SuppressWarnings("ReferenceEquality") // the very same hold
  public void releaseSoon(Hold next) {
    if (next != hold) {
      releaseHolds();
      hold = next;
    }
    holders++;
  }

  /** Does the library's own work on the completions, which comes before any future finishes. */
  void endPolling() {
    releaseHolds();
    if (listeners.isEmpty()) {
      return;
    }
    for (int i = 0; i < listeners.size(); i++) {
      CompletionListener.OfQueue listener = listeners.get(i);
      try {
        listener.onCompletion(this);
      } catch (RuntimeException | Error e) {
        listener.onError(Shortage.explain(e));
      }
    }
    listeners.clear();
  }

  private void releaseHolds() {
    if (holders > 0) {
      hold.release(holders);
      holders = 0;
      hold = Hold.NOTHING;
    }
  }

  boolean isEmpty() {
    return end == 0 && calls.isEmpty();
  }

  /** Returns how far {@link #run} has come, by which the watchdog notices a blocked stage. */
  int position() {
    return position.getOpaque();
  }

  /**
   * Returns a copy of what {@link #run} has not got past. The future that it is stuck in is
   * included: finishing it again runs the stages that wait behind the stuck one.
   */
  CompletionBatch rest() {
    var rest = new CompletionBatch();
    copyRestTo(rest);
    rest.calls.addAll(calls);
    return rest;
  }

  void copyRestTo(CompletionBatch other) {
    for (int i = position(); i < end; i += 2) {
      other.add(futureAt(i), entries[i + 1]);
    }
  }

  /** Finishes what a waiter may, and returns false if the poller must {@link #run} the rest. */
  boolean finishWithoutStages() {
    if (end == 0) {
      return true;
    }

    for (int i = 0; i < end; i += 2) {
      PolledFuture<?> future = futureAt(i);
      position.setOpaque(i);
      unparked |= future.hasParkedThread();
      if (!future.finishWithoutStages(setter)) {
        return false;
      }
    }

    clear();
    return true;
  }

  /** Returns whether a waiter has unparked a thread since the last call. */
  boolean takeUnparked() {
    if (!unparked) {
      return false;
    }
    unparked = false;
    return true;
  }

  /** Finishes the futures and runs their stages, on the poller's thread or the executor. */
  void run(@Nullable Executor executor) {
    for (int i = position(); i < end; i += 2) {
      position.setOpaque(i);
      PolledFuture<?> future = futureAt(i);

      finishEntry(future, entries[i + 1], executor);
    }

    for (int i = 0; i < calls.size(); i++) {
      calls.get(i).complete(null);
    }
  }

  private static void finishEntry(
      PolledFuture<?> future, @Nullable Object outcome, @Nullable Executor executor) {
    while (true) {
      try {
        if (executor == null) {
          future.finish(outcome);
        } else {
          dispatch(executor, future, outcome);
        }
        return;
      } catch (RuntimeException | Error e) {
        FINISHING_FAILED.after(e);
        if (!Shortage.isOutOfMemory(e)) {
          return;
        }
      }
    }
  }

  void clear() {
    Arrays.fill(entries, 0, end, null);
    end = 0;
    position.setOpaque(0);
    calls.clear();
    if (entries.length > 2 * CAPACITY) {
      entries = new Object[2 * CAPACITY];
    }
  }

  private PolledFuture<?> futureAt(int index) {
    return (PolledFuture<?>) requireNonNull(entries[index]);
  }

  private static void dispatch(
      Executor executor, PolledFuture<?> future, @Nullable Object outcome) {
    Runnable task = () -> future.finish(outcome);
    try {
      executor.execute(task);
    } catch (RuntimeException e) {
      LibraryThreads.prompt().execute(task);
    }
  }
}
