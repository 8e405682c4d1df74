package io.rdmaasync.internal.soft;

import io.rdmaasync.internal.provider.DaemonThreads;
import io.rdmaasync.internal.provider.Recovery;
import java.io.IOException;
import java.nio.channels.CancelledKeyException;
import java.nio.channels.SelectableChannel;
import java.nio.channels.SelectionKey;
import java.nio.channels.Selector;
import java.util.ArrayDeque;
import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.locks.LockSupport;
import java.util.concurrent.locks.ReentrantLock;
import java.util.function.Consumer;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Serves the sockets of one poller's queue pairs. The poller does the work itself while it polls or
 * sleeps, which saves a thread hop for each message. A standby thread takes over whenever the
 * poller has been elsewhere for a tick.
 */
final class SocketDriver {
  /** A socket's owner. */
  interface Client {
    /**
     * Does a bounded amount of work. It gets a socket's ready operations, or one of the constants.
     */
    void serve(int readyOps);
  }

  // These share no bit with a ready operation.
  static final int SUBMITTED = 0;
  static final int REVISITED = 1 << 30;

  private static final Logger LOG = LoggerFactory.getLogger(SocketDriver.class);
  private static final Recovery SERVING_FAILED =
      new Recovery(LOG, "Serving the software device's sockets failed");
  private static final long TICK_NANOS = 1_000_000;
  private static final int TICKS_BEFORE_DORMANT = 4;

  private final Selector selector;
  private final AtomicBoolean woken;
  private final Thread standby = DaemonThreads.unstarted("rdma-soft-standby", this::standBy);
  private final Queue<Client> submitted = new ConcurrentLinkedQueue<>();
  private final Queue<Client> batch = new ArrayDeque<>();
  private final Queue<Client> revisits = new ArrayDeque<>();
  private final YieldPolicy courtesy = new YieldPolicy();
  private final Consumer<SelectionKey> onReady = this::ready;

  /** Held by the thread that serves. */
  private final ReentrantLock turn = new ReentrantLock();

  /** Counts the poller's visits. */
  private final AtomicInteger visits = new AtomicInteger();

  private final AtomicBoolean sleeping = new AtomicBoolean();
  private volatile boolean streaming;
  private volatile boolean awaiting;
  private volatile boolean dormant;
  private volatile boolean closed;

  private SocketDriver(AtomicBoolean woken) throws IOException {
    this.selector = Selector.open();
    this.woken = woken;
  }

  static SocketDriver start(AtomicBoolean woken) throws IOException {
    var driver = new SocketDriver(woken);
    Sockets.startThread(driver.standby, driver.selector);
    return driver;
  }

  SelectionKey register(SelectableChannel socket, Client client) throws IOException {
    SelectionKey key = socket.register(selector, SelectionKey.OP_READ, client);
    selector.wakeup();
    return key;
  }

  /** Stops serving a socket. The system frees a closed one only after the next selection. */
  void deregister(SelectionKey key) {
    key.cancel();
    selector.wakeup();
  }

  /** Has the client served soon, whatever its socket's state. */
  void submit(Client client) {
    submitted.add(client);
    rouse();
  }

  /** Has a client that is being served served again: in the next round, or a tick from now. */
  void revisit(Client client) {
    revisits.add(client);
  }

  /** Notes that a client that is being served has got a message which a thread will answer. */
  void expectAnswer() {
    courtesy.noteWork();
  }

  /** Notes that a client that is being served is in the middle of long messages. */
  void noteStreaming() {
    streaming = true;
  }

  /** Returns whether a client has noted that since the last call. Only the poller calls it. */
  boolean wasStreaming() {
    if (!streaming) {
      return false;
    }
    streaming = false;
    return true;
  }

  /** Ends a sleep in the selector. */
  void rouse() {
    if (sleeping.get() && sleeping.getAndSet(false)) {
      selector.wakeup();
    }
  }

  /** Serves what is ready. Only the thread that is polling calls it. */
  void poll() {
    visits.setRelease(visits.getPlain() + 1);
    if (!turn.tryLock()) {
      // The standby thread must make way, but a poller that sleeps in the selector serves as well.
      if (!awaiting) {
        selector.wakeup();
      }
      return;
    }
    try {
      if (submitted.isEmpty()) {
        courtesy.noteIdle();
      }
      serve(false, true);
    } finally {
      turn.unlock();
    }
  }

  /** Serves until the channel is woken or a stream begins. Only the poller calls it. */
  void await() {
    awaiting = true;
    visits.incrementAndGet();
    if (!turn.tryLock()) {
      selector.wakeup();
      turn.lock();
    }
    try {
      while (!woken.get() && !streaming && !Thread.currentThread().isInterrupted()) {
        serve(true, true);
      }
    } finally {
      turn.unlock();
      awaiting = false;
      if (dormant) {
        LockSupport.unpark(standby);
      }
    }
  }

  private void serve(boolean maySleep, boolean isPoller) {
    // A client that submits itself again waits for the next round.
    for (Client client; (client = submitted.poll()) != null; ) {
      batch.add(client);
    }

    for (Client client; (client = batch.poll()) != null; ) {
      client.serve(SUBMITTED);
    }
    for (int left = revisits.size(); left > 0; left--) {
      revisits.remove().serve(REVISITED);
    }
    try {
      if (maySleep) {
        sleeping.set(true);
        if (submitted.isEmpty() && !(isPoller && woken.get())) {
          selector.select(onReady, revisits.isEmpty() ? 0 : TICK_NANOS / 1_000_000);
          sleeping.set(false);
          return;
        }
        sleeping.set(false);
      }
      selector.selectNow(onReady);
    } catch (IOException e) {
      LOG.warn("The software device cannot wait for its sockets, and will try again", e);
      LockSupport.parkNanos(1000 * TICK_NANOS);
    }
  }

  private void ready(SelectionKey key) {
    sleeping.setRelease(false);
    int readyOps;
    try {
      readyOps = key.readyOps();
    } catch (CancelledKeyException e) {
      return;
    }

    ((Client) key.attachment()).serve(readyOps);
  }

  private void standBy() {
    int quietTicks = 0;
    while (!closed) {
      int seen = visits.get();
      DaemonThreads.clearInterrupt();
      LockSupport.parkNanos(TICK_NANOS);
      if (visits.get() != seen) {
        quietTicks = 0;
      } else if (!awaiting) {
        cover(seen);
      } else if (++quietTicks >= TICKS_BEFORE_DORMANT) {
        quietTicks = 0;
        dormant = true;
        if (awaiting && !closed) {
          LockSupport.park(this);
        }
        dormant = false;
      }
    }
  }

  private void cover(int seen) {
    if (turn.tryLock()) {
      try {
        while (visits.get() == seen && !closed) {
          DaemonThreads.clearInterrupt();
          serve(true, false);
        }
      } catch (RuntimeException | Error e) {
        SERVING_FAILED.after(e);
      } finally {
        turn.unlock();
      }
    }
  }

  void close() {
    closed = true;
    selector.wakeup();
    LockSupport.unpark(standby);
    DaemonThreads.join(standby);
    Sockets.close(selector);
  }
}
