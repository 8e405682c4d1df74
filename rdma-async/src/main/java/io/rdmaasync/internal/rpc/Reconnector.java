package io.rdmaasync.internal.rpc;

import io.rdmaasync.Connector;
import io.rdmaasync.QueuePair;
import io.rdmaasync.RdmaException;
import io.rdmaasync.RdmaException.Kind;
import io.rdmaasync.internal.runtime.LibraryThreads;
import io.rdmaasync.internal.runtime.Shortage;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ThreadLocalRandom;
import java.util.function.BiConsumer;
import org.jspecify.annotations.Nullable;

/** Connects a client when calls wait, with growing pauses. The client's lock guards it. */
final class Reconnector {
  private static final long FIRST_PAUSE_NANOS = 50_000_000;

  private final ClientCore client;
  private final Connector connector;

  /** Whether an attempt is under way or waits for its time. */
  private boolean busy;

  private int planned;
  private @Nullable CompletableFuture<QueuePair> attempt;
  private long nextPauseNanos = FIRST_PAUSE_NANOS;
  private long notBefore = System.nanoTime();

  Reconnector(ClientCore client, Connector connector) {
    this.client = client;
    this.connector = connector;
  }

  void connectSoon() {
    if (!busy) {
      int number = ++planned;
      client.deadlines.add(
          Math.max(0, notBefore - System.nanoTime()),
          () -> LibraryThreads.prompt().execute(() -> connect(number)));
      busy = true;
    }
  }

  /** Has the next attempt come at once. */
  void reset() {
    nextPauseNanos = 0;
  }

  /** Notes that an attempt has failed or a connection has ended. */
  void backOff() {
    long longest = client.options.maxReconnectDelay().toNanos();
    long pause = Math.min(nextPauseNanos, longest);
    // Clients that lost the same server should not all return at the same moment.
    notBefore = System.nanoTime() + pause - ThreadLocalRandom.current().nextLong(pause / 4 + 1);
    nextPauseNanos = Math.max(FIRST_PAUSE_NANOS, 2 * pause);
  }

  void stop() {
    CompletableFuture<QueuePair> given = attempt;
    if (given != null) {
      LibraryThreads.prompt().execute(() -> given.cancel(false));
    }
  }

  private void connect(int number) {
    try (var _ = client.lock.hold()) {
      if (number != planned || !busy) {
        return; // planning it threw half way, and two attempts would make two connections
      }
      if (!client.hasCalls()) {
        busy = false;
        return;
      }
    }
    BiConsumer<QueuePair, @Nullable Throwable> conclude = this::conclude;
    CompletableFuture<QueuePair> started = connector.connect();
    try (var _ = client.lock.hold()) {
      attempt = started;
      if (client.isClosing()) {
        stop();
      }
    }
    LibraryThreads.whenDone(started, conclude);
  }

  private void conclude(QueuePair queuePair, @Nullable Throwable error) {
    CallChannel channel = null;
    try (var _ = client.lock.hold()) {
      busy = false;
      attempt = null;
      if (error != null) {
        fail(
            error instanceof RdmaException known
                ? known
                : new RdmaException(Kind.UNREACHABLE, "cannot connect: " + error, error));
        return;
      }
      try {
        channel = client.connected(queuePair);
      } catch (RuntimeException | Error e) {
        CallChannel.abort(queuePair, e);
        fail(Shortage.explain(e));
      }
    }
    if (channel != null) {
      channel.start();
    }
  }

  private void fail(RdmaException cause) {
    backOff();
    client.failWaiting(cause);
  }
}
