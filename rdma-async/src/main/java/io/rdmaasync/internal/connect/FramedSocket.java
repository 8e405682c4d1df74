package io.rdmaasync.internal.connect;

import io.netty.buffer.ByteBuf;
import io.netty.buffer.Unpooled;
import io.netty.channel.ChannelFuture;
import io.netty.channel.ChannelHandlerContext;
import io.netty.channel.socket.ChannelInputShutdownEvent;
import io.netty.channel.socket.nio.NioSocketChannel;
import io.netty.handler.codec.ByteToMessageDecoder;
import io.netty.handler.codec.DecoderException;
import io.rdmaasync.RdmaException;
import io.rdmaasync.RdmaException.Kind;
import io.rdmaasync.internal.runtime.Handover;
import io.rdmaasync.internal.runtime.LibraryThreads;
import io.rdmaasync.internal.runtime.SharedLoop;
import io.rdmaasync.internal.runtime.Shortage;
import io.rdmaasync.internal.runtime.SpinLock;
import java.io.IOException;
import java.nio.channels.SocketChannel;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.List;
import java.util.Queue;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionStage;
import java.util.function.Consumer;
import javax.net.ssl.SSLException;
import org.jspecify.annotations.Nullable;

/**
 * A TCP connection as messages of type {@code M}. No method blocks, and any thread may call them.
 * Callbacks may run on the event loop. Whatever is thrown in its work there ends it, with that
 * cause.
 */
final class FramedSocket<M> {
  /** Decodes the next message from a peer's bytes. It must limit how many bytes it waits for. */
  interface Decoder<M> {
    /**
     * Returns null if more bytes are needed.
     *
     * @throws RdmaException if the bytes cannot be used
     */
    @Nullable M decode(ByteBuf in);
  }

  /** No protocol sends more than this ahead of an answer. */
  private static final int MAX_UNREAD = 4;

  private static final Duration LINGER = Duration.ofSeconds(1);

  private final SharedLoop loop;
  private final NioSocketChannel channel;
  private final SpinLock lock = new SpinLock();
  private final Queue<M> unread = new ArrayDeque<>(MAX_UNREAD);
  private final CompletableFuture<RdmaException> ended = new CompletableFuture<>();
  private @Nullable CompletableFuture<M> reader;
  private @Nullable Consumer<M> subscriber;
  private boolean closing;
  private boolean released;
  private boolean heard;

  /** Takes over a socket, which is not read until {@link #start}. It is closed if this fails. */
  FramedSocket(SocketChannel socket, Decoder<M> decoder) {
    SharedLoop acquired = null;
    try {
      channel = NettyChannels.wrap(socket);
      channel.pipeline().addLast(new Reader(decoder));
      loop = acquired = SharedLoop.acquire();
      var _ = channel.closeFuture().addListener(_ -> releaseLoop());
    } catch (RuntimeException | Error e) {
      Dialer.close(socket);
      if (acquired != null) {
        acquired.release();
      }
      throw e;
    }
  }

  private void releaseLoop() {
    if (!released) {
      released = true;
      loop.release();
    }
  }

  NioSocketChannel channel() {
    return channel;
  }

  /** Registers the socket with the event loop. Later calls are run after that, in order. */
  void start() {
    loop.execute(guarded(() -> endOnFailure(loop.loop().register(channel))));
  }

  private Runnable guarded(Runnable step) {
    return () -> {
      try {
        step.run();
      } catch (RuntimeException | Error e) {
        breakFor(e);
      }
    };
  }

  /** A message may have been lost, so none is sent or delivered after it. */
  private void breakFor(Throwable error) {
    closing = true;
    Handover.give(ended, Shortage.explain(error));
    closeNow();
  }

  /** If the socket itself has failed, the peer's last frames may still be read, and say why. */
  private void write(byte[] bytes) {
    var _ =
        channel
            .writeAndFlush(Unpooled.wrappedBuffer(bytes))
            .addListener(
                done -> {
                  Throwable cause = done.cause();
                  if (cause != null && cause.getCause() instanceof Error inner) {
                    breakFor(inner);
                  } else if (cause != null && !(cause instanceof IOException)) {
                    breakFor(cause);
                  }
                });
  }

  private void endOnFailure(ChannelFuture future) {
    var _ =
        future.addListener(
            done -> {
              if (!done.isSuccess()) {
                ended.complete(explain(done.cause()));
              }
            });
  }

  /**
   * Yields the next message, or fails if the socket has already {@link #ended}. If it ends later,
   * the stage never completes.
   */
  CompletionStage<M> next() {
    try (var _ = lock.hold()) {
      if (!unread.isEmpty()) {
        return CompletableFuture.completedFuture(unread.remove());
      }
      if (ended.isDone()) {
        return CompletableFuture.failedFuture(ended.resultNow());
      }
      reader = new CompletableFuture<>();
      return reader;
    }
  }

  /** Passes on the unread messages, all later ones, and then the end. Neither taker may block. */
  void subscribe(Consumer<M> messages, Consumer<RdmaException> end) {
    try (var _ = lock.hold()) {
      subscriber = messages;
      while (!unread.isEmpty()) {
        messages.accept(unread.remove());
      }
    }
    LibraryThreads.whenDone(ended, (cause, _) -> end.accept(cause));
  }

