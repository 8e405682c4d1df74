package io.rdmaasync.internal.soft;

import io.rdmaasync.internal.runtime.Alarm;
import io.rdmaasync.internal.runtime.LibraryThreads;
import io.rdmaasync.internal.runtime.SharedLoop;
import io.rdmaasync.internal.runtime.SocketWatch;
import io.rdmaasync.internal.runtime.SpinLock;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.channels.SelectionKey;
import java.nio.channels.SocketChannel;
import java.time.Duration;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Future;
import org.jspecify.annotations.Nullable;

/**
 * Closes a link's socket without losing its last frames. Closing a socket that has unread input
 * resets the connection, and the peer may then lose what it has not yet read. So this writes the
 * frames, shuts down the output, and reads until the peer closes too or a time limit passes.
 */
final class LingeringClose {
  private static final Duration LIMIT = Duration.ofSeconds(5);
  private static final Duration LIMIT_AT_DEVICE_CLOSE = Duration.ofMillis(500);

  /** Input is discarded here. Nobody reads it, so all sockets may share the buffer. */
  private static final ByteBuffer SINK = ByteBuffer.allocate(StagingBuffer.BYTES);

  private final SharedLoop loop;
  private final SocketChannel socket;
  private final ByteBuffer finalFrames;
  private final CompletableFuture<Boolean> finished = new CompletableFuture<>();
  private @Nullable SocketWatch watch;
  private @Nullable Future<?> deadline;
  private boolean written;

  /** A device's sockets that are closing. */
  static final class Group {
    private final SpinLock lock = new SpinLock();
    private final Set<LingeringClose> open = new HashSet<>();

    /**
     * Writes what the socket takes now. Returns the task that leaves the rest to the loop, and
     * releases the loop at the end.
     */
    Runnable start(SharedLoop loop, SocketChannel socket, ByteBuffer finalFrames) {
      var closing = new LingeringClose(loop, socket, finalFrames);
      try {
        closing.write();
      } catch (IOException e) {
        // The peer has gone, so the frames are not needed.
        return closing::finish;
      }
      return () -> {
        Runnable begin = closing::step;
        LibraryThreads.whenDone(closing.finished, (_, _) -> forget(closing));
        try (var _ = lock.hold()) {
          open.add(closing);
        }
        loop.execute(begin);
      };
    }

    private void forget(LingeringClose closing) {
      try (var _ = lock.hold()) {
        open.remove(closing);
      }
    }

    /** Gives the peers a short time to take their last frames, and waits until all are closed. */
    void close() {
      List<LingeringClose> left;
      try (var _ = lock.hold()) {
        left = List.copyOf(open);
      }
      if (!left.isEmpty()) {
        Alarm limit =
            LibraryThreads.schedule(
                () -> left.forEach(closing -> closing.loop.execute(closing::finish)),
                LIMIT_AT_DEVICE_CLOSE);
        left.forEach(closing -> closing.finished.join());
        limit.cancel();
      }
    }
  }

  private LingeringClose(SharedLoop loop, SocketChannel socket, ByteBuffer finalFrames) {
    this.loop = loop;
    this.socket = socket;
    this.finalFrames = finalFrames;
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

  private void step() {
    try {
      write();
      if (socket.read(SINK.duplicate()) >= 0) {
        if (watch == null) {
          deadline = loop.schedule(this::finish, LIMIT);
          watch = new SocketWatch(socket, loop, _ -> step());
        }
        watch.await(SelectionKey.OP_READ | (written ? 0 : SelectionKey.OP_WRITE));
        return;
      }
    } catch (IOException | RuntimeException | Error e) {
      // An error ends the wait, just as the end of the stream does.
    }
    finish();
  }

  private void finish() {
    if (finished.isDone()) {
      return;
    }
    Sockets.close(socket);
    finished.complete(true);
    if (deadline != null) {
      deadline.cancel(false);
    }
    if (watch != null) {
      watch.stop();
    }
    loop.release();
  }
}
