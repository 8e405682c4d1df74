package io.rdmaasync.internal.connect;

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
import java.util.function.IntConsumer;
import org.jspecify.annotations.Nullable;

/**
 * Tells when a plain socket is ready. It uses the selector of the caller's event loop if that has
 * one. An epoll loop cannot watch a JDK socket, so there it uses the handshakes' loop.
 */
public final class SocketWatch implements NioIoHandle {
  private final SelectableChannel socket;
  private final IntConsumer onReady;
  private final IoEventLoop loop;
  private final @Nullable SharedLoop shared;

  // Only the watching loop uses these.
  private @Nullable IoRegistration registration;
  private int wanted;

  /** {@code onReady} gets the ready operations, on the watching loop, and must not block. */
  public SocketWatch(SelectableChannel socket, EventLoop own, IntConsumer onReady) {
    this.socket = socket;
    this.onReady = onReady;
    if (own instanceof IoEventLoop io && io.isCompatible(SocketWatch.class)) {
      shared = null;
      loop = io;
    } else {
      shared = SharedLoop.acquire();
      loop = (IoEventLoop) shared.loop();
    }
    // On its own loop the registration is made at once. It fails only for a socket that is closed
    // or a loop that is shutting down, and then the channel is closing too.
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

  private void onLoop(Runnable step) {
    if (loop.inEventLoop()) {
      step.run();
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
