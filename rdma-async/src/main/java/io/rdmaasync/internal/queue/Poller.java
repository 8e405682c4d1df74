package io.rdmaasync.internal.queue;

import io.rdmaasync.PollerOptions;
import io.rdmaasync.RdmaException;
import io.rdmaasync.RdmaException.Kind;
import io.rdmaasync.internal.base.OpenDevice;
import io.rdmaasync.internal.base.Resource;
import io.rdmaasync.internal.polling.WhoPolls;
import io.rdmaasync.internal.provider.CompletionChannel;
import io.rdmaasync.internal.provider.Completions;
import io.rdmaasync.internal.runtime.Alarm;
import io.rdmaasync.internal.runtime.LibraryThreads;
import io.rdmaasync.internal.runtime.NonBlockingThread;
import io.rdmaasync.internal.runtime.Shortage;
import io.rdmaasync.internal.runtime.SpinLock;
import java.time.Duration;
import java.util.HashSet;
import java.util.List;
import java.util.Queue;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.locks.LockSupport;
import java.util.function.BiConsumer;
import java.util.function.Consumer;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * A completion channel, its completion queues, and the thread that polls them.
 *
 * <p>{@link WhoPolls} says when a thread that waits for a result polls in its place. Tasks, arming
 * and events are always left to the poller's thread.
 */
public final class Poller extends Resource implements WhoPolls.Queues {
  private static final Logger LOG = LoggerFactory.getLogger(Poller.class);
  private static final AtomicInteger NUMBERS = new AtomicInteger();
  private static final Duration WATCHDOG_PAUSE = Duration.ofMillis(500);
  private static final int WATCHDOG_CHECKS = 2;

  private static final BiConsumer<Consumer<CompletionBatch>, CompletionBatch> RUN_TASK =
      Consumer::accept;

  public final OpenDevice device;
  final PollerOptions options;
  final QueueTable table;
  final CompletionChannel channel;

  final WhoPolls whoPolls;
  final DeferredPosts deferredPosts;

  private final Completions completions = new Completions();
  private final Queue<Consumer<CompletionBatch>> tasks = new ConcurrentLinkedQueue<>();
  private final CompletableFuture<@Nullable Void> stopped = new CompletableFuture<>();
  private final SpinLock channelLock = new SpinLock();
  private final SpinLock countingLock = new SpinLock();
  private final Set<RingQueue> counted = new HashSet<>();
  private final Alarm watchdog;
  private CounterSnapshot retired = CounterSnapshot.ZERO;
  private boolean channelClosed;

  // Guarded by the polling lock.
  private Cq[] queues = {};
  private CompletionBatch batch = new CompletionBatch(this);

  private volatile PollerThread thread;
  private volatile boolean sleeping;
  private volatile boolean stopping;

  private Poller(OpenDevice device, QueueTable table, PollerOptions options, int number) {
    super("CQ poller " + number);
    this.device = device;
    this.options = options;
    this.table = table;
    this.channel = device.provider.createChannel();
    this.whoPolls =
        new WhoPolls(this, waitersMay(options), System::nanoTime, LibraryThreads.virtual());
    this.deferredPosts = new DeferredPosts(whoPolls);
    this.thread = new PollerThread(this, "rdma-cq-poller-" + number, batch);
    this.watchdog = LibraryThreads.repeat(this::replaceStuckThread, WATCHDOG_PAUSE);
  }

  private static WhoPolls.Waiters waitersMay(PollerOptions options) {
    if (options.idle() == PollerOptions.Idle.SLEEP) {
      return WhoPolls.Waiters.PARK;
    }
    return options.waiterPolling() && options.completionExecutor().isEmpty() && ResultSetter.WORKS
        ? WhoPolls.Waiters.POLL
        : WhoPolls.Waiters.SPIN;
  }

  static Poller start(OpenDevice device, QueueTable table, PollerOptions options) {
    return device.use(
        () -> {
          var poller = new Poller(device, table, options, NUMBERS.incrementAndGet());
          poller.thread.start();
          poller.attachTo(List.of(device));
          return poller;
        });
  }

  /** For assertions: returns false if this thread certainly lacks the polling lock. */
  public boolean isPolledByCurrentThread() {
    return whoPolls.isPolledBy(NonBlockingThread.isCurrent());
  }

  /**
   * Runs a task of the engine on the poller, between polls. The caller must keep it from closing.
   * Tasks are set-up and teardown, so one that runs out of heap is run again.
   */
  void execute(Consumer<CompletionBatch> task) {
    tasks.add(task);
    whoPolls.recall();
  }

  /** Does {@link #execute}, and waits until the futures that the task added are finished. */
  public void call(Consumer<CompletionBatch> task) {
    var done = new CompletableFuture<@Nullable Void>();
    execute(
        current -> {
          current.addCall(done);
          task.accept(current);
        });
    done.join();
  }

