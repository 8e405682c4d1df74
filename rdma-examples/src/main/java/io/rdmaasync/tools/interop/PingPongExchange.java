package io.rdmaasync.tools.interop;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import io.rdmaasync.Endpoint;
import io.rdmaasync.Gid;
import io.rdmaasync.tools.cli.TextFormat;
import io.rdmaasync.tools.cli.TimedWait;
import io.rdmaasync.tools.cli.ToolException;
import java.io.IOException;
import java.net.InetAddress;
import java.net.Socket;
import java.net.SocketTimeoutException;
import java.time.Duration;
import java.util.HexFormat;
import java.util.function.Function;
import java.util.regex.Pattern;

/**
 * The TCP exchange of the pingpong tools: the client's record, the server's, and a closing token.
 *
 * <p>The C tools end each item with a NUL and the Go port does not, so the two cannot talk to each
 * other. This side always writes the NUL, which the Go port overlooks, and reads either form.
 */
final class PingPongExchange {
  /** The peer's address, and whether its record had the Go port's form. */
  record Peer(Endpoint endpoint, boolean isGo) {}

  private static final int RECORD_CHARACTERS = 51;
  private static final Pattern RECORD =
      Pattern.compile(
          "(\\p{XDigit}{4}):(\\p{XDigit}{6}):(\\p{XDigit}{6}):(\\p{XDigit}{32})(\\x00?)");
  private static final String TOKEN = "done\0";
  private static final Duration NUL_WAIT = Duration.ofMillis(50);

  /** The Go server readies its queue pair after the exchange, and drops what comes before. */
  private static final Duration GO_SERVER_WAIT = Duration.ofMillis(100);

  private final Socket socket;
  private final TimedWait timedWait;

  PingPongExchange(Socket socket, TimedWait timedWait) {
    this.socket = socket;
    this.timedWait = timedWait;
  }

  InetAddress localAddress() {
    return socket.getLocalAddress();
  }

  /** Runs the client's side, and returns when the server can receive. */
  Peer call(Endpoint own) throws IOException {
    write(format(own));
    Peer server =
        read(
            "the server",
            "see its output. On RoCE a stock server needs -g, with a GID that can reach "
                + own.gid());
    try {
      write(TOKEN);
      if (server.isGo()) {
        awaitTail();
      }
    } catch (IOException e) {
      if (!server.isGo()) {
        throw e;
      }
    }
    if (server.isGo()) {
      timedWait.stop().sleep(GO_SERVER_WAIT);
    }
    return server;
  }

  /** Runs the server's side. {@code connect} readies the queue pair, and returns its address. */
  Peer answer(Function<Endpoint, Endpoint> connect) throws IOException {
    Peer client = read("the client", "see its output");
    write(format(connect.apply(client.endpoint())));
    awaitTail();
    return client;
  }

  /**
   * Waits for the closing token or the end of the connection. The Go port leaves our NUL unread, so
   * its close arrives as a reset.
   */
  private void awaitTail() {
    try {
      readSome(new byte[TOKEN.length()], 0, timedWait.timeout());
    } catch (SocketTimeoutException e) {
      throw timedWait.expired("the peer to end the exchange of addresses");
    }
  }

  private static String format(Endpoint own) {
    return "%04x:%06x:%06x:%s\0"
        .formatted(
            own.lid(),
            own.queuePairNumber(),
            own.packetSequenceNumber(),
            HexFormat.of().formatHex(own.gid().toBytes()));
  }

  /** Writes an item in one call, because the C tools fail if a read returns only part of it. */
  private void write(String item) throws IOException {
    socket.getOutputStream().write(item.getBytes(ISO_8859_1));
  }

  private Peer read(String who, String advice) {
    byte[] bytes = new byte[RECORD_CHARACTERS + 1];
    int length = 0;
    long start = System.nanoTime();
    try {
      while (length < RECORD_CHARACTERS) {
        int more =
            readSome(bytes, length, timedWait.timeout().minusNanos(System.nanoTime() - start));
        if (more == 0) {
          throw ToolException.failed(who + " hung up before it gave its address; " + advice);
        }
        length += more;
      }
      if (length == RECORD_CHARACTERS) {
        length += readSome(bytes, length, NUL_WAIT);
      }
    } catch (SocketTimeoutException e) {
      if (length < RECORD_CHARACTERS) {
        throw timedWait.expired(who + "'s address; is it a pingpong tool?");
      }
    }
    return parse(who, new String(bytes, 0, length, ISO_8859_1));
  }

  /** Returns the bytes read, or 0 if the peer has closed or reset the connection. */
  private int readSome(byte[] into, int offset, Duration wait) throws SocketTimeoutException {
    try {
      socket.setSoTimeout(Math.clamp(wait.toMillis(), 1, Integer.MAX_VALUE));
      return Math.max(0, socket.getInputStream().read(into, offset, into.length - offset));
    } catch (SocketTimeoutException e) {
      throw e;
    } catch (IOException e) {
      return 0;
    }
  }

  private static Peer parse(String who, String text) {
    var record = RECORD.matcher(text);
    if (!record.matches()) {
      throw ToolException.failed(
          who
              + " is not a pingpong tool: it sent '"
              + TextFormat.oneLine(text)
              + "' for its address");
    }
    var endpoint =
        Endpoint.of(
            HexFormat.fromHexDigits(record.group(1)),
            Gid.fromBytes(HexFormat.of().parseHex(record.group(4))),
            HexFormat.fromHexDigits(record.group(2)),
            HexFormat.fromHexDigits(record.group(3)));
    return new Peer(endpoint, record.group(5).isEmpty());
  }
}
