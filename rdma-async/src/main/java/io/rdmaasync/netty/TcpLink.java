package io.rdmaasync.netty;

import static java.nio.channels.SelectionKey.OP_READ;
import static java.nio.channels.SelectionKey.OP_WRITE;

import io.netty.channel.ChannelException;
import io.netty.channel.EventLoop;
import io.rdmaasync.internal.connect.ErrorText;
import io.rdmaasync.internal.connect.Established;
import io.rdmaasync.internal.connect.TcpFallback;
import io.rdmaasync.internal.runtime.LimitedLog;
import io.rdmaasync.internal.runtime.RdmaFuture;
import io.rdmaasync.internal.runtime.SocketWatch;
import java.io.IOException;
import java.net.SocketException;
import java.nio.ByteBuffer;
import java.nio.channels.SocketChannel;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;
import org.slf4j.event.Level;

/** A channel's bytes on a plain socket, after a fallback. */
final class TcpLink implements Link {
  private static final Logger LOG = LoggerFactory.getLogger(RdmaSocketChannel.class);

  private static final int LINES_PER_MINUTE = 5;

  /** Each loop has its own limit, so that one busy service does not hide another's lines. */
  private static final ThreadLocal<LimitedLog> LOGS =
      ThreadLocal.withInitial(() -> new LimitedLog(LOG, Level.WARN, LINES_PER_MINUTE));

  /** The JDK copies all of a heap buffer for each write, however little the socket takes. */
  private static final int MAX_HEAP_WRITE_BYTES = 256 << 10;

  private final Established.Tcp connection;
  private final SocketChannel socket;
  private final ByteBuffer firstBytes;
  private final boolean accepted;
  private final LoopMember member;
  private volatile boolean readable;
  private @Nullable SocketWatch watch;
  private boolean heard;
  private boolean logged;

  TcpLink(Established.Tcp connection, boolean accepted, LoopMember member) {
    this.connection = connection;
    this.socket = connection.socket();
    this.firstBytes = connection.firstBytes();
    this.heard = firstBytes.hasRemaining();
    this.accepted = accepted;
    this.member = member;
    try {
      socket.configureBlocking(false);
    } catch (IOException e) {
      throw new ChannelException(e);
    }
  }

  @Override
  public void start(EventLoop loop) {
    watch = new SocketWatch(socket, loop, this::onReady);
    await(OP_READ | OP_WRITE);
    if (!logged) {
      logged = true;
      String line =
          "The connection %s %s uses TCP and not RDMA: %s"
              .formatted(
                  accepted ? "from" : "to", ErrorText.of(connection.peer()), connection.reason());
      LOGS.get().write(line, null);
    }
  }

  private void onReady(int operations) {
    if ((operations & OP_READ) != 0) {
      readable = true;
    }
    member.signal();
  }

  private void await(int operations) {
    if (watch != null) {
      watch.await(operations);
    }
  }

  @Override
  public void stop() {
    if (watch != null) {
      watch.stop();
      watch = null;
    }
  }

  @Override
  public boolean hasInput() {
    return readable || hasUnreadBytes();
  }

  @Override
  public boolean hasUnreadBytes() {
    return firstBytes.hasRemaining();
  }

  @Override
  public int read(ByteBuffer target) throws IOException {
    int start = target.position();
    while (firstBytes.hasRemaining() && target.hasRemaining()) {
      target.put(firstBytes.get());
    }
    int replayed = target.position() - start;
    int count = target.hasRemaining() ? socket.read(target) : 0;
    if (count < 0) {
      readable = true;
      return replayed > 0 ? replayed : count;
    }
    if (target.hasRemaining()) {
      readable = false;
      await(OP_READ);
    }
    if (!heard && count > 0) {
      heard = true;
      refuseHandshake(target.slice(start, count));
    }
    return replayed + count;
  }

  /** A peer that meant RDMA must not have its handshake taken for data. */
  private void refuseHandshake(ByteBuffer first) throws SocketException {
    if (TcpFallback.isHandshake(first)) {
      throw new SocketException(
          accepted
              ? "the client's RDMA handshake came after it had been taken for a TCP client; raise TCP_FALLBACK_WAIT_MILLIS"
              : "the server takes only RDMA, and this client fell back to TCP (%s); set TCP_FALLBACK on the server too"
                  .formatted(connection.reason()));
    }
  }

  @Override
  public long write(ByteBuffer[] sources, int count) throws IOException {
    long total = 0;
    ByteBuffer first = sources[0];
    while (!first.isDirect() && first.remaining() > MAX_HEAP_WRITE_BYTES) {
      int written = socket.write(first.slice(first.position(), MAX_HEAP_WRITE_BYTES));
      first.position(first.position() + written);
      total += written;
      if (written < MAX_HEAP_WRITE_BYTES) {
        await(OP_WRITE);
        return total;
      }
    }
    total += socket.write(sources, 0, count);
    if (sources[count - 1].hasRemaining()) {
      await(OP_WRITE);
    }
    return total;
  }

  @Override
  public void shutdownInput() throws IOException {
    socket.shutdownInput();
  }

  @Override
  public void shutdownOutput() throws IOException {
    socket.shutdownOutput();
  }

  @Override
  public boolean isOpen() {
    return socket.isOpen();
  }

  /** The kernel delivers what was written, and has been given the linger time of 0 already. */
  @Override
  public CompletableFuture<?> close(int lingerSeconds) {
    connection.close();
    stop();
    return RdmaFuture.done();
  }

  @Override
  public String toString() {
    return "TCP";
  }
}
