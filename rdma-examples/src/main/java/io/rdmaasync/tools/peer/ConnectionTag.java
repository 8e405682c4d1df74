package io.rdmaasync.tools.peer;

import java.nio.ByteBuffer;
import java.security.SecureRandom;
import java.util.Optional;

/**
 * The user data by which a server tells its clients' connections apart. It is small enough for
 * rdma_cm's private data.
 *
 * @param token 0 for a public server's control connection, else what the server handed out over
 *     that
 * @param index which of the queue pairs of that token this is
 */
record ConnectionTag(long token, int index) {
  static final ConnectionTag CONTROL = new ConnectionTag(0, 0);

  /** "RAT" and the version of the tools' protocol. */
  private static final int MAGIC = 0x52415401;

  private static final int BYTES = 16;

  /** Returns the ticket of a control connection that no other process can make. */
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
