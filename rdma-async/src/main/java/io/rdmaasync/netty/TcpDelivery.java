package io.rdmaasync.netty;

import io.rdmaasync.internal.connect.Established;
import io.rdmaasync.internal.frames.Deliveries;
import io.rdmaasync.internal.frames.StreamTail;
import io.rdmaasync.internal.runtime.LibraryThreads;
import io.rdmaasync.internal.runtime.PrintableText;
import java.io.IOException;
import java.net.SocketException;
import java.net.StandardSocketOptions;
import java.nio.ByteBuffer;
import java.nio.channels.SocketChannel;
import java.time.Duration;
import java.util.concurrent.CompletableFuture;

/**
 * Ends a socket's output after the flushed bytes that the kernel had no room for. It runs on the
 * library's timer, since the channel's loop may have shut down meanwhile.
 */
final class TcpDelivery {
  private static final Duration PAUSE = Duration.ofMillis(10);

  /** A reset discards what the kernel has not sent yet, so that gets this long to leave. */
  private static final Duration GRACE_BEFORE_RESET = Duration.ofSeconds(1);

  /** Finishes when the kernel has all bytes and the end, and fails if it never took them. */
  final CompletableFuture<Void> done = new CompletableFuture<>();

  private final Established.Tcp connection;
  private final SocketChannel socket;
  private final StreamTail tail;
  private final boolean whole;
  private final Duration patience;
  private volatile boolean closing;
  private long movedAt = System.nanoTime();

  /** Takes the tail over. Unless the stream is {@code whole}, it ends with a reset. */
  TcpDelivery(Established.Tcp connection, StreamTail tail, boolean whole, Duration patience) {
    this.connection = connection;
    this.socket = connection.socket();
    this.tail = tail;
    this.whole = whole;
    this.patience = patience;
  }

  void start() {
    Deliveries.holdExit(done);
    var _ = LibraryThreads.schedule(this::proceed, Duration.ZERO);
  }

  /** The channel has closed: its input is dropped, and the peer's time begins to count. */
  void noteClosing() {
    closing = true;
  }

  private void proceed() {
    try {
      if (!finish()) {
        var _ = LibraryThreads.schedule(this::proceed, PAUSE);
        return;
      }
    } catch (IOException | RuntimeException | Error e) {
      tail.clear();
      reset();
      Link.WARNINGS.write(
          "The TCP connection with %s was reset before all that was written had left: %s"
              .formatted(PrintableText.of(connection.peer()), e.getMessage()),
          null);
      done.completeExceptionally(e);
      return;
    }
    done.complete(null);
  }

  /** Sends what the socket takes, and returns whether the output has ended. */
  private boolean finish() throws IOException {
    long now = System.nanoTime();
    if (closing) {
      dropInput();
    } else if (!tail.isEmpty() && !Deliveries.isExiting() && !StreamTail.isScarce()) {
      movedAt = now; // a half-closed channel may wait for as long as that costs others nothing
    }
    for (ByteBuffer piece; (piece = tail.next()) != null && socket.write(piece) > 0; ) {
      movedAt = now;
    }
    Duration still = Duration.ofNanos(now - movedAt);
    if (!tail.isEmpty()) {
      if (still.compareTo(patience) > 0) {
        throw new SocketException(
            "the peer has stopped reading; raise closeTimeout if it is only slow");
      }
      return false;
    }
    if (whole) {
      socket.shutdownOutput();
    } else if (still.compareTo(GRACE_BEFORE_RESET) > 0) {
      reset();
    } else {
      return false;
    }
    return true;
  }

  /** Two ends that close at once must not wait for each other. */
  private void dropInput() throws IOException {
    var scrap = ByteBuffer.allocate(16 << 10);
    for (int reads = 0; reads < 256 && socket.read(scrap.clear()) > 0; reads++) {
      // Nobody is left to read it.
    }
  }

  private void reset() {
    try {
      socket.setOption(StandardSocketOptions.SO_LINGER, 0);
    } catch (IOException _) {
      // It is closed already.
    }
    connection.close();
  }
}
