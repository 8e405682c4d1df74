package io.rdmaasync.internal.queue;

import static java.util.Objects.requireNonNull;

import io.rdmaasync.PollerOptions;
import io.rdmaasync.RdmaException;
import io.rdmaasync.RdmaException.Kind;
import io.rdmaasync.internal.base.OpenDevice;
import io.rdmaasync.internal.base.Resource;
import io.rdmaasync.internal.polling.WhoPolls;
import io.rdmaasync.internal.provider.CompletionChannel;
import io.rdmaasync.internal.runtime.Alarm;
import io.rdmaasync.internal.runtime.LibraryThreads;
import io.rdmaasync.internal.runtime.Shortage;
import io.rdmaasync.internal.runtime.SpinLock;
import io.rdmaasync.internal.runtime.StackRoom;
import java.time.Duration;
import java.util.Arrays;
import java.util.HashSet;
import java.util.List;
import java.util.Queue;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.AtomicReferenceArray;
import java.util.concurrent.locks.LockSupport;
import java.util.function.BiConsumer;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * A completion channel, its completion queues, and the thread that polls them.
 *
 * <p>{@link WhoPolls} says when a thread that waits for a result polls in its place. Tasks, arming
 * and events are always left to the poller's thread.
 */
public final class Poller extends Resource implements WhoPolls.Host {
  private static final Logger LOG = LoggerFactory.getLogger(Poller.class);
  private static final AtomicInteger NUMBERS = new AtomicInteger();
  private static final Duration WATCHDOG_PAUSE = Duration.ofMillis(500);
  private static final int WATCHDOG_CHECKS = 2;

  private static final int CORES = Runtime.getRuntime().availableProcessors();
  private static final int CARRIERS =
      Integer.getInteger("jdk.virtualThreadScheduler.parallelism", CORES);

  /** Enough for both ends of a connection on each core, while a round of all stays short. */
  private static final int LANES = Math.min(2 * CORES + 1, 64);

  private static final BiConsumer<Consumer<CompletionBatch>, CompletionBatch> RUN_TASK =
      Consumer::accept;

  public final OpenDevice device;
  final PollerOptions options;
  final QueueTable table;
  final CompletionChannel channel;

  final WhoPolls whoPolls;
  public final QueueLane firstLane;
  final int maxLanes;

  /** The lanes that completion queues have been given, in turn. The poller adds them later. */
  private final AtomicReferenceArray<@Nullable QueueLane> givenLanes;

  private final AtomicInteger queuesMade = new AtomicInteger();

  private final Queue<Consumer<CompletionBatch>> tasks = new ConcurrentLinkedQueue<>();
  private final CompletableFuture<@Nullable Void> stopped = new CompletableFuture<>();
  private final SpinLock channelLock = new SpinLock();
  private final SpinLock countingLock = new SpinLock();
  private final Set<RingQueue> counted = new HashSet<>();
  private final Alarm watchdog;
  private CounterSnapshot retired = CounterSnapshot.ZERO;
  private boolean channelClosed;

  // Only the poller's thread uses these.
  private QueueLane[] lanes;
  private CompletionBatch batch = new CompletionBatch();

  private volatile PollerThread thread;
  private volatile boolean sleeping;
  private volatile boolean stopping;

  private Poller(OpenDevice device, QueueTable table, PollerOptions options, int number) {
    super("CQ poller " + number);
    this.device = device;
    this.options = options;
    this.table = table;
    this.channel = device.provider.createChannel();
    this.firstLane = new QueueLane(this);
    this.lanes = new QueueLane[] {firstLane};
    WhoPolls.Waiters waiters = waitersMay(options);
    this.maxLanes = waiters == WhoPolls.Waiters.POLL && channel.pollsQueuesApart() ? LANES : 1;
    this.givenLanes = new AtomicReferenceArray<>(maxLanes);
    this.givenLanes.set(0, firstLane);
    this.whoPolls = new WhoPolls(this, waiters, firstLane);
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

  /** Returns the lane for a new completion queue. */
  QueueLane nextLane() {
    int index = Math.floorMod(queuesMade.getAndIncrement(), maxLanes);
    if (givenLanes.get(index) == null) {
      givenLanes.compareAndSet(index, null, new QueueLane(this));
    }
    return requireNonNull(givenLanes.get(index));
  }

  /** Begins to poll a completion queue. */
  void add(Cq queue) {
    execute(
        _ -> {
          if (!List.of(lanes).contains(queue.lane)) {
            QueueLane[] more = Arrays.copyOf(lanes, lanes.length + 1);
            more[lanes.length] = queue.lane;
            whoPolls.add(queue.lane);
            lanes = more;
          }
          queue.lane.add(queue);
        });
  }

  /** Takes all that the queue holds now, and waits until those futures are finished. */
  public void drain(Cq queue) {
    call(current -> queue.lane.drain(queue, current));
  }

  /** Does one round of tasks and polls, and returns how much it did. */
  int work() {
    int work = 0;
    Consumer<CompletionBatch> task = tasks.poll();
    if (task != null) {
      Shortage.persist(RUN_TASK, task, batch);
      work++;
    }
    for (QueueLane lane : lanes) {
      work += lane.poll(batch);
    }
    // A poller that slept between the parts of a message would cost its peer a wake-up for each.
    return work == 0 && channel.wasStreaming() ? 1 : work;
  }

  /** Leaves the polling to waiters if that is due, and returns when they no longer do it. */
  void standByIfDue() {
    if (!whoPolls.beginStandby()) {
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

    for (QueueLane lane : lanes) {
      lane.arm();
    }
    if (work() > 0 || !batch.isEmpty()) {
      return;
    }
    sleeping = true;
    try {
      whoPolls.release();
      if (!hasTask() && !whoPolls.isRecalled()) {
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

  /** Takes the locks back, after the polls that waiters may be in, which never block. */
  private void resume() {
    while (!whoPolls.resume()) {
      LockSupport.park(this);
      Thread.interrupted(); // an interrupt would end the next park at once
    }
    for (QueueLane lane : lanes) {
      lane.handOver(batch);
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
    StackRoom.forCall();
    try (var _ = countingLock.hold()) {
      return counted.stream().map(RingQueue::counters).reduce(retired, CounterSnapshot::plus);
    }
  }

  @Override
  public long nanoTime() {
    return System.nanoTime();
  }

  @Override
  public int carriers() {
    return CARRIERS;
  }

  @Override
  public void startVirtualThread(Runnable task) {
    LibraryThreads.virtual().execute(task);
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
