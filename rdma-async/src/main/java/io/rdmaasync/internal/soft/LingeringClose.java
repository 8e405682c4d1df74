package io.rdmaasync.internal.soft;

import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.channels.SelectionKey;
import java.nio.channels.SocketChannel;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;

/**
 * Closes a link's socket without losing its last frames. Closing a socket that has unread bytes
 * resets the connection, which can discard them; so this sends them, and reads until the peer
 * closes too.
 */
final class LingeringClose {
  private static final long LIMIT_NANOS = TimeUnit.SECONDS.toNanos(5);

  /** Never read, so all may write to it at once. */
  private static final ByteBuffer SINK = ByteBuffer.allocate(Staging.BYTES);

  private final EventLoop loop;
  private final SocketChannel socket;
  private final ByteBuffer lastWords;
  private EventLoop.@Nullable Timer deadline;
  private boolean said;

  private LingeringClose(EventLoop loop, SocketChannel socket, ByteBuffer lastWords) {
    this.loop = loop;
    this.socket = socket;
    this.lastWords = lastWords;
  }

  /** Writes what the socket takes now, and leaves the rest to the loop. */
  static void say(EventLoop loop, SocketChannel socket, ByteBuffer lastWords) {
    var farewell = new LingeringClose(loop, socket, lastWords);
    try {
      farewell.write();
      if (loop.execute(farewell::begin)) {
        return;
      }
    } catch (IOException e) {
      // The peer has gone, and is owed nothing.
    }
    Sockets.close(socket);
  }

  private void write() throws IOException {
    if (!said) {
      socket.write(lastWords);
      said = !lastWords.hasRemaining();
      if (said) {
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
        loop.watch(socket, SelectionKey.OP_READ | (said ? 0 : SelectionKey.OP_WRITE), this::step);
        return;
      }
    } catch (IOException e) {
      // As good as the end of the stream.
    }
    finish();
  }

  private void finish() {
    loop.cancel(deadline);
    loop.release();
    Sockets.close(socket);
  }
}
