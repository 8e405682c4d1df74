package io.rdmaasync.internal.frames;

import io.rdmaasync.internal.frames.StreamHandle.Caller;
import java.io.IOException;
import java.io.InputStream;
import java.nio.ByteBuffer;
import java.nio.channels.ClosedChannelException;

/** A stream's reading side for {@code java.io}. */
final class StreamInput extends InputStream {
  private final StreamHandle stream;

  StreamInput(StreamHandle stream) {
    this.stream = stream;
  }

  @Override
  public int read() throws IOException {
    byte[] one = new byte[1];
    return read(one, 0, 1) < 0 ? -1 : Byte.toUnsignedInt(one[0]);
  }

  @Override
  public int read(byte[] target, int offset, int length) throws IOException {
    try {
      return stream.readSome(ByteBuffer.wrap(target, offset, length), Caller.ofJavaIo());
    } catch (ClosedChannelException e) {
      throw stream.asOnSocket(e);
    }
  }

  @Override
  public int available() throws IOException {
    try {
      return stream.available();
    } catch (ClosedChannelException e) {
      throw stream.asOnSocket(e);
    }
  }

  @Override
  public void close() throws IOException {
    stream.close();
  }
}
