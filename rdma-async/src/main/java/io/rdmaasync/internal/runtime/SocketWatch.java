package io.rdmaasync.internal.runtime;

import io.netty.channel.EventLoop;
import io.netty.channel.IoEvent;
import io.netty.channel.IoEventLoop;
import io.netty.channel.IoRegistration;
import io.netty.channel.nio.NioIoEvent;
import io.netty.channel.nio.NioIoHandle;
import io.netty.channel.nio.NioIoOps;
import java.nio.channels.CancelledKeyException;
import java.nio.channels.SelectableChannel;
import java.util.concurrent.RejectedExecutionException;
import java.util.concurrent.TimeUnit;
import java.util.function.IntConsumer;
import org.jspecify.annotations.Nullable;

/** Tells when a plain socket is ready, on a Netty loop. */
public final class SocketWatch implements NioIoHandle {
  private final SelectableChannel socket;
  private final IntConsumer onReady;
  private final IoEventLoop loop;
  private final @Nullable SharedLoop shared;

  // Only the watching loop uses these.
  private @Nullable IoRegistration registration;
  private int wanted;

  /**
   * Watches on the caller's event loop if that has a selector. An epoll loop cannot watch a JDK
   * socket, so there it uses the {@link SharedLoop}.
   *
   * @param onReady gets the ready operations on the watching loop, and neither blocks nor throws
   */
  public SocketWatch(SelectableChannel socket, EventLoop own, IntConsumer onReady) {
    this(
        socket,
        own,
        own instanceof IoEventLoop io && io.isCompatible(SocketWatch.class)
            ? null
            : SharedLoop.acquire(),
        onReady);
  }

  /** Watches on the shared loop, which then runs until {@link #stop}. */
  public SocketWatch(SelectableChannel socket, SharedLoop shared, IntConsumer onReady) {
    this(socket, shared.loop(), shared.retain(), onReady);
  }

  private SocketWatch(
      SelectableChannel socket, EventLoop own, @Nullable SharedLoop shared, IntConsumer onReady) {
    this.socket = socket;
    this.onReady = onReady;
    this.shared = shared;
    loop = (IoEventLoop) (shared == null ? own : shared.loop());
    // On its own loop the registration is made at once. It fails only for a socket that is closed
    // or a loop that is shutting down, and then the owner is closing too.
    onLoop(() -> registration = loop.register(this).getNow());
  }

  /** Asks for one report of a {@code SelectionKey} operation. */
  public void await(int operation) {
    onLoop(() -> want(wanted | operation));
  }

  /** Ends the watch. The JDK frees a closed socket only after this. Call it once. */
  public void stop() {
    onLoop(
        () -> {
          if (registration != null) {
            registration.cancel();
          }
        });
    if (shared != null) {
      shared.release();
    }
  }

  /**
   * Does {@link #stop}, and runs a task once the selector has let go of the socket. Until then a
   * closed socket keeps its port, and the selector may enter an open one's monitors. Only the
   * watching loop may call it.
   */
  public void stopThen(Runnable task) {
    if (registration != null) {
      registration.cancel();
    }
    if (socket.isRegistered()) {
      var _ = loop.schedule(() -> stopThen(task), 0, TimeUnit.NANOSECONDS);
    } else {
      task.run();
      stop();
    }
  }

  private void onLoop(Runnable step) {
    if (loop.inEventLoop()) {
      step.run();
      return;
    }
    if (shared != null) {
      shared.execute(step);
      return;
    }
    try {
      loop.execute(step);
    } catch (RejectedExecutionException _) {
      // The loop has ended, and its selector with it.
    }
  }

  private void want(int operations) {
    wanted = operations;
    try {
      if (registration != null && registration.isValid()) {
        registration.submit(NioIoOps.valueOf(operations));
      }
    } catch (CancelledKeyException _) {
      // The channel's own loop has just closed the socket.
    }
  }

  @Override
  public void handle(IoRegistration unused, IoEvent event) {
    if (shared != null) {
      Shortage.awaitHeap();
    }
    int ready = ((NioIoEvent) event).ops().value();
    want(wanted & ~ready);
    onReady.accept(ready);
  }

  @Override
  public SelectableChannel selectableChannel() {
    return socket;
  }

  /** The loop is shutting down. The channel notices that by itself, and closes the socket. */
  @Override
  public void close() {}
}
