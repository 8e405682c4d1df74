package io.rdmaasync.internal.queue;

import io.rdmaasync.PollerOptions;
import io.rdmaasync.RdmaException;
import io.rdmaasync.RdmaException.Kind;
import io.rdmaasync.internal.base.LibraryThreads;
import io.rdmaasync.internal.base.OpenDevice;
import io.rdmaasync.internal.base.Resource;
import io.rdmaasync.internal.provider.CompletionChannel;
import io.rdmaasync.internal.provider.Completions;
import java.time.Duration;
import java.util.HashSet;
import java.util.List;
import java.util.Queue;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.ScheduledFuture;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.locks.LockSupport;
import java.util.function.Consumer;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** A completion channel, its completion queues, and the one thread at a time that polls them. */
public final class Poller extends Resource {
  private static final Logger LOG = LoggerFactory.getLogger(Poller.class);
  private static final AtomicInteger NUMBERS = new AtomicInteger();
  private static final Duration WATCHDOG_PAUSE = Duration.ofMillis(500);
  private static final int WATCHDOG_CHECKS = 2;

  public final OpenDevice device;
  final PollerOptions options;
  final QueueTable table;
  final CompletionChannel channel;

  private final Completions completions = new Completions();
  private final Queue<Consumer<CompletionBatch>> tasks = new ConcurrentLinkedQueue<>();
  private final CompletableFuture<@Nullable Void> stopped = new CompletableFuture<>();
  private final Object channelLock = new Object();
  private final Set<RingQueue> counted = new HashSet<>();
  private final ScheduledFuture<?> watchdog;
  private CounterSnapshot retired = CounterSnapshot.ZERO;
  private Cq[] queues = {};
  private boolean channelClosed;
  private volatile PollerThread thread;
  private volatile boolean sleeping;
  private volatile boolean stopping;

  private Poller(OpenDevice device, QueueTable table, PollerOptions options, int number) {
    super("CQ poller " + number);
    this.device = device;
    this.options = options;
    this.table = table;
    this.channel = device.provider.createChannel();
    this.thread = new PollerThread(this, "rdma-cq-poller-" + number, new CompletionBatch());
    this.watchdog = LibraryThreads.repeat(this::replaceStuckThread, WATCHDOG_PAUSE);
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

  boolean allowsJoinSpin() {
    return options.idle() != PollerOptions.Idle.SLEEP;
  }

  /**
   * Runs a task of the engine on the poller, between polls. The caller must keep it from closing.
   */
  void execute(Consumer<CompletionBatch> task) {
    tasks.add(task);
    wake();
  }

  /** Does {@link #execute}, and waits until the futures that the task added are finished. */
  void call(Consumer<CompletionBatch> task) {
    var done = new CompletableFuture<@Nullable Void>();
    execute(
        finished -> {
          finished.addCall(done);
          task.accept(finished);
        });
    done.join();
  }

  void add(Cq queue) {
    execute(_ -> queues = Stream.concat(Stream.of(queues), Stream.of(queue)).toArray(Cq[]::new));
  }

  /** Stops polling the queue. Runs on the poller. */
  void remove(Cq queue) {
    queues = Stream.of(queues).filter(other -> !other.equals(queue)).toArray(Cq[]::new);
  }

  /** Takes all that the queue holds now, and waits until those futures are finished. */
  public void drain(Cq queue) {
    call(finished -> queue.drain(completions, finished));
  }

  /** Does one round of tasks and polls, and returns how much it did. */
  int work(CompletionBatch finished) {
    int work = 0;
    Consumer<CompletionBatch> task = tasks.poll();
    if (task != null) {
      task.accept(finished);
      work++;
    }
    for (Cq queue : queues) {
      work += queue.poll(completions, finished);
    }
    // A poller that slept between the parts of a message would cost its peer a wake-up for each.
    return work == 0 && channel.wasStreaming() ? 1 : work;
  }

  /** Sleeps until there may be work, unless one last round after arming finds some. */
  void sleep(CompletionBatch finished) {
    sleeping = true;
    try {
      for (Cq queue : queues) {
        queue.arm();
      }
      if (work(finished) == 0 && !stopping) {
        channel.await();
      }
    } finally {
      sleeping = false;
    }
  }

  /** Closes the poller for an error of its own. It goes on working until that is done. */
  void noteFailure(Throwable error) {
    if (!isClosing()) {
      LOG.error("The {} failed, and closes its queue pairs", this, error);
      beginClose(new RdmaException(Kind.DEVICE, "the CQ poller failed: " + error, error));
    }
    LockSupport.parkNanos(1_000_000); // the error may well repeat
  }

  boolean isStopping() {
    return stopping;
  }

  void noteStopped() {
    stopped.complete(null);
  }

  public void startCounting(RingQueue queue) {
    synchronized (counted) {
      counted.add(queue);
    }
  }

  public void stopCounting(RingQueue queue) {
    synchronized (counted) {
      counted.remove(queue);
      retired = retired.plus(queue.counters());
    }
  }

  CounterSnapshot counters() {
    synchronized (counted) {
      return counted.stream().map(RingQueue::counters).reduce(retired, CounterSnapshot::plus);
    }
  }

  private void wake() {
    if (sleeping) {
      synchronized (channelLock) {
        if (!channelClosed) {
          channel.wake();
        }
      }
    }
  }

  private void replaceStuckThread() {
    PollerThread successor = thread.replaceIfStuck(WATCHDOG_CHECKS);
    if (successor != null) {
      thread = successor;
      successor.start();
    }
  }

  @Override
  protected void release() {
    stopping = true;
    wake();
    stopped.join();
    watchdog.cancel(false);
    synchronized (channelLock) {
      channelClosed = true;
    }
    channel.close();
  }
}
