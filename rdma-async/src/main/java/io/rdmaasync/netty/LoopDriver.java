package io.rdmaasync.netty;

import static java.util.concurrent.TimeUnit.DAYS;
import static java.util.concurrent.TimeUnit.NANOSECONDS;

import io.netty.channel.EventLoop;
import io.netty.channel.SingleThreadEventLoop;
import io.rdmaasync.internal.queue.LoopWaiter;
import io.rdmaasync.internal.queue.QueueLane;
import io.rdmaasync.internal.runtime.LibraryThreads;
import io.rdmaasync.internal.runtime.Shortage;
import java.time.Duration;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.Executor;
import java.util.concurrent.Future;
import java.util.concurrent.RejectedExecutionException;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicReference;
import org.jspecify.annotations.Nullable;

/**
 * Does for the RDMA channels of one event loop what a selector does for sockets: it serves those
 * that are ready, and closes them all when the loop shuts down.
 *
 * <p>It is one task, which is on the loop's queue at most once. After a transfer it goes on polling
 * the device for a moment. It makes way for any other task at once, and for the loop's sockets and
 * timers after each slice of time.
 *
 * <p>A loop of another kind, such as a {@code ManualIoEventLoop}, does not tell whether tasks wait,
 * and its thread may have other work. There the task serves what is ready, and never polls.
 */
final class LoopDriver {
  private static final long SLICE_NANOS = 100_000;

  private static final long CENTURY_DAYS = 36_500;

  private static final Duration RETRY_PAUSE = Duration.ofMillis(1);

  /**
   * Wakes loops for virtual threads. Waking takes the selector's monitor, and a virtual thread that
   * lost its carrier there would hold up the loop, and the device too if it was polling.
   */
  static final Executor WAKER = LibraryThreads.pool("rdma-netty-waker-", 1);

  /** Only loops with channels are here. Each entry is changed on its own loop. */
  private static final Map<EventLoop, LoopDriver> DRIVERS = new ConcurrentHashMap<>();

  final EventLoop loop;

  /** The same loop, if its thread is Netty's own. */
  private final @Nullable SingleThreadEventLoop nettys;

  /** The top of a stack that is linked through its members, so that a signal allocates nothing. */
  private final AtomicReference<@Nullable LoopMember> ready = new AtomicReference<>();

  private final AtomicBoolean queued = new AtomicBoolean();
  private final Runnable begin = this::beginSlice;
  private final Runnable proceed = this::goOn;
  private final Runnable enqueueBegin = this::enqueueBegin;

  // The loop's own.
  private final Set<LoopMember> members = new HashSet<>();
  private final LoopWaiter waiter = new LoopWaiter();
  private long sliceStart;

  /** A loop that shuts down cancels this. It would skip a shutdown hook while it finds tasks. */
  private @Nullable Future<?> neverDue;

  /** The members that were taken off the stack and are yet to be served. */
  private @Nullable LoopMember due;

  private LoopDriver(EventLoop loop) {
    this.loop = loop;
    nettys = loop instanceof SingleThreadEventLoop own ? own : null;
  }

  /** On the loop: adds a member, and returns that loop's driver. */
  static LoopDriver add(EventLoop loop, LoopMember member) {
    LoopDriver driver = DRIVERS.computeIfAbsent(loop, LoopDriver::new);
    driver.members.add(member);
    driver.closeAllAtShutdown();
    return driver;
  }

  private void closeAllAtShutdown() {
    if (neverDue == null || neverDue.isDone()) {
      neverDue = loop.schedule(() -> {}, CENTURY_DAYS, DAYS).addListener(_ -> closeAll());
    }
  }

  void remove(LoopMember member) {
    members.remove(member);
    if (members.isEmpty()) {
      DRIVERS.remove(loop, this);
      if (neverDue != null) {
        neverDue.cancel(false);
      }
    }
  }

  /** On any thread: has the loop serve a member, which must not be waiting for that already. */
  void serveSoon(LoopMember member) {
    do {
      member.next = ready.get();
    } while (!ready.compareAndSet(member.next, member));
    start();
  }

  /** On the loop: notes that a channel has sent or received, so that more is likely to follow. */
  void noteTransfer(QueueLane lane) {
    if (nettys != null && waiter.noteTransfer(lane)) {
      start();
    }
  }

  void pollMeanwhile(QueueLane lane) {
    waiter.pollMeanwhile(lane);
  }

  private void start() {
    if (queued.get() || !queued.compareAndSet(false, true)) {
      return;
    }
    if (Thread.currentThread().isVirtual()) {
      WAKER.execute(enqueueBegin);
    } else {
      enqueue(begin);
    }
  }

  private void enqueue(Runnable task) {
    try {
      loop.execute(task);
    } catch (RejectedExecutionException | OutOfMemoryError _) {
      startLater();
    }
  }

  /** The task was not queued, or threw. A member that is ready does not signal again. */
  private void startLater() {
    if (loop.inEventLoop()) {
      waiter.stop();
    }
    if (!loop.isShutdown()) {
      Shortage.awaitHeap();
      var _ = LibraryThreads.schedule(enqueueBegin, RETRY_PAUSE);
    }
  }

  private void enqueueBegin() {
    enqueue(begin);
  }

  private void beginSlice() {
    run(/* newSlice= */ true);
  }

  private void goOn() {
    run(/* newSlice= */ false);
  }

  private void run(boolean newSlice) {
    try {
      if (newSlice) {
        sliceStart = System.nanoTime();
        // A loop cancels nothing until it has emptied its queue, which a busy peer could prevent.
        if (loop.isShuttingDown()) {
          closeAll();
        }
      }
      proceed();
    } catch (RuntimeException | Error e) {
      startLater(); // for the loop's other channels
      throw e;
    }
  }

  private void proceed() {
    for (long now = System.nanoTime(); ; now = System.nanoTime()) {
      boolean polling = waiter.poll(now);
      serveReady();
      if (!polling && mayRest()) {
        return;
      }
      if (nettys == null) {
        // A task that is scheduled waits for the loop's next turn, so its owner's call returns.
        var _ = loop.schedule(begin, 0, NANOSECONDS);
        return;
      }
      if (now - sliceStart > SLICE_NANOS && !loop.isShuttingDown()) {
        // A loop turns to its sockets and timers only when it has emptied its queue.
        nettys.executeAfterEventLoopIteration(enqueueBegin);
        return;
      }
      if (nettys.pendingTasks() > 0 || loop.isShuttingDown()) {
        enqueue(loop.isShuttingDown() ? begin : proceed);
        return;
      }
    }
  }

  private void serveReady() {
    if (due == null && ready.get() != null) {
      due = ready.getAndSet(null);
    }
    while (due != null) {
      LoopMember member = due;
      due = member.next;
      member.next = null;
      member.serveOn(this);
    }
  }

  /** Returns false if there is more to do, and no other thread has queued the task for that. */
  private boolean mayRest() {
    if (waiter.isPolling()) {
      return false;
    }
    queued.set(false);
    return ready.get() == null || !queued.compareAndSet(false, true);
  }

  private void closeAll() {
    waiter.stop();
    List.copyOf(members).forEach(LoopMember::closeWithLoop);
    List.copyOf(members).forEach(LoopMember::awaitClose);
  }
}