  private void deliver(M message) {
    CompletableFuture<M> waiting;
    try (var _ = lock.hold()) {
      waiting = reader;
      reader = null;
      if (subscriber != null) {
        subscriber.accept(message);
        return;
      }
      if (waiting == null) {
        if (unread.size() == MAX_UNREAD) {
          throw new RdmaException(Kind.PROTOCOL, "the peer sent messages out of turn");
        }
        unread.add(message);
        return;
      }
    }
    waiting.complete(message);
  }

  /** Yields why no more messages will come. */
  CompletionStage<RdmaException> ended() {
    return ended;
  }

  boolean hasEnded() {
    return ended.isDone();
  }

  /** Sends, and finishes the stage once the socket has been offered the bytes or has closed. */
  CompletionStage<?> send(byte[] bytes) {
    var offered = new CompletableFuture<Boolean>();
    boolean runs =
        loop.execute(
            () -> {
              try {
                if (!closing) {
                  write(bytes);
                }
              } catch (RuntimeException | Error e) {
                breakFor(e);
              } finally {
                Handover.give(offered, true);
              }
            });
    return runs ? offered : CompletableFuture.completedFuture(true);
  }

  /**
   * Sends at once, or drops the bytes if earlier ones are piling up. Only the event loop may call
   * it.
   */
  void offer(byte[] bytes) {
    if (!closing && channel.isWritable()) {
      write(bytes);
    }
  }

  /** Runs a task on the loop until the socket closes; see {@link SharedLoop#ticker}. */
  void repeat(Duration interval, Runnable task) {
    Runnable tick = guarded(task);
    loop.execute(
        guarded(
            () -> {
              var _ = channel.closeFuture().addListener(_ -> loop.ticker().remove(interval, tick));
              if (channel.isOpen()) {
                loop.ticker().add(interval, tick);
              }
            }));
  }

  /** Returns whether any byte has come since the last call. Only the event loop may call it. */
  boolean pollHeard() {
    boolean result = heard;
    heard = false;
    return result;
  }

  /**
   * Sends the last bytes and closes. If it is to linger, it waits briefly for the peer to close
   * too, since a reset could destroy what is still on its way.
   */
  void close(byte[] last, boolean linger) {
    loop.execute(guarded(() -> closeOnLoop(last, linger)));
  }

  private void closeOnLoop(byte[] last, boolean linger) {
    if (closing || !channel.isOpen()) {
      return;
    }
    closing = true;
    if (!channel.isActive()) {
      closeNow();
      return;
    }
    var written = channel.writeAndFlush(Unpooled.wrappedBuffer(last));
    if (linger) {
      var timer = loop.schedule(this::closeNow, LINGER);
      var _ = channel.closeFuture().addListener(_ -> timer.cancel(false));
      var _ = written.addListener(_ -> endOnFailure(channel.shutdownOutput()));
    } else {
      closeNow();
    }
  }

  /**
   * Closes without TLS's closing message, which could wait and log a warning. The frames already
   * say whether the end was orderly.
   */
  private void closeNow() {
    if (!channel.isRegistered()) {
      channel.unsafe().closeForcibly();
      releaseLoop();
      return;
    }
    ChannelHandlerContext first = channel.pipeline().firstContext();
    var _ = first == null ? channel.close() : first.close();
  }

  private static RdmaException explain(Throwable error) {
    Throwable cause =
        error instanceof DecoderException && error.getCause() != null ? error.getCause() : error;
    if (cause instanceof SSLException tls) {
      return Tls.explain(tls);
    }
    return cause instanceof IOException
        ? new RdmaException(Kind.PEER_LOST, "the TCP connection broke: " + ErrorText.of(cause))
        : Shortage.explain(cause);
  }

  private final class Reader extends ByteToMessageDecoder {
    private final Decoder<M> decoder;

    Reader(Decoder<M> decoder) {
      this.decoder = decoder;
    }

    @Override
    protected void decode(ChannelHandlerContext context, ByteBuf in, List<Object> out) {
      heard = true;
      try {
        while (!ended.isDone()) {
          M message = decoder.decode(in);
          if (message == null) {
            return;
          }
          deliver(message);
        }
      } catch (RdmaException e) {
        ended.complete(e);
      }
      in.skipBytes(in.readableBytes());
    }

    @Override
    public void userEventTriggered(ChannelHandlerContext context, Object event) {
      Tls.failureIn(event).ifPresent(ended::complete);
      if (event instanceof ChannelInputShutdownEvent) {
        hungUp();
        if (channel.isOutputShutdown()) {
          closeNow();
        }
      }
    }

    @Override
    public void exceptionCaught(ChannelHandlerContext context, Throwable error) {
      Shortage.awaitHeap();
      ended.complete(explain(error));
    }

    @Override
    public void channelInactive(ChannelHandlerContext context) throws Exception {
      super.channelInactive(context);
      hungUp();
    }

    private void hungUp() {
      Shortage.awaitHeap();
      ended.complete(
          new RdmaException(Kind.PEER_LOST, "the peer's TCP connection closed without a goodbye"));
    }
  }
}
