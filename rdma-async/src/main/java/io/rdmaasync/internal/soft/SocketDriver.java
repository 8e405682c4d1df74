package io.rdmaasync.internal.soft;

import io.rdmaasync.internal.provider.GrowingQueue;
import io.rdmaasync.internal.runtime.DaemonThreads;
import io.rdmaasync.internal.runtime.Recovery;
import java.io.IOException;
import java.nio.channels.CancelledKeyException;
import java.nio.channels.SelectableChannel;
import java.nio.channels.SelectionKey;
import java.nio.channels.Selector;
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
 * Reads and writes the sockets of one poller's queue pairs.
 *
 * <ol>
 *   <li>The thread that polls serves them in {@link #poll}, and the poller also does in {@link
 *       #await}. That saves a hand-over between threads for each message.
 *   <li>A peer's reads and writes must go on while nobody polls, as they do on a real card. So a
 *       standby thread checks each millisecond (a <em>tick</em>) whether {@link #visits} has
 *       changed.
 *   <li>If it has not, the standby thread takes the lock and serves the sockets until the next
 *       visit.
 *   <li>While the poller sleeps in the selector, it serves whatever comes. The standby thread then
 *       stops ticking after a few ticks, so an idle device uses no CPU.
 * </ol>
 */
final class SocketDriver {
  /** A socket's owner. */
  interface Client {
    /**
     * Does a bounded amount of work. The argument is the socket's ready operations, {@link
     * #SUBMITTED} or {@link #REVISITED}.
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
  private final Queue<Client> batch = new GrowingQueue<>();
  private final Queue<Client> revisits = new GrowingQueue<>();
  private final YieldPolicy yieldPolicy = new YieldPolicy();
  private final Consumer<SelectionKey> onReady = this::ready;

  /** The thread that serves the sockets holds this lock. */
  private final ReentrantLock lock = new ReentrantLock();

  /** Counts the calls of {@link #poll} and {@link #await}. */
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

  /**
   * Calls this client in the next round, even if its socket is not ready. Any thread may call it.
   */
  void submit(Client client) {
    submitted.add(client);
    wakeSelector();
  }

  /**
   * Calls this client again in the next round, or within a tick if idle. Call it only from {@link
   * Client#serve}.
   */
  void revisit(Client client) {
    revisits.add(client);
  }

  /**
   * Notes, during {@link Client#serve}, that a message has come which another thread is likely to
   * answer.
   */
  void expectAnswer() {
    yieldPolicy.noteWork();
  }

  /**
   * Notes, during {@link Client#serve}, that long messages are under way, so the poller should not
   * sleep.
   */
  void noteStreaming() {
    streaming = true;
  }

  /**
   * Returns whether {@link #noteStreaming} was called since the last call. Only the poller calls
   * it.
   */
  boolean wasStreaming() {
    if (!streaming) {
      return false;
    }
    streaming = false;
    return true;
  }

  /** Ends a sleep in the selector. */
  void wakeSelector() {
    if (sleeping.get() && sleeping.getAndSet(false)) {
      selector.wakeup();
    }
  }

  /** Serves what is ready. Only the thread that is polling calls it. */
  void poll() {
    visits.setRelease(visits.getPlain() + 1);
    if (!lock.tryLock()) {
      // If the standby thread has the lock, wake it so that it lets go. If the poller has it and
      // sleeps in the selector, it serves the sockets anyway.
      if (!awaiting) {
        selector.wakeup();
      }
      return;
    }
    try {
      if (submitted.isEmpty()) {
        yieldPolicy.noteIdle();
      }
      serve(false, true);
    } finally {
      lock.unlock();
    }
  }

  /** Serves until the channel is woken or a stream begins. Only the poller calls it. */
  void await() {
    awaiting = true;
    visits.incrementAndGet();
    if (!lock.tryLock()) {
      selector.wakeup();
      lock.lock();
    }
    try {
      while (!woken.get() && !streaming && !Thread.currentThread().isInterrupted()) {
        serve(true, true);
      }
    } finally {
      lock.unlock();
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
        serveUntilNextVisit(seen);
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

  private void serveUntilNextVisit(int seen) {
    if (lock.tryLock()) {
      try {
        while (visits.get() == seen && !closed) {
          DaemonThreads.clearInterrupt();
          serve(true, false);
        }
      } catch (RuntimeException | Error e) {
        SERVING_FAILED.after(e);
      } finally {
        lock.unlock();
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
