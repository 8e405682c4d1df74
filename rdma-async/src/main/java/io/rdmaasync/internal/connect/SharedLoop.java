package io.rdmaasync.internal.connect;

import static java.util.concurrent.TimeUnit.MILLISECONDS;

import io.netty.channel.EventLoop;
import io.netty.channel.SingleThreadIoEventLoop;
import io.netty.channel.nio.NioIoHandler;
import java.util.concurrent.RejectedExecutionException;
import java.util.concurrent.ThreadFactory;
import org.jspecify.annotations.Nullable;

/** The one daemon thread that serves every socket. It ends soon after its last user has gone. */
final class SharedLoop {
  private static final long IDLE_MILLIS = 200;
  private static final long EXIT_FLUSH_MILLIS = 1000;

  private static @Nullable SharedLoop current;

  private final EventLoop loop;
  private final SharedTicker metronome;
  private final Thread exitHook;
  private int users;
  private long releases;

  private SharedLoop() {
    ThreadFactory threads =
        Thread.ofPlatform()
            .name("rdma-connect")
            .daemon()
            .inheritInheritableThreadLocals(false)
            .factory();
    // Not a group: the end of a group starts Netty's global thread, which delays the JVM's exit.
    loop = new SingleThreadIoEventLoop(null, threads, NioIoHandler.newFactory());
    metronome = new SharedTicker(loop);
    exitHook = Thread.ofPlatform().name("rdma-connect-exit").unstarted(this::flush);
  }

  /** Returns the loop, which runs until {@link #release}. */
  static synchronized SharedLoop acquire() {
    if (current == null) {
      current = new SharedLoop();
      try {
        Runtime.getRuntime().addShutdownHook(current.exitHook);
      } catch (IllegalStateException _) {
        // The JVM is exiting, and one of its hooks is the user.
      }
    }
    current.users++;
    return current;
  }

  EventLoop loop() {
    return loop;
  }

  SharedTicker metronome() {
    return metronome;
  }

  /** Runs a task on the loop, unless that has ended, and with it every socket. */
  void execute(Runnable task) {
    try {
      loop.execute(task);
    } catch (RejectedExecutionException _) {
      // There is nothing left for the task to act on.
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
    try {
      Runtime.getRuntime().removeShutdownHook(exitHook);
    } catch (IllegalStateException _) {
      // The JVM is exiting anyway.
    }
  }

  /** Lets a last goodbye out, so that a program may exit as soon as its shutdown has finished. */
  private void flush() {
    try {
      loop.submit(() -> {}).awaitUninterruptibly(EXIT_FLUSH_MILLIS);
    } catch (RejectedExecutionException _) {
      // The loop has ended, so nothing is waiting to be written.
    }
  }
}
