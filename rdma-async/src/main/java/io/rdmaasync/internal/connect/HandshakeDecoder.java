package io.rdmaasync.internal.connect;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.netty.buffer.ByteBuf;
import io.rdmaasync.ConnectionOptions;
import io.rdmaasync.Endpoint;
import io.rdmaasync.RdmaException;
import io.rdmaasync.RdmaException.Kind;
import io.rdmaasync.internal.provider.Address;
import io.rdmaasync.internal.runtime.PrintableText;
import java.time.Duration;
import org.jspecify.annotations.Nullable;

/**
 * Decodes a peer's frames of the library's own handshake, and refuses them at the first byte that
 * is wrong. It drops heartbeats, since the socket counts any byte as a sign of life.
 */
final class HandshakeDecoder implements FramedSocket.Decoder<HandshakeFrame> {
  private static final int TLS_ALERT = 0x15;
  private static final int TLS_HANDSHAKE = 0x16;

  private int magicRead;
  private boolean pastFirstFrame;

  @Override
  public @Nullable HandshakeFrame decode(ByteBuf in) {
    while (magicRead < HandshakeFrame.MAGIC.length() && in.isReadable()) {
      checkMagic(in.readByte());
    }
    while (in.readableBytes() >= HandshakeFrame.HEADER_BYTES) {
      int type = in.getUnsignedByte(in.readerIndex());
      int length = in.getUnsignedShort(in.readerIndex() + 1);
      if (length > limit(type)) {
        throw tooLong("a frame of type " + type, length, limit(type));
      }
      if (in.readableBytes() < HandshakeFrame.HEADER_BYTES + length) {
        break;
      }
      in.skipBytes(HandshakeFrame.HEADER_BYTES);
      pastFirstFrame = true;
      // Reading a heartbeat allocates nothing, so that a full heap cannot end a healthy connection.
      if (type != HandshakeFrame.HEARTBEAT) {
        return switch (type) {
          case HandshakeFrame.HELLO -> hello(in.readSlice(length));
          case HandshakeFrame.ABORT -> abort(in.readSlice(length));
          case HandshakeFrame.READY -> HandshakeFrame.Signal.READY;
          default -> HandshakeFrame.Signal.GOODBYE;
        };
      }
    }
    return null;
  }

  /** Starts at the first frame, since the magic has been read already. */
  void skipMagic() {
    magicRead = HandshakeFrame.MAGIC.length();
  }

  private void checkMagic(byte next) {
    if (magicRead == 0 && (next == TLS_ALERT || next == TLS_HANDSHAKE)) {
      throw new RdmaException(
          Kind.REJECTED, "the peer uses TLS and this end does not; set it on both or on neither");
    }
    if (next != HandshakeFrame.MAGIC.charAt(magicRead++)) {
      throw new RdmaException(
          Kind.PROTOCOL,
          "the peer does not speak rdma-async's handshake; check the port, and that both ends use the same protocol");
    }
  }

  private int limit(int type) {
    if (type == HandshakeFrame.ABORT) {
      return 1 + PrintableText.MAX_BYTES;
    }
    if (!pastFirstFrame && type == HandshakeFrame.HELLO) {
      return HandshakeFrame.MAX_BODY_BYTES;
    }
    if (pastFirstFrame
        && (type == HandshakeFrame.READY
            || type == HandshakeFrame.HEARTBEAT
            || type == HandshakeFrame.GOODBYE)) {
      return 0;
    }
    throw malformed("an unexpected frame of type " + type);
  }

  private static HandshakeFrame.Abort abort(ByteBuf body) {
    boolean unreachable = body.isReadable() && body.readByte() == HandshakeFrame.CODE_UNREACHABLE;
    return new HandshakeFrame.Abort(unreachable, body.toString(UTF_8));
  }

  private static HandshakeFrame.Hello hello(ByteBuf body) {
    try {
      int lowest = body.readUnsignedByte();
      int highest = body.readUnsignedByte();
      if (lowest != HandshakeFrame.VERSION || highest != HandshakeFrame.VERSION) {
        throw new RdmaException(
            Kind.REJECTED,
            "one end speaks version %d of rdma-async's handshake and the other version %d; upgrade both ends to the same release"
                .formatted(
                    highest == HandshakeFrame.VERSION ? lowest : highest, HandshakeFrame.VERSION));
      }
      var linkLayer = HandshakeFrame.LINK_LAYERS.get(body.readUnsignedByte());
      int flags = body.readByte();
      return new HandshakeFrame.Hello(
          linkLayer,
          (flags & HandshakeFrame.FLAG_MESSAGE_CHANNEL) != 0,
          (flags & HandshakeFrame.FLAG_BYTE_STREAM) != 0,
          Duration.ofMillis(body.readUnsignedInt()),
          Endpoint.fromBytes(bytes(body, Endpoint.BYTES)),
          bytes(body, checkLimit("a ticket", body.readUnsignedByte(), Address.MAX_TICKET_BYTES)),
          bytes(
              body,
              checkLimit(
                  "user data", body.readUnsignedShort(), ConnectionOptions.MAX_USER_DATA_BYTES)));
    } catch (IndexOutOfBoundsException _) {
      throw malformed("a hello that is cut short or has an unknown link layer");
    } catch (IllegalArgumentException e) {
      throw malformed("a bad endpoint: " + ErrorText.of(e));
    }
  }

  static byte[] bytes(ByteBuf in, int count) {
    byte[] bytes = new byte[count];
    in.readBytes(bytes);
    return bytes;
  }

  static int checkLimit(String what, long length, int limit) {
    if (length > limit) {
      throw tooLong(what, length, limit);
    }
    return (int) length;
  }

  private static RdmaException tooLong(String what, long length, int limit) {
    return malformed(what + " of " + length + " bytes, but the limit is " + limit);
  }

  static RdmaException malformed(String what) {
    return new RdmaException(Kind.PROTOCOL, "the peer sent " + what);
  }
}
