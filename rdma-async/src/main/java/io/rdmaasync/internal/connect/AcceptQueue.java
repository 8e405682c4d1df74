package io.rdmaasync.internal.connect;

import io.rdmaasync.QueuePair;
import io.rdmaasync.RdmaException;
import io.rdmaasync.RdmaException.Kind;
import io.rdmaasync.internal.base.Handover;
import io.rdmaasync.internal.base.LibraryThreads;
import io.rdmaasync.internal.base.RdmaFuture;
import io.rdmaasync.internal.provider.Shortage;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.SequencedSet;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.function.BiConsumer;

/**
 * Pairs established connections with calls of {@code accept()}, each in order. As on a listening
 * socket, a connection that has ended meanwhile is handed out too: it may have received something.
 */
@SuppressWarnings("UndefinedEquals") // the futures are ours, and compare by identity
final class AcceptQueue {
  // Made now, since they are needed when the heap is full.
  private static final BiConsumer<AcceptQueue, QueuePair> PLACE = AcceptQueue::place;
  private static final BiConsumer<Set<CompletableFuture<QueuePair>>, CompletableFuture<QueuePair>>
      ADD = Set::add;

  private final int limit;
  private final SequencedSet<QueuePair> ready = new LinkedHashSet<>();
  private final SequencedSet<CompletableFuture<QueuePair>> waiting = new LinkedHashSet<>();
  private int reserved;
  private boolean closed;

  AcceptQueue(int limit) {
    this.limit = limit;
  }

  static RdmaException closedError() {
    return new RdmaException(Kind.CLOSED, "the acceptor is closed");
  }

  synchronized CompletableFuture<QueuePair> take() {
    var future = new RdmaFuture<QueuePair>();
    if (closed) {
      future.completeExceptionally(closedError());
    } else if (ready.isEmpty()) {
      LibraryThreads.whenDone(future, (_, _) -> forget(future));
      Shortage.persist(ADD, waiting, future);
    } else {
      future.complete(ready.removeFirst());
    }
    return future;
  }

  private synchronized void forget(CompletableFuture<QueuePair> future) {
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

  /** Takes a place, which {@link #fill} or {@link #release} gives back. */
  synchronized void reserve() {
    checkRoom();
    reserved++;
  }

  synchronized void release() {
    reserved--;
  }

  /** Gives the connection to the oldest accept that still wants one, on this thread. */
  void fill(QueuePair queuePair) {
    release();
    Shortage.persist(PLACE, this, queuePair);
  }

  private void place(QueuePair queuePair) {
    while (true) {
      CompletableFuture<QueuePair> taker;
      synchronized (this) {
        if (closed) {
          break;
        }
        if (waiting.isEmpty()) {
          ready.add(queuePair);
          return;
        }
        taker = waiting.removeFirst();
      }
      if (Handover.give(taker, queuePair)) {
        return;
      }
    }
    queuePair.close();
  }

  /** Never blocks. The future finishes when the connections that nobody took are closed. */
  synchronized CompletableFuture<Void> close() {
    closed = true;
    for (var taker : waiting) {
      LibraryThreads.prompt().execute(() -> taker.completeExceptionally(closedError()));
    }
    waiting.clear();
    var unaccepted = List.copyOf(ready);
    var emptied =
        unaccepted.isEmpty()
            ? RdmaFuture.done()
            : CompletableFuture.runAsync(
                () -> unaccepted.forEach(QueuePair::close), LibraryThreads.prompt());
    ready.clear();
    return emptied;
  }
}
