package io.rdmaasync.tools.perftest;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import io.rdmaasync.tools.cli.Tasks;
import io.rdmaasync.tools.cli.TextFormat;
import io.rdmaasync.tools.cli.TimedWait;
import io.rdmaasync.tools.cli.ToolException;
import java.io.IOException;
import java.net.InetAddress;
import java.net.Socket;
import java.nio.ByteBuffer;
import java.util.Arrays;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/**
 * perftest's TCP connection. Everything on it is a swap: the client writes an item, and the server
 * answers with one of the same size. There is no framing, and a peer that fails just closes the
 * socket.
 */
final class PerftestSocket implements AutoCloseable {
  /**
   * We claim an old version, because from 6.28 on perftest sends a raw C structure to a peer that
   * is as new.
   */
  private static final String VERSION = "6.06";

  private static final int VERSION_BYTES = 16;
  private static final int PAGE_BYTES = 4096;
  private static final int CACHE_LINE_BYTES = 64;

  /**
   * A peer with larger pages is refused, because it steps through a page of the memory that we
   * offer.
   */
  static final int MAX_PAGE_BYTES = 65_536;

  private final Socket socket;
  private final boolean server;
  private final TimedWait timedWait;
  private final String advice;
  private String peerVersion = "";

  /** The result of {@link #peek}, until a read consumes it. */
  private @Nullable CompletableFuture<Integer> peeked;

  /** {@code advice} ends the message when the peer hangs up or stays silent. */
  PerftestSocket(Socket socket, boolean server, TimedWait timedWait, String advice) {
    this.socket = socket;
    this.server = server;
    this.timedWait = timedWait;
    this.advice = advice;
  }

  /**
   * Swaps the version, the sizes of a page and a cache line, and the MTU. Returns the smaller MTU.
   */
  int exchangeParameters(int mtu) throws IOException {
    socket.setTcpNoDelay(true);
    socket.setKeepAlive(true);
    byte[] version =
        swap(Arrays.copyOf(VERSION.getBytes(ISO_8859_1), VERSION_BYTES), "its version");
    String text = new String(version, ISO_8859_1).split("\0", 2)[0];
    if (!text.matches("\\d+\\.\\d+")) {
      throw ToolException.failed(
          "the peer is not perftest: it sent '"
              + TextFormat.oneLine(text)
              + "' for its version. If it is rdma-async, give --perftest to both ends or to neither");
    }
    peerVersion = text;
    int page = swapInt(PAGE_BYTES, "its page size");
    if (page < 0 || page > MAX_PAGE_BYTES) {
      throw ToolException.failed(
          "the peer's pages have "
              + Integer.toUnsignedString(page)
              + " bytes, but the limit is "
              + MAX_PAGE_BYTES);
    }
    swapInt(CACHE_LINE_BYTES, "its cache line's size");
    // The digits 1 to 5 stand for 256 to 4096.
    byte digit = (byte) ('0' + Integer.numberOfTrailingZeros(mtu / 128));
    int code = swap(new byte[] {digit, 0}, "its MTU")[0] - '0';
    if (code < 1 || code > 5) {
      throw outOfStep("its MTU");
    }
    return Math.min(mtu, 128 << code);
  }

  String peerVersion() {
    return peerVersion;
  }

  InetAddress localAddress() {
    return socket.getLocalAddress();
  }

  InetAddress peerAddress() {
    return socket.getInetAddress();
  }

  /**
   * Swaps key records, and returns the peer's. On a server, {@code own} is given the client's
   * record, which arrives first. On a client it is given nothing.
   */
  KeyRecord swapKeys(Function<Optional<KeyRecord>, KeyRecord> own, String what) {
    if (!server) {
      write(own.apply(Optional.empty()).toBytes(), what);
    }
    byte[] start = read(KeyRecord.SHORT_BYTES, what);
    byte[] whole =
        ByteBuffer.allocate(KeyRecord.length(start))
            .put(start)
            .put(read(KeyRecord.length(start) - start.length, what))
            .array();
    KeyRecord theirs = KeyRecord.parse(whole).orElseThrow(() -> outOfStep(what));
    if (server) {
      write(own.apply(Optional.of(theirs)).toBytes(), what);
    }
    return theirs;
  }

  long swapLong(long value, String what) {
    return ByteBuffer.wrap(swap(ByteBuffer.allocate(Long.BYTES).putLong(value).array(), what))
        .getLong();
  }

  private int swapInt(int value, String what) {
    return ByteBuffer.wrap(swap(ByteBuffer.allocate(Integer.BYTES).putInt(value).array(), what))
        .getInt();
  }

  private byte[] swap(byte[] item, String what) {
    if (!server) {
      write(item, what);
    }
    byte[] theirs = read(item.length, what);
    if (server) {
      write(item, what);
    }
    return theirs;
  }

  /** Yields the peer's next byte without consuming it, or -1 when the peer closes the socket. */
  CompletableFuture<Integer> peek() {
    if (peeked == null) {
      peeked =
          Tasks.start(Thread.ofVirtual(), () -> socket.getInputStream().read())
              .exceptionally(_ -> -1);
    }
    return peeked;
  }

  /** Waits for {@link #peek}, and fails if the peer is silent or has hung up. */
  int awaitData(String what) {
    int first = await(peek(), what);
    if (first < 0) {
      throw hungUp(what);
    }
    return first;
  }

  private byte[] read(int bytes, String what) {
    if (bytes == 0) {
      return new byte[0];
    }
    int first = awaitData(what);
    peeked = null;
    var reading =
        Tasks.start(Thread.ofVirtual(), () -> socket.getInputStream().readNBytes(bytes - 1));
    byte[] rest = await(reading.exceptionally(_ -> new byte[0]), what);
    if (rest.length < bytes - 1) {
      throw hungUp(what);
    }
    return ByteBuffer.allocate(bytes).put((byte) first).put(rest).array();
  }

  private <T> T await(CompletableFuture<T> future, String what) {
    return timedWait.await(future, () -> peer() + " to send " + what + "; " + advice);
  }

  /** Writes an item in one call, because perftest fails if a read returns only part of it. */
  private void write(byte[] item, String what) {
    try {
      socket.getOutputStream().write(item);
    } catch (IOException e) {
      throw hungUp(what);
    }
  }

  /**
   * Waits for the peer to close first. Up to version 6.16 it writes once more at the end, and fails
   * if the socket is closed. The run is over, so errors are ignored here.
   */
  void awaitClose() {
    CompletableFuture<?> peeked = peek();
    var closed =
        Tasks.start(
            Thread.ofVirtual(),
            () -> {
              socket.shutdownOutput();
              peeked.join();
              return socket.getInputStream().readNBytes(KeyRecord.LONG_BYTES);
            });
    timedWait
        .stop()
        .awaitQuietly(closed.orTimeout(timedWait.timeout().toNanos(), TimeUnit.NANOSECONDS));
  }

  private ToolException hungUp(String what) {
    return ToolException.failed(
        peer() + " hung up before it sent " + what + "; see its output, and " + advice);
  }

  ToolException outOfStep(String what) {
    return ToolException.failed(peer() + " sent something else for " + what + "; " + advice);
  }

  private String peer() {
    return (server ? "the client" : "the server")
        + (peerVersion.isEmpty() ? "" : " (perftest " + peerVersion + ")");
  }

  @Override
  public void close() throws IOException {
    socket.close();
  }
}
