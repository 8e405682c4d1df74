package io.rdmaasync.netty;

import static java.nio.channels.SelectionKey.OP_READ;
import static java.nio.channels.SelectionKey.OP_WRITE;

import io.netty.channel.ChannelException;
import io.netty.channel.EventLoop;
import io.rdmaasync.internal.connect.Established;
import io.rdmaasync.internal.connect.PeerList;
import io.rdmaasync.internal.connect.TcpFallback;
import io.rdmaasync.internal.frames.StreamTail;
import io.rdmaasync.internal.runtime.LibraryThreads;
import io.rdmaasync.internal.runtime.LimitedLog;
import io.rdmaasync.internal.runtime.PrintableText;
import io.rdmaasync.internal.runtime.RdmaFuture;
import io.rdmaasync.internal.runtime.SocketWatch;
import java.io.IOException;
import java.net.SocketException;
import java.nio.ByteBuffer;
import java.nio.channels.SocketChannel;
import java.time.Duration;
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
  private final Duration closeTimeout;
  private final StreamTail tail = new StreamTail();
  private volatile boolean readable;
  private volatile boolean closed;
  private @Nullable IOException refusal;
  private boolean whole = true;

  /** Set if the output could not end at once. It then owns the tail. */
  private @Nullable TcpDelivery delivery;

  private @Nullable SocketWatch watch;
  private boolean heard;
  private boolean logged;

  TcpLink(Established.Tcp connection, boolean accepted, Duration closeTimeout, LoopMember member) {
    this.closeTimeout = closeTimeout;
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
    if (!logged && !isUnlisted()) {
      logged = true;
      String line =
          "The connection %s %s uses TCP and not RDMA: %s"
              .formatted(
                  accepted ? "from" : "to",
                  PrintableText.of(connection.peer()),
                  connection.reason());
      LOGS.get().write(line, null);
    }
  }

  private boolean isUnlisted() {
    return connection.reason().equals(PeerList.NOT_LISTED);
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
    return readable || firstBytes.hasRemaining();
  }

  @Override
  public boolean hasUnreadBytes() {
    try {
      return firstBytes.hasRemaining() || socket.socket().getInputStream().available() > 0;
    } catch (IOException _) {
      return false;
    }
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
      // The kernel reports a reset only once, and a write may have taken that report.
      if (replayed == 0
          && refusal != null
          && String.valueOf(refusal.getMessage()).contains("reset")) {
        throw new SocketException("Connection reset by peer", refusal);
      }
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
      if (isUnlisted()) {
        throw new SocketException("the peer asked for RDMA, but is not in " + PeerList.PROPERTY);
      }
      throw new SocketException(
          accepted
              ? "the client's RDMA handshake came after it had been taken for a TCP client; raise TCP_FALLBACK_WAIT_MILLIS"
              : "the server takes only RDMA, and this client fell back to TCP (%s); set TCP_FALLBACK on the server too"
                  .formatted(connection.reason()));
    }
  }

  @Override
  public long write(ByteBuffer[] sources, int count) throws IOException {
    try {
      return writeToSocket(sources, count);
    } catch (IOException e) {
      refusal = refusal == null ? e : refusal;
      readable = true;
      throw e;
    }
  }

  private long writeToSocket(ByteBuffer[] sources, int count) throws IOException {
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
  public int writeWithoutWaiting(ByteBuffer source) throws IOException {
    int start = source.position();
    if (tail.isEmpty()) {
      var _ = write(new ByteBuffer[] {source}, 1);
    }
    while (tail.addPiece(source) > 0) {
      // Each turn takes one piece.
    }
    return source.position() - start;
  }

  @Override
  public boolean maySucceed() {
    return true; // the kernel goes on sending after the exit
  }

  @Override
  public boolean refusesWrites() {
    return refusal != null;
  }

  @Override
  public void noteLoss() {
    whole = refusesWrites(); // a connection that is broken needs no reset
  }

  @Override
  public void shutdownInput() throws IOException {
    socket.shutdownInput();
  }

  @Override
  public void shutdownOutput() throws IOException {
    if (deliveryIfNeeded() == null) {
      socket.shutdownOutput();
    }
  }

  @Override
  public CompletableFuture<?> deliverBeforeExit() {
    return delivery == null ? RdmaFuture.done() : delivery.done;
  }

  private @Nullable TcpDelivery deliveryIfNeeded() {
    if (delivery == null && (!whole || !tail.isEmpty())) {
      delivery = new TcpDelivery(connection, tail, whole, closeTimeout);
      delivery.start();
      // A reset closes the socket, which the selector does not report.
      LibraryThreads.whenDone(delivery.done, (_, _) -> onReady(OP_READ));
    }
    return delivery;
  }

  @Override
  public boolean isOpen() {
    return !closed;
  }

  /** The socket has been given the linger time of 0 already. */
  @Override
  public CompletableFuture<?> close(int lingerSeconds) {
    closed = true;
    stop();
    TcpDelivery rest = lingerSeconds == 0 ? null : deliveryIfNeeded();
    if (rest == null) {
      connection.close();
      return RdmaFuture.done();
    }
    rest.noteClosing();
    LibraryThreads.whenDone(rest.done, (_, _) -> connection.close());
    return rest.done;
  }

  @Override
  public String toString() {
    return "TCP";
  }
}
