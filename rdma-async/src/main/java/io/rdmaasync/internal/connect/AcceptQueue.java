package io.rdmaasync.internal.connect;

import io.rdmaasync.RdmaException;
import io.rdmaasync.RdmaException.Kind;
import io.rdmaasync.internal.runtime.LibraryThreads;
import io.rdmaasync.internal.runtime.RdmaFuture;
import io.rdmaasync.internal.runtime.SpinLock;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.SequencedSet;
import java.util.concurrent.CompletableFuture;
import java.util.function.Function;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * Pairs established connections with calls of {@code accept()}, each in order. As on a listening
 * socket, a connection that has ended meanwhile is handed out too: it may have received something.
 *
 * <p>An accept that nobody waits for any more steps out of line, and takes nothing.
 *
 * @param <T> what a caller is given of a connection
 */
@SuppressWarnings("UndefinedEquals") // the futures are ours, and compare by identity
final class AcceptQueue<T> {
  private final SpinLock lock = new SpinLock();
  private final int limit;
  private final Function<Established, T> view;
  private final SequencedSet<Established> ready = new LinkedHashSet<>();
  private final SequencedSet<Accept> waiting = new LinkedHashSet<>();

  /** The handshakes that wait for room. */
  private final SequencedSet<CompletableFuture<Boolean>> turns = new LinkedHashSet<>();

  private final Runnable offerRoom = this::offerRoom;
  private boolean hasBeenAsked;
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
    var accept = new Accept(description);
    accept.reconsider();
    return accept;
  }

  private final class Accept extends ConnectionClaim<T> {
    Accept(Supplier<String> description) {
      super(lock, description);
    }

    @Override
    Runnable stepIn() {
      hasBeenAsked = true;
      RdmaException cause = closedFor;
      if (cause != null) {
        return () -> completeExceptionally(cause);
      }
      if (ready.isEmpty()) {
        waiting.add(this);
      } else {
        take(ready.removeFirst());
      }
      return offerRoom;
    }

    void take(Established connection) {
      match(view.apply(connection));
    }

    @Override
    void stepOut() {
      waiting.remove(this);
    }

    @Override
    @Nullable Runnable leave() {
      stepOut();
      return null;
    }
  }

  private boolean isFull() {
    return ready.size() + reserved >= limit + waiting.size();
  }

  /**
   * Throws if the queue is full and the program has never accepted. One that has may only be held
   * up, by a pause or by the very burst that fills the queue, so its peers wait for room.
   */
  void checkRoom() {
    try (var _ = lock.hold()) {
      if (isFull() && !hasBeenAsked) {
        throw fullError();
      }
    }
  }

  RdmaException fullError() {
    return new RdmaException(
        Kind.REJECTED,
        "the acceptor is full: %d connections wait for accept() (maxUnaccepted); try again later"
            .formatted(limit));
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
      turns.add(turn);
      return turn;
    }
  }

  /** Leaves the line. Room that was offered meanwhile goes to the next in it. */
  void giveUp(CompletableFuture<?> turn) {
    try (var _ = lock.hold()) {
      turns.remove(turn);
    }
    offerRoom();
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
    Accept taker = null;
    boolean placed = false;
    try (var _ = lock.hold()) {
      reserved--;
      while (taker == null && !waiting.isEmpty()) {
        Accept oldest = waiting.removeFirst();
        taker = oldest.isWanted() ? oldest : null;
      }
      if (taker != null) {
        taker.take(connection);
      }
      placed = taker != null || (closedFor == null && ready.add(connection));
    } finally {
      if (!placed) {
        connection.close();
      }
    }
    if (taker != null) {
      taker.finish();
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
