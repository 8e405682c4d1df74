package io.rdmaasync.internal.queue;

import static java.util.Objects.requireNonNull;

import io.rdmaasync.RdmaException;
import io.rdmaasync.internal.base.LibraryThreads;
import io.rdmaasync.internal.memory.Hold;
import io.rdmaasync.internal.provider.Completions;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import java.util.concurrent.atomic.AtomicInteger;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** What one turn of a poller has to finish. Users' stages run only from {@link #run}. */
public final class CompletionBatch {
  private static final Logger LOG = LoggerFactory.getLogger(CompletionBatch.class);
  private static final int CAPACITY = 4 * Completions.CAPACITY;

  private final List<CompletableFuture<?>> calls = new ArrayList<>();
  private final AtomicInteger position = new AtomicInteger();

  /** Pairs of an operation and its outcome. */
  private @Nullable Object[] entries = new Object[2 * CAPACITY];

  private int end;
  private Hold hold = Hold.NOTHING;
  private int holders;
  private int unawaited;

  /** Adds an operation with its result or {@link RdmaException}. */
  public void add(Operation<?> operation, @Nullable Object outcome) {
    if (end == entries.length) {
      entries = Arrays.copyOf(entries, end * 2);
    }
    unawaited = operation.isAwaited() ? 0 : Math.min(unawaited + 1, CAPACITY);
    entries[end++] = operation;
    entries[end++] = outcome;
  }

  /** Adds a thread that waits until all operations here have been finished. */
  void addCall(CompletableFuture<?> call) {
    calls.add(call);
  }

  /** Returns how many of the latest operations, in a row, nobody was waiting for. */
  int unawaited() {
    return unawaited;
  }

  /**
   * Releases an operation's hold by the next {@link #releaseHolds}. Operations in a row mostly hold
   * the same region, and an atomic update for each would make the poller's cache misses wait for
   * one another.
   */
  @SuppressWarnings("ReferenceEquality") // the very same hold
  void releaseSoon(Hold next) {
    if (next != hold) {
      releaseHolds();
      hold = next;
    }
    holders++;
  }

  void releaseHolds() {
    if (holders > 0) {
      hold.release(holders);
      holders = 0;
    }
    hold = Hold.NOTHING;
  }

  boolean isEmpty() {
    return end == 0 && calls.isEmpty();
  }

  /** Returns how far {@link #run} has come. The watchdog asks. */
  int position() {
    return position.getOpaque();
  }

  /**
   * Returns a copy of what {@link #run} has not got past. The operation that it is stuck in is
   * included: finishing it again runs the stages that wait behind the stuck one.
   */
  CompletionBatch rest() {
    var rest = new CompletionBatch();
    for (int i = position(); i < end; i += 2) {
      rest.add(operationAt(i), entries[i + 1]);
    }
    rest.calls.addAll(calls);
    return rest;
  }

  void run(@Nullable Executor executor) {
    for (int i = 0; i < end; i += 2) {
      position.setOpaque(i);
      try {
        if (executor == null) {
          operationAt(i).finish(entries[i + 1]);
        } else {
          dispatch(executor, operationAt(i), entries[i + 1]);
        }
      } catch (RuntimeException | Error e) {
        LOG.error("Finishing a future failed", e);
      }
    }
    for (int i = 0; i < calls.size(); i++) {
      calls.get(i).complete(null);
    }
  }

  void clear() {
    if (entries.length > 2 * CAPACITY) {
      entries = new Object[2 * CAPACITY];
    } else {
      Arrays.fill(entries, 0, end, null);
    }
    end = 0;
    position.setOpaque(0);
    calls.clear();
  }

  private Operation<?> operationAt(int index) {
    return (Operation<?>) requireNonNull(entries[index]);
  }

  private static void dispatch(
      Executor executor, Operation<?> operation, @Nullable Object outcome) {
    Runnable task = () -> operation.finish(outcome);
    try {
      executor.execute(task);
    } catch (RuntimeException e) {
      LibraryThreads.virtual().execute(task);
    }
  }
}
