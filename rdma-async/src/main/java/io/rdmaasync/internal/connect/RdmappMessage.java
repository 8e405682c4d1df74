package io.rdmaasync.internal.connect;

import io.netty.buffer.ByteBuf;
import io.rdmaasync.ConnectionOptions;
import io.rdmaasync.Endpoint;
import io.rdmaasync.Gid;
import io.rdmaasync.RdmaException;
import io.rdmaasync.RdmaException.Kind;
import java.nio.ByteBuffer;
import org.jspecify.annotations.Nullable;

/**
 * What each side of rdmapp's exchange sends: LID (2 bytes), queue pair number (4), packet sequence
 * number (4), the length of the user data (4), GID (16) and the user data, all big-endian.
 */
@SuppressWarnings("ArrayRecordComponent") // never compared, and never changed
record RdmappMessage(Endpoint endpoint, byte[] userData) {
  static final int MTU = 4096;
  static final int READ_DEPTH = 16;

  private static final int HEADER_BYTES = 30;
  private static final int QPN_OFFSET = 2;
  private static final int LENGTH_OFFSET = 10;
  private static final int PSN_MASK = 0xffffff;

  byte[] encode() {
    return ByteBuffer.allocate(HEADER_BYTES + userData.length)
        .putChar((char) endpoint.lid())
        .putInt(endpoint.queuePairNumber())
        .putInt(endpoint.packetSequenceNumber())
        .putInt(userData.length)
        .put(endpoint.gid().toBytes())
        .put(userData)
        .array();
  }

  static @Nullable RdmappMessage decode(ByteBuf in) {
    int start = in.readerIndex();
    // There is no magic, but a queue pair number has only 24 bits.
    if (in.readableBytes() > QPN_OFFSET && in.getByte(start + QPN_OFFSET) != 0) {
      throw new RdmaException(
          Kind.PROTOCOL,
          "the peer does not speak rdmapp's exchange; check the port, and that both ends use the same protocol");
    }
    if (in.readableBytes() < HEADER_BYTES) {
      return null;
    }
    int length =
        HandshakeDecoder.checkLimit(
            "user data",
            in.getUnsignedInt(start + LENGTH_OFFSET),
            ConnectionOptions.MAX_USER_DATA_BYTES);
    if (in.readableBytes() < HEADER_BYTES + length) {
      return null;
    }
    int lid = in.readUnsignedShort();
    int queuePairNumber = in.readInt();
    int packetSequenceNumber = in.readInt() & PSN_MASK; // rdmapp's counter does not wrap at 24 bits
    var gid = Gid.fromBytes(HandshakeDecoder.bytes(in.skipBytes(Integer.BYTES), 16));
    if (queuePairNumber == 0) {
      throw HandshakeDecoder.malformed("queue pair number 0");
    }
    var endpoint = Endpoint.of(lid, gid, queuePairNumber, packetSequenceNumber);
    return new RdmappMessage(
        endpoint.withMtu(MTU).withReadDepth(READ_DEPTH), HandshakeDecoder.bytes(in, length));
  }
}
