package io.rdmaasync.internal.connect;

import io.rdmaasync.QueuePairOptions;
import io.rdmaasync.RdmaException;
import io.rdmaasync.RdmaException.Kind;
import io.rdmaasync.RemoteMemory;
import java.nio.ByteBuffer;
import java.util.Arrays;

/**
 * What the default protocol sends as rdma_cm's private data on iWARP: 4 bytes of magic, a version,
 * the role, a token of 8 bytes, and then the data.
 *
 * @param token in an acceptor's reply, what the connector must name to open the credit link
 * @param data the user's data or, on a credit link, the memory that proves delivery
 */
@SuppressWarnings("ArrayRecordComponent") // never compared, and never changed
record IwarpHello(Role role, long token, byte[] data) {
  static final int HEADER_BYTES = 14;

  /**
   * No UTF-8 text begins with this first byte, so a foreign peer's text is never taken for a hello.
   */
  private static final int MAGIC = 0x89524457;

  private static final byte VERSION = 1;

  /** What a queue pair is for. The order is that of the wire. */
  enum Role {
    /** The user's own sends and receives. */
    RAW,
    /** A message channel or byte stream, which has credits of its own. */
    LAYERED,
    /** The second queue pair of a raw connection. */
    CREDIT_LINK;

    static Role of(QueuePairOptions options) {
      return options.messageChannel().isPresent() || options.byteStream().isPresent()
          ? LAYERED
          : RAW;
    }
  }

  static boolean isIn(byte[] privateData) {
    return privateData.length >= HEADER_BYTES && ByteBuffer.wrap(privateData).getInt() == MAGIC;
  }

  /**
   * Reads the private data of a peer that must use the default protocol.
   *
   * @param peer "connector" or "acceptor"
   */
  static IwarpHello decode(byte[] privateData, String peer) {
    if (!isIn(privateData)) {
      throw mismatch(peer);
    }
    var bytes = ByteBuffer.wrap(privateData).position(Integer.BYTES);
    int version = Byte.toUnsignedInt(bytes.get());
    int role = Byte.toUnsignedInt(bytes.get());
    if (version != VERSION || role >= Role.values().length) {
      throw new RdmaException(
          Kind.PROTOCOL,
          "the %s speaks version %d of the iWARP protocol, and its peer version %d; upgrade both ends to the same rdma-async"
              .formatted(peer, version, VERSION));
    }
    return new IwarpHello(
        Role.values()[role],
        bytes.getLong(),
        Arrays.copyOfRange(privateData, HEADER_BYTES, privateData.length));
  }

  /** Returns the error for two ends of which the one that is named speaks plain rdma_cm. */
  static RdmaException mismatch(String plainEnd) {
    return new RdmaException(
        Kind.PROTOCOL,
        "the %s speaks plain rdma_cm, and its peer Protocol.AUTO; use Protocol.RDMA_CM on both ends or on neither, and upgrade an end that has rdma-async 0.1"
            .formatted(plainEnd));
  }

  @SuppressWarnings("EnumOrdinal") // the order is the wire's
  byte[] encode() {
    return ByteBuffer.allocate(HEADER_BYTES + data.length)
        .putInt(MAGIC)
        .put(VERSION)
        .put((byte) role.ordinal())
        .putLong(token)
        .put(data)
        .array();
  }

  /** Returns the memory that a credit link's hello names. */
  RemoteMemory proof() {
    if (role != Role.CREDIT_LINK || data.length != RemoteMemory.BYTES) {
      throw new RdmaException(Kind.PROTOCOL, "the peer's second connection is no credit link");
    }
    return RemoteMemory.fromBytes(data);
  }
}
