package io.rdmaasync.internal.connect;

import io.rdmaasync.Acceptor;
import io.rdmaasync.Counters;
import io.rdmaasync.QueuePair;
import io.rdmaasync.RdmaException;
import io.rdmaasync.RdmaException.Kind;
import io.rdmaasync.internal.runtime.LibraryThreads;
import io.rdmaasync.internal.runtime.LimitedLog;
import io.rdmaasync.internal.runtime.Milestone;
import io.rdmaasync.internal.runtime.Recovery;
import io.rdmaasync.internal.runtime.Shortage;
import java.time.Duration;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicInteger;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;
import org.slf4j.event.Level;

/** Runs {@link Acceptor#serve}: one virtual thread that accepts, and one for each connection. */
final class AcceptLoop {
  private static final Logger LOG = LoggerFactory.getLogger(Acceptor.class);
  private static final Recovery ACCEPT_FAILED = new Recovery(LOG, "Accepting failed, and goes on");
  private static final Duration SHUTDOWN_TIME = Duration.ofSeconds(30);

  private final Acceptor acceptor;
  private final Acceptor.Handler handler;
  private final LimitedLog warnings = new LimitedLog(LOG, Level.WARN, 10);
  private final Milestone<Void> ended;

  /** Counts the handlers, and the loop itself. */
  private final AtomicInteger running = new AtomicInteger(1);

  private volatile @Nullable RdmaException failure;

  private AcceptLoop(Acceptor acceptor, Acceptor.Handler handler) {
    this.acceptor = acceptor;
    this.handler = handler;
    this.ended = new Milestone<>(() -> "serve of " + acceptor);
  }

  static CompletableFuture<Void> start(Acceptor acceptor, Acceptor.Handler handler) {
    var loop = new AcceptLoop(acceptor, handler);
    CompletableFuture<Void> ended = loop.ended.forUsers();
    LibraryThreads.virtual().execute(loop::acceptAll);
    return ended;
  }

  private void acceptAll() {
    while (true) {
      try {
        Shortage.awaitHeap();
        startHandler(acceptor.accept().join());
      } catch (RuntimeException | Error e) {
        if (LibraryThreads.unwrap(e) instanceof RdmaException cause) {
          failure = cause.kind() == Kind.CLOSED ? null : cause;
          leave();
          return;
        }
        ACCEPT_FAILED.after(e);
      }
    }
  }

  private void startHandler(QueuePair queuePair) {
    running.incrementAndGet();
    try {
      LibraryThreads.virtual().execute(() -> serve(queuePair));
    } catch (RuntimeException | Error e) {
      running.decrementAndGet();
      queuePair.close();
      throw e;
    }
  }

  private void serve(QueuePair queuePair) {
    try (queuePair) {
      handler.handle(queuePair);
      closeInOrder(queuePair);
    } catch (Exception | Error e) {
      report(queuePair, LibraryThreads.unwrap(e));
    } finally {
      leave();
    }
  }

  private void closeInOrder(QueuePair queuePair) {
    // A layer's close throws only if something may be lost. A shutdown fails with any lost peer.
    boolean mayLose = true;
    try {
      AutoCloseable layer = layerOf(queuePair);
      if (layer != null) {
        layer.close();
      } else {
        Counters counters = queuePair.counters();
        mayLose = counters.sendsInFlight() + counters.backlog() > 0;
        queuePair.shutdown(SHUTDOWN_TIME).join();
      }
    } catch (Exception e) {
      Throwable error = LibraryThreads.unwrap(e);
      if (mayLose && !isOwnClose(error) && !isOwnClose(error.getCause())) {
        warnings.write(
            "What the handler of the %s sent may not have arrived: %s"
                .formatted(queuePair, ErrorText.of(error)),
            null);
      } else {
        FailureLog.debug("The " + queuePair + " did not close in order", error);
      }
    }
  }

  private static boolean isOwnClose(@Nullable Throwable error) {
    return error instanceof RdmaException known && known.kind() == Kind.CLOSED;
  }

  /** The admission hook may choose a layer for each connection, so only the queue pair knows. */
  private static @Nullable AutoCloseable layerOf(QueuePair queuePair) {
    try {
      return queuePair.channel();
    } catch (IllegalStateException noChannel) {
      try {
        return queuePair.stream();
      } catch (IllegalStateException noStream) {
        return null;
      }
    }
  }

  private void report(QueuePair queuePair, Throwable error) {
    String what = "The handler of the " + queuePair + " failed";
    // Clients that go away are a server's daily life, and no fault of its own.
    if (isLossOfPeer(error) || isLossOfPeer(error.getCause())) {
      FailureLog.debug(what, error);
    } else {
      warnings.write(what, error);
    }
  }

  private static boolean isLossOfPeer(@Nullable Throwable error) {
    return error instanceof RdmaException known
        && (known.kind() == Kind.PEER_LOST || known.kind() == Kind.PEER_CLOSED);
  }

  private void leave() {
    if (running.decrementAndGet() == 0) {
      RdmaException cause = failure;
      var _ = cause == null ? ended.complete(null) : ended.completeExceptionally(cause);
    }
  }
}
