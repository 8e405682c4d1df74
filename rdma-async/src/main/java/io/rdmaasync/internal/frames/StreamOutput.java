package io.rdmaasync.internal.frames;

import io.rdmaasync.internal.frames.StreamHandle.Caller;
import java.io.IOException;
import java.io.OutputStream;
import java.nio.ByteBuffer;
import java.nio.channels.ClosedChannelException;

/** A stream's writing side for {@code java.io}. */
final class StreamOutput extends OutputStream {
  private final StreamHandle stream;

  StreamOutput(StreamHandle stream) {
    this.stream = stream;
  }

  @Override
  public void write(int value) throws IOException {
    write(new byte[] {(byte) value}, 0, 1);
  }

  @Override
  public void write(byte[] source, int offset, int length) throws IOException {
    try {
      stream.writeAll(ByteBuffer.wrap(source, offset, length), Caller.ofJavaIo());
    } catch (ClosedChannelException e) {
      throw stream.asOnSocket(e);
    }
  }

  @Override
  public void close() throws IOException {
    stream.close();
  }
}
