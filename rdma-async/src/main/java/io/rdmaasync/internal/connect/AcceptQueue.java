package io.rdmaasync.internal.connect;

import io.rdmaasync.RdmaException;
import io.rdmaasync.RdmaException.Kind;
import io.rdmaasync.internal.runtime.Handover;
import io.rdmaasync.internal.runtime.LibraryThreads;
import io.rdmaasync.internal.runtime.RdmaFuture;
import io.rdmaasync.internal.runtime.Shortage;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.SequencedSet;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.function.BiConsumer;
import java.util.function.Function;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * Pairs established connections with calls of {@code accept()}, each in order. As on a listening
 * socket, a connection that has ended meanwhile is handed out too: it may have received something.
 *
 * @param <T> what a caller is given of a connection
 */
@SuppressWarnings("UndefinedEquals") // the futures are ours, and compare by identity
final class AcceptQueue<T> {
  // These are made in advance because making a lambda would fail when the heap is full.
  private static final BiConsumer<AcceptQueue<?>, Established> PLACE = AcceptQueue::place;
  private final BiConsumer<Set<CompletableFuture<T>>, CompletableFuture<T>> add = Set::add;

  private final int limit;
  private final Function<Established, T> view;
  private final SequencedSet<Established> ready = new LinkedHashSet<>();
  private final SequencedSet<CompletableFuture<T>> waiting = new LinkedHashSet<>();
  private int reserved;
  private @Nullable RdmaException closedFor;

  AcceptQueue(int limit, Function<Established, T> view) {
    this.limit = limit;
    this.view = view;
  }

  static RdmaException closedError() {
    return new RdmaException(Kind.CLOSED, "the acceptor is closed");
  }

  synchronized CompletableFuture<T> take(Supplier<String> description) {
    RdmaFuture<T> future = RdmaFuture.standingFor(description);
    if (closedFor != null) {
      future.completeExceptionally(closedFor);
    } else if (ready.isEmpty()) {
      LibraryThreads.whenDone(future, (_, _) -> forget(future));
      Shortage.persist(add, waiting, future);
    } else {
      future.complete(view.apply(ready.removeFirst()));
    }
    return future;
  }

  private synchronized void forget(CompletableFuture<T> future) {
    waiting.remove(future);
  }

  /** Throws if one more connection would be too many. */
  synchronized void checkRoom() {
    if (ready.size() + reserved >= limit + waiting.size()) {
      throw new RdmaException(
          Kind.REJECTED,
          "the acceptor is full: %d connections wait for accept() (maxUnaccepted); try again later"
              .formatted(limit));
    }
  }

  /** Reserves room for one connection, until {@link #fill} or {@link #release}. */
  synchronized void reserve() {
    checkRoom();
    reserved++;
  }

  synchronized void release() {
    reserved--;
  }

  /** Gives the connection to the oldest accept that still wants one, on this thread. */
  void fill(Established connection) {
    release();
    Shortage.persist(PLACE, this, connection);
  }

  private void place(Established connection) {
    while (true) {
      CompletableFuture<T> taker;
      synchronized (this) {
        if (closedFor != null) {
          break;
        }
        if (waiting.isEmpty()) {
          ready.add(connection);
          return;
        }
        taker = waiting.removeFirst();
      }
      if (Handover.give(taker, view.apply(connection))) {
        return;
      }
    }
    connection.close();
  }

  /** Never blocks. The future finishes when the connections that nobody took are closed. */
  synchronized CompletableFuture<Void> close(RdmaException cause) {
    if (closedFor == null) {
      closedFor = cause.kind() == Kind.CLOSED ? closedError() : cause;
    }
    RdmaException error = closedFor;
    for (var taker : waiting) {
      LibraryThreads.prompt().execute(() -> taker.completeExceptionally(error));
    }
    waiting.clear();
    var unaccepted = List.copyOf(ready);
    var emptied =
        unaccepted.isEmpty()
            ? RdmaFuture.done()
            : CompletableFuture.runAsync(
                () -> unaccepted.forEach(Established::close), LibraryThreads.prompt());
    ready.clear();
    return emptied;
  }
}
