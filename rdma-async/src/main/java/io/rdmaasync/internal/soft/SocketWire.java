package io.rdmaasync.internal.soft;

import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.channels.SocketChannel;
import java.util.Arrays;

/** A TCP connection as a wire. */
final class SocketWire implements Wire {
  private final SocketChannel socket;
  private final ByteBuffer[] parts = {NOTHING, NOTHING};

  SocketWire(SocketChannel socket) {
    this.socket = socket;
  }

  @Override
  public long read(ByteBuffer first, ByteBuffer second) throws IOException {
    if (!second.hasRemaining()) {
      return socket.read(first);
    }
    try {
      return socket.read(both(first, second));
    } finally {
      forgetParts();
    }
  }

  @Override
  public long write(ByteBuffer first, ByteBuffer second) throws IOException {
    if (!second.hasRemaining()) {
      return socket.write(first);
    }
    try {
      return socket.write(both(first, second));
    } finally {
      forgetParts();
    }
  }

  private ByteBuffer[] both(ByteBuffer first, ByteBuffer second) {
    parts[0] = first;
    parts[1] = second;
    return parts;
  }

  /** An idle link must keep no region's memory from being freed. */
  private void forgetParts() {
    Arrays.fill(parts, NOTHING);
  }
}
