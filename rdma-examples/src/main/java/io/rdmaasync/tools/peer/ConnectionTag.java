package io.rdmaasync.tools.peer;

import java.nio.ByteBuffer;
import java.security.SecureRandom;
import java.util.Optional;

/**
 * The user data that a client sends with each connection, so that the server knows what the
 * connection is for. It is small enough for rdma_cm's private data.
 *
 * @param token 0 for a control connection, or else a random number that the server sent to the
 *     client
 * @param index which of that token's queue pairs this is
 */
record ConnectionTag(long token, int index) {
  static final ConnectionTag CONTROL = new ConnectionTag(0, 0);

  /** These bytes are "RAT" and the version of the tools' protocol. */
  private static final int MAGIC = 0x52415401;

  static final int BYTES = 16;

  /** Returns a random tag for a one-process run, so that no other process can join it. */
  static ConnectionTag secret() {
    return new ConnectionTag(newToken(), -1);
  }

  static long newToken() {
    return new SecureRandom().nextLong(1, Long.MAX_VALUE);
  }

  static Optional<ConnectionTag> fromBytes(byte[] bytes) {
    var in = ByteBuffer.wrap(bytes);
    return bytes.length >= BYTES && in.getInt() == MAGIC
        ? Optional.of(new ConnectionTag(in.getLong(), in.getInt()))
        : Optional.empty();
  }

  byte[] toBytes() {
    return ByteBuffer.allocate(BYTES).putInt(MAGIC).putLong(token).putInt(index).array();
  }
}
