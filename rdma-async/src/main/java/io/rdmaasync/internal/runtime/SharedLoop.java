package io.rdmaasync.internal.runtime;

import static java.util.concurrent.TimeUnit.NANOSECONDS;

import io.netty.channel.ChannelException;
import io.netty.channel.EventLoop;
import io.netty.channel.SingleThreadIoEventLoop;
import io.netty.channel.nio.NioIoHandler;
import java.time.Duration;
import java.util.concurrent.Future;
import java.util.concurrent.RejectedExecutionException;
import java.util.concurrent.ThreadFactory;
import java.util.concurrent.atomic.AtomicBoolean;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * The one Netty event loop for all sockets that are off the data path: those of handshakes and
 * heartbeats, and those that the software device is opening or closing. Its thread ends soon after
 * its last user has gone.
 *
 * <p>It has no shutdown hook: a virtual thread that calls {@code System.exit} would wait for the
 * hook, and might never get a carrier again.
 */
public final class SharedLoop {
  private static final Logger LOG = LoggerFactory.getLogger(SharedLoop.class);
  private static final Recovery LOOP_FAILED =
      new Recovery(LOG, "The sockets' loop failed, and goes on");
  private static final Duration IDLE_TIME = Duration.ofMillis(200);

  /** Guards {@link #current} and each loop's counts. */
  private static final SpinLock LOCK = new SpinLock();

  private static @Nullable SharedLoop current;

  private final RestartingLoop loop;
  private final SharedTicker ticker;
  private final AtomicBoolean wakeUpIsDue = new AtomicBoolean();
  private final Runnable wakeUp = this::wakeUp;
  private int users;
  private long releases;

  private SharedLoop() {
    ThreadFactory threads = body -> DaemonThreads.unstarted("rdma-connect", body);
    // An event loop group is not used, as its shutdown starts Netty's global thread, which delays
    // the JVM's exit.
    try {
      loop = new RestartingLoop(threads);
    } catch (ChannelException e) {
      throw Descriptors.ranOut("this process", e);
    }
    ticker = new SharedTicker(loop);
    // Start the thread now. If that failed under a real task, the retry would run the task twice.
    loop.lazyExecute(() -> {});
  }

  /**
   * Returns the loop, which runs until {@link #release}.
   *
   * @throws io.rdmaasync.RdmaException if there are no descriptors for it
   */
  public static SharedLoop acquire() {
    try (var _ = LOCK.hold()) {
      if (current != null) {
        current.users++;
        return current;
      }
    }
    // Making a loop takes too long for the lock. One that loses a race serves only its maker.
    var made = new SharedLoop();
    try (var _ = LOCK.hold()) {
      made.users++;
      current = current == null ? made : current;
    }
    return made;
  }

  /** Adds a user, on behalf of one that has not yet released the loop. */
  public SharedLoop retain() {
    try (var _ = LOCK.hold()) {
      users++;
    }
    return this;
  }

  /** Returns Netty's view of it, which only the loop's own thread may use. */
  public EventLoop loop() {
    return loop;
  }

  public SharedTicker ticker() {
    return ticker;
  }

  /**
   * Runs a task on the loop, after those that were given earlier. It takes no lock. Returns false
   * if the loop has ended, and with it every socket.
   */
  public boolean execute(Runnable task) {
    boolean isVirtual = Thread.currentThread().isVirtual();
    while (true) {
      try {
        if (isVirtual) {
          loop.lazyExecute(task);
          break;
        }
        loop.execute(task);
        return true;
      } catch (RejectedExecutionException _) {
        return false;
      } catch (Error e) {
        Shortage.recoverFrom(e);
      }
    }
    // Waking a selector enters a monitor that the loop needs too, so the timer's thread does it.
    if (!wakeUpIsDue.getAndSet(true)) {
      var _ = LibraryThreads.schedule(wakeUp, Duration.ZERO);
    }
    return true;
  }

  private void wakeUp() {
    wakeUpIsDue.set(false);
    execute(() -> {});
  }

  /** Runs a task on the loop after a delay. Only the loop's thread may call it, or cancel that. */
  public Future<?> schedule(Runnable task, Duration delay) {
    return loop.schedule(task, delay.toNanos(), NANOSECONDS);
  }

  public void release() {
    long release;
    try (var _ = LOCK.hold()) {
      if (--users > 0) {
        return;
      }
      release = ++releases;
    }
    var _ = LibraryThreads.schedule(() -> endIfIdleSince(release), IDLE_TIME);
  }

  private void endIfIdleSince(long release) {
    try (var _ = LOCK.hold()) {
      if (users > 0 || releases != release) {
        return;
      }
      current = equals(current) ? null : current;
    }
    var _ = loop.shutdownGracefully(0, 0, NANOSECONDS);
  }

  /**
   * A loop that goes on after an error. Netty's own would end at the first one, such as a full
   * heap.
   */
  private static final class RestartingLoop extends SingleThreadIoEventLoop {
    RestartingLoop(ThreadFactory threads) {
      super(null, threads, NioIoHandler.newFactory());
    }

    @Override
    protected void run() {
      while (true) {
        try {
          super.run();
          return;
        } catch (RuntimeException | Error e) {
          LOOP_FAILED.after(e);
        }
      }
    }

    /** Netty drops a task that throws, so none may start while the heap is full. */
    @Override
    protected @Nullable Runnable pollTask() {
      Shortage.awaitHeap();
      return super.pollTask();
    }
  }
}