  void add(Cq queue) {
    execute(_ -> queues = Stream.concat(Stream.of(queues), Stream.of(queue)).toArray(Cq[]::new));
  }

  /** Stops polling the queue. */
  void remove(Cq queue) {
    assert isPolledByCurrentThread();
    queues = Stream.of(queues).filter(other -> !other.equals(queue)).toArray(Cq[]::new);
  }

  /** Takes all that the queue holds now, and waits until those futures are finished. */
  public void drain(Cq queue) {
    call(current -> queue.drain(completions, current));
  }

  /** Does one round of tasks and polls, and returns how much it did. */
  int work() {
    int work = 0;
    Consumer<CompletionBatch> task = tasks.poll();
    if (task != null) {
      Shortage.persist(RUN_TASK, task, batch);
      work++;
    }
    work += pollQueues();
    // A poller that slept between the parts of a message would cost its peer a wake-up for each.
    return work == 0 && channel.wasStreaming() ? 1 : work;
  }

  private int pollQueues() {
    deferredPosts.post();
    int taken = 0;
    for (Cq queue : queues) {
      taken += queue.poll(completions, batch);
    }
    batch.endPolling();
    return taken;
  }

  @Override
  public int pollAsWaiter() {
    int taken = pollQueues();
    return batch.finishWithoutStages() ? taken : WhoPolls.NEEDS_POLLER;
  }

  @Override
  public boolean takeUnparked() {
    return batch.takeUnparked();
  }

  /** Leaves the polling to waiters if that is due, and returns when they no longer do it. */
  void standByIfDue(boolean anyway) {
    if (!whoPolls.beginStandby(anyway)) {
      return;
    }
    try {
      for (long tick; !hasTask() && (tick = whoPolls.nextTick()) > 0; ) {
        Thread.interrupted(); // an interrupt would end the park at once
        LockSupport.parkNanos(this, tick);
      }
    } finally {
      resume();
    }
  }

  /** Sleeps until there may be work, unless one last round after arming finds some. */
  void sleep() {
    Thread.interrupted(); // an interrupt would end the sleep at once

    for (Cq queue : queues) {
      queue.arm();
    }
    if (work() > 0 || !batch.isEmpty()) {
      return;
    }
    sleeping = true;
    try {
      whoPolls.beginSleep();
      if (!hasTask() && !whoPolls.isPolledBy(true)) {
        channel.await();
      }
    } finally {
      sleeping = false;
      resume();
    }
  }

  /** A task that was added just before the poller let go of the lock has woken nobody. */
  private boolean hasTask() {
    return !tasks.isEmpty() || stopping;
  }

  /** Takes the lock back, after the poll that a waiter may be in. That never blocks. */
  private void resume() {
    while (!whoPolls.resume()) {
      LockSupport.park(this);
      Thread.interrupted(); // an interrupt would end the next park at once
    }
  }

  /**
   * Closes the poller for an error on its own thread that belongs to no connection, other than a
   * full heap. Its thread keeps running, since closing its queue pairs needs it.
   */
  void noteFailure(Throwable error) {
    if (!isClosing() && !Shortage.isOutOfMemory(error)) {
      LOG.error("The {} failed, and closes its queue pairs", this, error);
      beginClose(new RdmaException(Kind.DEVICE, "the CQ poller failed: " + error, error));
    }
  }

  boolean isStopping() {
    return stopping;
  }

  void noteStopped() {
    stopped.complete(null);
  }

  public void startCounting(RingQueue queue) {
    try (var _ = countingLock.hold()) {
      counted.add(queue);
    }
  }

  public void stopCounting(RingQueue queue) {
    try (var _ = countingLock.hold()) {
      if (counted.contains(queue)) {
        retired = retired.plus(queue.counters());
        counted.remove(queue);
      }
    }
  }

  CounterSnapshot counters() {
    try (var _ = countingLock.hold()) {
      return counted.stream().map(RingQueue::counters).reduce(retired, CounterSnapshot::plus);
    }
  }

  @Override
  public void wakePoller() {
    LockSupport.unpark(thread);
    if (sleeping) {
      try (var _ = channelLock.hold()) {
        if (!channelClosed) {
          channel.wake();
        }
      }
    }
  }

  private void replaceStuckThread() {
    if (thread.retireIfStuck(WATCHDOG_CHECKS)) {
      // The watchdog repeats this method if it runs out of heap or threads.
      var successor = new PollerThread(this, thread.getName(), thread.batch.rest());
      PollerThread stuck = thread;
      batch = successor.batch;
      thread = successor;
      try {
        successor.start();
      } catch (OutOfMemoryError e) {
        thread = stuck;
        throw e;
      }
      stuck.logBlockedStage();
    }
  }

  @Override
  protected void release() {
    stopping = true;
    whoPolls.recall();
    stopped.join();
    watchdog.cancel();
    try (var _ = channelLock.hold()) {
      channelClosed = true;
    }
    channel.close();
  }
}
