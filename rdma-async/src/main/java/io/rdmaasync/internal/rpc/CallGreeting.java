package io.rdmaasync.internal.rpc;

import io.rdmaasync.RdmaException;
import io.rdmaasync.RdmaException.Kind;
import java.nio.ByteBuffer;
import org.jspecify.annotations.Nullable;

/**
 * A server's first message: what one connection may ask of it. The client's, which comes before,
 * has only the magic number and the version.
 *
 * @param slots how many calls may be open
 * @param windowBytes a large request may come only while the open ones are at most this long
 *     together
 * @param maxReadBytes the longest request that the server will read, which may be 0
 */
record CallGreeting(int slots, int maxBodyBytes, int windowBytes, int maxReadBytes) {
  static final int MAX_SLOTS = 1 << 14;

  private static final int MAGIC = 0x5241434c; // "RACL"
  private static final char VERSION = 3;
  private static final int CLIENTS_BYTES = 6;
  private static final int SERVERS_BYTES = 20;

  static byte[] ofClient() {
    return ByteBuffer.allocate(CLIENTS_BYTES).putInt(MAGIC).putChar(VERSION).array();
  }

  /**
   * Checks a client's greeting, and returns why it is refused if it is of another version.
   *
   * @throws RdmaException if it is no greeting at all
   */
  static @Nullable RdmaException checkClient(byte[] message) {
    return mismatch(versionIn(message, "CallClient"), "client", "server");
  }

  byte[] encode() {
    return ByteBuffer.allocate(SERVERS_BYTES)
        .putInt(MAGIC)
        .putChar(VERSION)
        .putChar((char) slots)
        .putInt(maxBodyBytes)
        .putInt(windowBytes)
        .putInt(maxReadBytes)
        .array();
  }

  static CallGreeting decode(byte[] message) {
    RdmaException mismatch = mismatch(versionIn(message, "CallServer"), "server", "client");
    if (mismatch != null) {
      throw mismatch;
    }
    if (message.length < SERVERS_BYTES) {
      throw notGreeted("its first message is no greeting", "CallServer");
    }
    var in = ByteBuffer.wrap(message).position(CLIENTS_BYTES);
    var greeting = new CallGreeting(in.getChar(), in.getInt(), in.getInt(), in.getInt());
    if (greeting.slots < 1
        || greeting.slots > MAX_SLOTS
        || (greeting.maxBodyBytes | greeting.windowBytes | greeting.maxReadBytes) < 0) {
      throw FrameFormat.malformed("no client can work with " + greeting);
    }
    return greeting;
  }

  private static @Nullable RdmaException mismatch(int version, String peer, String self) {
    return version == VERSION
        ? null
        : new RdmaException(
            Kind.PROTOCOL,
            "the %s speaks version %d of calls, and this %s version %d; upgrade rdma-async on the %s"
                .formatted(peer, version, self, (int) VERSION, version < VERSION ? peer : self));
  }

  private static int versionIn(byte[] message, String expected) {
    var in = ByteBuffer.wrap(message);
    if (message.length < CLIENTS_BYTES || in.getInt() != MAGIC) {
      throw notGreeted("its first message is no greeting", expected);
    }
    return in.getChar();
  }

  static RdmaException notGreeted(String why, String expected) {
    return new RdmaException(
        Kind.PROTOCOL,
        "the peer is not a %s: %s. Check the address and port".formatted(expected, why));
  }
}
