package io.rdmaasync.internal.connect;

import io.rdmaasync.ConnectionOptions;
import io.rdmaasync.ProtectionDomain;
import io.rdmaasync.RdmaException;
import io.rdmaasync.internal.connect.Dialer.Dialed;
import io.rdmaasync.internal.runtime.RdmaFuture;
import io.rdmaasync.internal.runtime.SharedLoop;
import io.rdmaasync.internal.runtime.SocketWatch;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.nio.ByteBuffer;
import java.nio.channels.SelectionKey;
import java.nio.channels.SocketChannel;
import java.time.Duration;
import java.util.concurrent.CompletionStage;
import java.util.concurrent.Future;
import java.util.function.BiConsumer;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * Serves the native handshake on a port that somebody else listens on. It tells the two kinds of
 * client apart as {@link TcpFallback} does, but a plain one takes no thread and counts against no
 * limit, since it is the listener's own. Nothing here blocks.
 */
public final class BorrowedPort {
  /** Netty's first read from a socket is of this size too. */
  private static final int FIRST_READ_BYTES = 2048;

  /** Yields the connections over RDMA. Closing it closes this. */
  public final OpenAcceptor<Established> acceptor;

  private final SharedLoop loop = SharedLoop.acquire();
  private final Duration silence;

  /**
   * Creates one for a port that is bound already.
   *
   * @param silence how long a peer may say nothing before it is taken for a plain one
   */
  public BorrowedPort(
      Supplier<ProtectionDomain> domain,
      InetSocketAddress address,
      ConnectionOptions options,
      Duration silence) {
    this.silence = silence;
    var listener =
        new Transport.Listener() {
          @Override
          public InetSocketAddress localAddress() {
            return address;
          }

          @Override
          public CompletionStage<?> close() {
            loop.release();
            return RdmaFuture.done();
          }
        };
    acceptor = new OpenAcceptor<>(domain, address, options, made -> made, (_, _) -> listener);
  }

  /**
   * Looks at a new client, whose socket does not block. If it begins a handshake, this takes the
   * socket over. Either callback may run on any thread.
   *
   * @param plain gets the bytes that were read from a plain client, and what a read threw. Its
   *     socket stays the caller's
   * @param failed runs if a handshake yields no connection
   */
  public void sort(
      SocketChannel socket, BiConsumer<ByteBuffer, @Nullable IOException> plain, Runnable failed) {
    var client = new Newcomer(socket, plain, failed);
    if (client.read()) {
      client.finish();
    } else {
      loop.retain().execute(() -> new Wait(client));
    }
  }

  private final class Newcomer {
    private final SocketChannel socket;
    private final BiConsumer<ByteBuffer, @Nullable IOException> plain;
    private final Runnable failed;

    /** Whatever follows the magic is for the handshake to read. */
    private final ByteBuffer bytes =
        ByteBuffer.allocate(FIRST_READ_BYTES).limit(HandshakeFrame.MAGIC.length());

    private @Nullable IOException failure;

    Newcomer(
        SocketChannel socket,
        BiConsumer<ByteBuffer, @Nullable IOException> plain,
        Runnable failed) {
      this.socket = socket;
      this.plain = plain;
      this.failed = failed;
    }

    /** Reads what has arrived, and returns whether that tells the client's kind. */
    boolean read() {
      try {
        if (socket.read(bytes) < 0) {
          return true;
        }
        if (TcpFallback.mayBeHandshake(bytes.slice(0, bytes.position()))) {
          return !bytes.hasRemaining();
        }
        socket.read(bytes.limit(bytes.capacity()));
      } catch (IOException e) {
        failure = e;
      }
      return true;
    }

    void finish() {
      if (!TcpFallback.isHandshake(bytes.flip())) {
        plain.accept(bytes, failure);
        return;
      }
      Dialed dialed;
      try {
        dialed = Dialed.of(socket);
        TcpFallback.announceHandshake(dialed);
      } catch (IOException | RdmaException e) {
        FailureLog.debug("A client broke off its handshake", e);
        Dialer.close(socket);
        failed.run();
        return;
      }
      Attempt attempt = acceptor.core.arrive(dialed.peer());
      attempt.onFailure(_ -> failed.run());
      var ownsSocket = Dialer.closeOnFailure(socket, attempt);
      attempt.run(
          () -> {
            if (ownsSocket.getAndSet(false)) {
              var handshake = Handshake.afterMagic(dialed, attempt);
              handshake.start(_ -> {});
              handshake.accept(acceptor.core);
            }
          });
    }
  }

  /** Waits on the shared loop for a client's first bytes, or for its silence to be over. */
  private final class Wait {
    private final Newcomer client;
    private final SocketWatch watch;
    private final Future<?> deadline;

    Wait(Newcomer client) {
      this.client = client;
      watch = new SocketWatch(client.socket, loop, _ -> look(/* last= */ false));
      deadline = loop.schedule(() -> look(/* last= */ true), silence);
      watch.await(SelectionKey.OP_READ);
      loop.release(); // the watch keeps it running
    }

    private void look(boolean last) {
      if (client.read() || last) {
        deadline.cancel(false);
        watch.stopThen(client::finish);
      } else {
        watch.await(SelectionKey.OP_READ);
      }
    }
  }
}
