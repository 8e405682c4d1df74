package io.rdmaasync.internal.soft;

import io.rdmaasync.internal.runtime.SpinLock;
import java.io.Closeable;
import java.io.IOException;
import java.lang.foreign.Arena;
import java.nio.ByteBuffer;
import java.nio.channels.Pipe;
import java.nio.channels.SelectionKey;
import java.nio.channels.Selector;
import java.util.concurrent.atomic.AtomicBoolean;

/**
 * Wakes a selector, as {@link Selector#wakeup} does. That method enters a monitor which the
 * selecting thread enters too, and a virtual thread that meets another there loses its carrier.
 */
final class WakeUpPipe implements Closeable {
  /** Only the count of bytes matters, so all pipes share this memory. */
  private static final ByteBuffer BYTE = Arena.global().allocate(1).asByteBuffer();

  private final Pipe pipe;
  private final ByteBuffer out = BYTE.duplicate();
  private final ByteBuffer in = BYTE.duplicate();
  private final AtomicBoolean signalled = new AtomicBoolean();

  /** Keeps two writers from meeting at the JDK's own lock. */
  private final SpinLock writing = new SpinLock();

  /** Registers with the selector. The key has no attachment. */
  WakeUpPipe(Selector selector) throws IOException {
    pipe = Pipe.open();
    try {
      pipe.sink().configureBlocking(false);
      pipe.source().configureBlocking(false).register(selector, SelectionKey.OP_READ);
    } catch (IOException | RuntimeException | Error e) {
      close();
      throw e;
    }
  }

  /** Ends the current or the next selection. Any thread may call it. */
  void signal() {
    if (!signalled.get() && !signalled.getAndSet(true)) {
      boolean written = false;
      try (var _ = writing.hold()) {
        written = pipe.sink().write(out.clear()) > 0;
      } catch (IOException _) {
        // The pipe has closed, so nobody selects any more.
      } finally {
        if (!written) {
          signalled.set(false);
        }
      }
    }
  }

  /** Takes the signal. The selecting thread calls it, and then looks for what it was woken for. */
  void clear() {
    try {
      pipe.source().read(in.clear());
    } catch (IOException _) {
      // As above.
    }
    signalled.set(false);
  }

  @Override
  public void close() {
    try (var _ = writing.hold()) {
      Sockets.close(pipe.sink());
    }
    Sockets.close(pipe.source());
  }
}
