package io.rdmaasync.internal.soft;

import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.channels.SelectionKey;
import java.nio.channels.SocketChannel;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;

/**
 * Closes a link's socket without losing its last frames. Closing a socket that has unread input
 * resets the connection, and the peer may then lose what it has not yet read. So this writes the
 * frames, shuts down the output, and reads until the peer closes too or a time limit passes.
 */
final class LingeringClose {
  private static final long LIMIT_NANOS = TimeUnit.SECONDS.toNanos(5);

  /** Input is discarded here. Nobody reads it, so all sockets may share the buffer. */
  private static final ByteBuffer SINK = ByteBuffer.allocate(StagingBuffer.BYTES);

  private final ControlLoop loop;
  private final SocketChannel socket;
  private final ByteBuffer finalFrames;
  private ControlLoop.@Nullable Timer deadline;
  private boolean written;

  private LingeringClose(ControlLoop loop, SocketChannel socket, ByteBuffer finalFrames) {
    this.loop = loop;
    this.socket = socket;
    this.finalFrames = finalFrames;
  }

  /** Writes what the socket takes now, and leaves the rest to the loop. */
  static void start(ControlLoop loop, SocketChannel socket, ByteBuffer finalFrames) {
    var closing = new LingeringClose(loop, socket, finalFrames);
    try {
      closing.write();
      if (loop.execute(closing::begin)) {
        return;
      }
    } catch (IOException e) {
      // The peer has gone, so the frames are not needed.
    }
    Sockets.close(socket);
  }

  private void write() throws IOException {
    if (!written) {
      socket.write(finalFrames);
      written = !finalFrames.hasRemaining();
      if (written) {
        socket.shutdownOutput();
      }
    }
  }

  private void begin() {
    loop.hold();
    deadline = loop.schedule(LIMIT_NANOS, this::finish);
    step();
  }

  private void step() {
    try {
      write();
      if (socket.read(SINK.duplicate()) >= 0) {
        loop.watch(
            socket, SelectionKey.OP_READ | (written ? 0 : SelectionKey.OP_WRITE), this::step);
        return;
      }
    } catch (IOException e) {
      // An error ends the wait, just as the end of the stream does.
    }
    finish();
  }

  private void finish() {
    loop.cancel(deadline);
    loop.release();
    Sockets.close(socket);
  }
}
