package io.rdmaasync.internal.soft;

import static java.util.Objects.requireNonNull;

import io.rdmaasync.internal.runtime.DaemonThreads;
import io.rdmaasync.internal.runtime.Recovery;
import io.rdmaasync.internal.runtime.Shortage;
import java.io.IOException;
import java.nio.channels.ClosedChannelException;
import java.nio.channels.SelectableChannel;
import java.nio.channels.SelectionKey;
import java.nio.channels.Selector;
import java.util.Comparator;
import java.util.Queue;
import java.util.TreeSet;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.TimeUnit;
import java.util.function.BiConsumer;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * The device's thread for the work that is off the data path: listening, dialling, closing sockets
 * and timers. A task or timer that runs out of heap is run again.
 *
 * <p>Blocking code on virtual threads would be shorter, but would stop whenever an application's
 * CPU-bound virtual threads hold every carrier. Connections must still be made and closed then. A
 * platform thread for each socket would let unknown peers make this process start hundreds of
 * threads. So one platform thread serves them all with a selector.
 */
final class ControlLoop {
  private static final Logger LOG = LoggerFactory.getLogger(ControlLoop.class);
  private static final Recovery LOOP_FAILED =
      new Recovery(LOG, "The software device's loop failed, and goes on");
  private static final Recovery HANDLER_FAILED =
      new Recovery(LOG, "A socket's handler in the software device failed");
  private static final Recovery TASK_FAILED =
      new Recovery(LOG, "A task of the software device failed");

  /** How long closing waits for peers to take their last acknowledgements. */
  private static final long CLOSE_NANOS = TimeUnit.MILLISECONDS.toNanos(500);

  /** This is a constant because making a lambda would fail when the heap is full. */
  private static final BiConsumer<Queue<Runnable>, Runnable> ADD = Queue::add;

  private final Queue<Runnable> tasks = new ConcurrentLinkedQueue<>();
  private final long origin = System.nanoTime();
  private @Nullable Selector selector;
  private @Nullable Thread thread;
  private boolean closed;

  // Only the loop's thread uses these.
  private final TreeSet<Timer> timers =
      new TreeSet<>(Comparator.comparingLong(Timer::due).thenComparingLong(Timer::serial));
  private long serial;
  private int holds;
  private boolean closing;
  private boolean overdue;
  private boolean unwatched;

  /** A task that runs at a set time. */
  record Timer(long due, long serial, Runnable task) {}

  /** Starts the loop if need be, and returns its selector. */
  synchronized Selector start() throws IOException {
    if (closed) {
      throw new ClosedChannelException();
    }
    if (selector == null) {
      Selector opened = Selector.open();
      Thread started = DaemonThreads.unstarted("rdma-soft-loop", () -> run(opened));
      Sockets.startThread(started, opened);
      selector = opened;
      thread = started;
    }
    return selector;
  }

  /**
   * Runs a task on the loop. Returns false if the device has closed, or the loop cannot be started.
   */
  synchronized boolean execute(Runnable task) {
    try {
      Selector started = start();
      Shortage.persist(ADD, tasks, task);
      started.wakeup();
      return true;
    } catch (IOException e) {
      LOG.debug("The software device dropped a task", e);
      return false;
    }
  }

  /** Runs a task on the loop after a delay. */
  void later(long nanos, Runnable task) {
    execute(() -> schedule(nanos, task));
  }

  /** Only the loop's thread may call it. */
  Timer schedule(long nanos, Runnable task) {
    var timer = new Timer(now() + nanos, serial++, task);
    timers.add(timer);
    return timer;
  }

  /** Only the loop's thread may call it. */
  void cancel(@Nullable Timer timer) {
    if (timer != null) {
      timers.remove(timer);
    }
  }

  /** Runs the handler whenever the socket is ready. Only the loop's thread may call it. */
  void watch(SelectableChannel socket, int ops, Runnable handler) throws IOException {
    socket.register(requireNonNull(selector), ops, handler);
  }

  /** Stops watching a socket that stays open. Only the loop's thread may call it. */
  void unwatch(SelectableChannel socket) {
    SelectionKey key = socket.keyFor(selector);
    if (key != null) {
      key.cancel();
      unwatched = true;
    }
  }

  /**
   * Makes {@link #close} wait a short time for {@link #release}. Only the loop's thread may call
   * it.
   */
  void hold() {
    holds++;
  }

  void release() {
    holds--;
  }

  private long now() {
    return System.nanoTime() - origin;
  }

  private void run(Selector opened) {
    try (opened) {
      while (!closing || (holds > 0 && !overdue)) {
        try {
          round(opened);
        } catch (IOException | RuntimeException | Error e) {
          LOOP_FAILED.after(e);
        }
      }
      for (SelectionKey key : opened.keys()) {
        if (key.isValid()) {
          Sockets.close(key.channel());
        }
      }
    } catch (IOException e) {
      LOG.debug("Closing the software device's selector failed", e);
    }
  }

  private void round(Selector opened) throws IOException {
    DaemonThreads.clearInterrupt();
    if (tasks.isEmpty()) {
      long millis = timers.isEmpty() ? 0 : Math.max(1, (timers.first().due() - now()) / 1_000_000);
      opened.select(ControlLoop::ready, millis);
    } else {
      opened.selectNow(ControlLoop::ready);
    }
    // A socket can be watched again only after a selection has dropped its old key.
    while (unwatched) {
      unwatched = false;
      opened.selectNow(ControlLoop::ready);
    }
    for (Runnable task; (task = tasks.poll()) != null; ) {
      runGuarded(task);
    }
    while (!timers.isEmpty() && timers.first().due() <= now()) {
      runGuarded(timers.removeFirst().task());
    }
  }

  /**
   * A handler that fails is not repeated here. If it left work undone, its socket is still ready in
   * the next round.
   */
  private static void ready(SelectionKey key) {
    Shortage.awaitHeap();
    try {
      ((Runnable) key.attachment()).run();
    } catch (RuntimeException | Error e) {
      HANDLER_FAILED.after(e);
    }
  }

  private static void runGuarded(Runnable task) {
    Shortage.awaitHeap();
    try {
      Shortage.persist(task);
    } catch (RuntimeException | Error e) {
      TASK_FAILED.after(e);
    }
  }

  void close() {
    Thread running;
    synchronized (this) {
      running = thread;
      if (running != null) {
        execute(
            () -> {
              closing = true;
              schedule(CLOSE_NANOS, () -> overdue = true);
            });
      }
      closed = true;
    }
    if (running != null) {
      DaemonThreads.join(running);
    }
  }
}
