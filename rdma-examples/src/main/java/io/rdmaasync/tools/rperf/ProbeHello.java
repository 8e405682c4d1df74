package io.rdmaasync.tools.rperf;

import io.rdmaasync.QueuePairOptions;
import java.nio.ByteBuffer;
import java.util.Optional;

/** What a probe tells the agent about each connection, as the handshake's user data. */
record ProbeHello(long messageBytes, int trafficClass, int serviceLevel) {
  /** The largest message, and so the most memory that one connection takes on the agent. */
  static final int MAX_MESSAGE_BYTES = 64 << 20;

  /** These bytes are "rperf" and version 1. */
  private static final long MAGIC = 0x7270657266_000001L;

  private static final int BYTES = 14;

  static ProbeHello of(long messageBytes, QueuePairOptions path) {
    return new ProbeHello(messageBytes, path.trafficClass(), path.serviceLevel());
  }

  /** Parses a peer's bytes. The result is empty unless they are a hello within the limits. */
  static Optional<ProbeHello> fromBytes(byte[] bytes) {
    var in = ByteBuffer.wrap(bytes);
    if (bytes.length != BYTES || in.getLong() != MAGIC) {
      return Optional.empty();
    }
    return Optional.of(
            new ProbeHello(Integer.toUnsignedLong(in.getInt()), in.get() & 0xff, in.get() & 0xff))
        .filter(hello -> hello.messageBytes <= MAX_MESSAGE_BYTES && hello.serviceLevel < 16);
  }

  byte[] toBytes() {
    return ByteBuffer.allocate(BYTES)
        .putLong(MAGIC)
        .putInt((int) messageBytes)
        .put((byte) trafficClass)
        .put((byte) serviceLevel)
        .array();
  }

  /** Returns the agent's options, so that its acknowledgements travel in the probe's class. */
  QueuePairOptions path() {
    return QueuePairOptions.defaults()
        .withTrafficClass(trafficClass)
        .withServiceLevel(serviceLevel);
  }
}
