package io.rdmaasync.internal.connect;

import static java.util.concurrent.TimeUnit.MILLISECONDS;

import io.netty.channel.ChannelException;
import io.netty.channel.EventLoop;
import io.netty.channel.SingleThreadIoEventLoop;
import io.netty.channel.nio.NioIoHandler;
import io.rdmaasync.internal.runtime.DaemonThreads;
import io.rdmaasync.internal.runtime.Descriptors;
import io.rdmaasync.internal.runtime.Recovery;
import io.rdmaasync.internal.runtime.Shortage;
import java.util.concurrent.RejectedExecutionException;
import java.util.concurrent.ThreadFactory;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * The one Netty event loop that serves all sockets of handshakes and heartbeats. Its thread ends
 * soon after its last user has gone.
 *
 * <p>It has no shutdown hook: a virtual thread that calls {@code System.exit} would wait for the
 * hook, and might never get a carrier again.
 */
final class SharedLoop {
  private static final Logger LOG = LoggerFactory.getLogger(SharedLoop.class);
  private static final Recovery LOOP_FAILED =
      new Recovery(LOG, "The handshakes' thread failed, and goes on");
  private static final long IDLE_MILLIS = 200;

  private static @Nullable SharedLoop current;

  private final EventLoop loop;
  private final SharedTicker ticker;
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
    execute(() -> {});
  }

  /**
   * Returns the loop, which runs until {@link #release}.
   *
   * @throws io.rdmaasync.RdmaException if there are no descriptors for it
   */
  static synchronized SharedLoop acquire() {
    if (current == null) {
      current = new SharedLoop();
    }
    current.users++;
    return current;
  }

  EventLoop loop() {
    return loop;
  }

  SharedTicker ticker() {
    return ticker;
  }

  /** Runs a task on the loop. Returns false if that has ended, and with it every socket. */
  boolean execute(Runnable task) {
    while (true) {
      try {
        loop.execute(task);
        return true;
      } catch (RejectedExecutionException _) {
        return false;
      } catch (Error e) {
        Shortage.recoverFrom(e);
      }
    }
  }

  void release() {
    synchronized (SharedLoop.class) {
      if (--users == 0) {
        long release = ++releases;
        var _ = loop.schedule(() -> endIfIdleSince(release), IDLE_MILLIS, MILLISECONDS);
      }
    }
  }

  private void endIfIdleSince(long release) {
    synchronized (SharedLoop.class) {
      if (users > 0 || releases != release) {
        return;
      }
      current = null;
    }
    var _ = loop.shutdownGracefully(0, 0, MILLISECONDS);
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
