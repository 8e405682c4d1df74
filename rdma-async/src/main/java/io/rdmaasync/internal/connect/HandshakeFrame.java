package io.rdmaasync.internal.connect;

import static java.nio.charset.StandardCharsets.US_ASCII;
import static java.nio.charset.StandardCharsets.UTF_8;

import io.rdmaasync.DeviceInfo.LinkLayer;
import io.rdmaasync.Endpoint;
import io.rdmaasync.RdmaException;
import io.rdmaasync.internal.runtime.PrintableText;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.List;

/** A message of the native handshake. docs/wire-formats.md has the format. */
sealed interface HandshakeFrame {
  /** What each side sends before its first frame. */
  String MAGIC = "RDMAASYN";

  int VERSION = 2;
  int HEADER_BYTES = 3;
  int MAX_BODY_BYTES = 8192;

  int HELLO = 1;
  int ABORT = 2;
  int READY = 3;
  int HEARTBEAT = 4;
  int GOODBYE = 5;

  int FLAG_MESSAGE_CHANNEL = 1;
  int FLAG_BYTE_STREAM = 2;
  int CODE_UNREACHABLE = 1;

  /** The link layers by their number on the wire. */
  List<LinkLayer> LINK_LAYERS =
      List.of(LinkLayer.SOFTWARE, LinkLayer.INFINIBAND, LinkLayer.ETHERNET);

  byte[] encode();

  /** Encodes a side's first frame. */
  default byte[] encodeFirst() {
    byte[] frame = encode();
    return ByteBuffer.allocate(MAGIC.length() + frame.length)
        .put(MAGIC.getBytes(US_ASCII))
        .put(frame)
        .array();
  }

  private static ByteBuffer header(int type, int bodyBytes) {
    return ByteBuffer.allocate(HEADER_BYTES + bodyBytes).put((byte) type).putChar((char) bodyBytes);
  }

  /** The connector's request, and the acceptor's reply. */
  @SuppressWarnings("ArrayRecordComponent") // never compared, and never changed
  record Hello(
      LinkLayer linkLayer,
      boolean messageChannel,
      boolean byteStream,
      Duration livenessTimeout,
      Endpoint endpoint,
      byte[] ticket,
      byte[] userData)
      implements HandshakeFrame {
    private static final int FIXED_BYTES = 11 + Endpoint.BYTES;

    @Override
    public byte[] encode() {
      return header(HELLO, FIXED_BYTES + ticket.length + userData.length)
          .put((byte) VERSION)
          .put((byte) VERSION)
          .put((byte) LINK_LAYERS.indexOf(linkLayer))
          .put(
              (byte)
                  ((messageChannel ? FLAG_MESSAGE_CHANNEL : 0)
                      | (byteStream ? FLAG_BYTE_STREAM : 0)))
          .putInt((int) Math.min(livenessTimeout.toMillis(), 0xffff_ffffL))
          .put(endpoint.toBytes())
          .put((byte) ticket.length)
          .put(ticket)
          .putChar((char) userData.length)
          .put(userData)
          .array();
    }
  }

  /**
   * The sender ends the handshake or the connection.
   *
   * @param unreachable whether that is because it cannot reach the other end by RDMA
   * @param reason bounded and printable
   */
  record Abort(boolean unreachable, String reason) implements HandshakeFrame {
    static Abort of(RdmaException cause) {
      return new Abort(cause.kind() == RdmaException.Kind.UNREACHABLE, ErrorText.of(cause));
    }

    public Abort {
      reason = PrintableText.of(reason);
    }

    @Override
    public byte[] encode() {
      byte[] text = reason.getBytes(UTF_8);
      return header(ABORT, 1 + text.length)
          .put((byte) (unreachable ? CODE_UNREACHABLE : 0))
          .put(text)
          .array();
    }
  }

  /** The frames without a body. */
  enum Signal implements HandshakeFrame {
    READY(HandshakeFrame.READY),
    HEARTBEAT(HandshakeFrame.HEARTBEAT),
    GOODBYE(HandshakeFrame.GOODBYE);

    private final int type;

    Signal(int type) {
      this.type = type;
    }

    @Override
    public byte[] encode() {
      return header(type, 0).array();
    }
  }
}
