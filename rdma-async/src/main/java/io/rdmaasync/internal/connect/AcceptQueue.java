package io.rdmaasync.internal.connect;

import io.rdmaasync.RdmaException;
import io.rdmaasync.RdmaException.Kind;
import io.rdmaasync.internal.runtime.Handover;
import io.rdmaasync.internal.runtime.LibraryThreads;
import io.rdmaasync.internal.runtime.RdmaFuture;
import io.rdmaasync.internal.runtime.SpinLock;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.SequencedSet;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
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
  /** A full queue refuses peers only if nobody has accepted for this long. Else they wait. */
  private static final long STALL_NANOS = TimeUnit.SECONDS.toNanos(5);

  private final SpinLock lock = new SpinLock();
  private final int limit;
  private final Function<Established, T> view;
  private final SequencedSet<Established> ready = new LinkedHashSet<>();
  private final SequencedSet<CompletableFuture<T>> waiting = new LinkedHashSet<>();

  /** The handshakes that wait for room. */
  private final SequencedSet<CompletableFuture<Boolean>> turns = new LinkedHashSet<>();

  private long lastTaken = System.nanoTime() - STALL_NANOS;
  private int reserved;
  private @Nullable RdmaException closedFor;

  AcceptQueue(int limit, Function<Established, T> view) {
    this.limit = limit;
    this.view = view;
  }

  static RdmaException closedError() {
    return new RdmaException(Kind.CLOSED, "the acceptor is closed");
  }

  CompletableFuture<T> take(Supplier<String> description) {
    RdmaFuture<T> future = RdmaFuture.standingFor(description);
    LibraryThreads.whenDone(future, (_, _) -> forget(future));
    try (var _ = lock.hold()) {
      if (closedFor != null) {
        future.completeExceptionally(closedFor);
      } else if (ready.isEmpty()) {
        waiting.add(future);
      } else {
        future.complete(view.apply(ready.removeFirst()));
        lastTaken = System.nanoTime();
      }
    }
    offerRoom();
    return future;
  }

  private void forget(CompletableFuture<?> future) {
    try (var _ = lock.hold()) {
      waiting.remove(future);
      turns.remove(future);
    }
  }

  private boolean isFull() {
    return ready.size() + reserved >= limit + waiting.size();
  }

  /** Throws if the queue is full, and nobody is emptying it. */
  void checkRoom() {
    try (var _ = lock.hold()) {
      if (isFull() && waiting.isEmpty() && System.nanoTime() - lastTaken >= STALL_NANOS) {
        throw new RdmaException(
            Kind.REJECTED,
            "the acceptor is full: %d connections wait for accept() (maxUnaccepted); try again later"
                .formatted(limit));
      }
    }
  }

  /**
   * Reserves room for one connection, until {@link #fill} or {@link #release}, and returns null. If
   * there is none, it returns a future that says when to try again, or throws as {@link
   * #checkRoom}.
   */
  @Nullable CompletableFuture<?> reserve() {
    try (var _ = lock.hold()) {
      if (!isFull()) {
        reserved++;
        return null;
      }
      checkRoom();
      var turn = new CompletableFuture<Boolean>();
      LibraryThreads.whenDone(turn, (_, _) -> forget(turn));
      turns.add(turn);
      return turn;
    }
  }

  void release() {
    try (var _ = lock.hold()) {
      reserved--;
    }
    offerRoom();
  }

  private void offerRoom() {
    CompletableFuture<Boolean> turn;
    try (var _ = lock.hold()) {
      if (turns.isEmpty() || isFull()) {
        return;
      }
      turn = turns.removeFirst();
    }
    turn.complete(true);
  }

  /** Gives the connection to the oldest accept that still wants one, on this thread. */
  void fill(Established connection) {
    try {
      if (!place(connection)) {
        connection.close();
      }
    } catch (RuntimeException | Error e) {
      connection.close();
      throw e;
    }
  }

  private boolean place(Established connection) {
    for (int freed = 1; ; freed = 0) {
      CompletableFuture<T> taker;
      try (var _ = lock.hold()) {
        reserved -= freed;
        if (closedFor != null) {
          return false;
        }
        if (waiting.isEmpty()) {
          return ready.add(connection);
        }
        taker = waiting.removeFirst();
        lastTaken = System.nanoTime();
      }
      if (Handover.give(taker, view.apply(connection))) {
        return true;
      }
    }
  }

  /** Never blocks. The future finishes when the connections that nobody took are closed. */
  CompletableFuture<Void> close(RdmaException cause) {
    try (var _ = lock.hold()) {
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
}
