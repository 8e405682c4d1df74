package io.rdmaasync.netty;

import io.netty.channel.DefaultFileRegion;
import io.netty.channel.FileRegion;
import io.rdmaasync.internal.runtime.DaemonThreads;
import io.rdmaasync.internal.runtime.LibraryThreads;
import io.rdmaasync.internal.runtime.SpinLock;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.channels.Pipe;
import java.nio.channels.ReadableByteChannel;
import java.nio.channels.WritableByteChannel;
import java.time.Duration;
import java.util.concurrent.locks.LockSupport;
import org.jspecify.annotations.Nullable;

/**
 * Takes a region's bytes from its file to registered memory, through a pipe.
 *
 * <p>A region does not show its file, and the JDK copies a file through a heap buffer of 8 KiB for
 * any target that is not its own. A pipe is its own, so it maps the file and writes that into the
 * pipe. Reading the pipe copies the bytes again, into the link's send buffers.
 *
 * <p>The loop fills and drains the pipe in turns. A region that tried again until a full pipe took
 * its bytes would never return, so another thread drains the pipe during a fill that takes long.
 */
final class FilePipe {
  /** What a pipe holds on Linux. */
  private static final int PIPE_BYTES = 64 << 10;

  private static final Duration LONG_FILL = Duration.ofMillis(10);
  private static final long NAP_NANOS = 100_000;

  private final RdmaLink link;
  private final Pipe pipe = Pipe.open();
  private final Source source = new Source();
  private boolean empty = true;

  /** Guards the fields below, and the helper's use of the link. */
  private final SpinLock lock = new SpinLock();

  /** Goes up when a fill begins and when it ends, and so is odd during one. */
  private long turn;

  private boolean watched;
  private long helpedBytes;
  private @Nullable Throwable helpersFailure;

  FilePipe(RdmaLink link) throws IOException {
    this.link = link;
    pipe.source().configureBlocking(false);
    pipe.sink().configureBlocking(false);
  }

  /** Has the region write to the pipe, and returns what it reports. */
  long fill(FileRegion region) throws IOException {
    empty = false;
    if (region.getClass() == DefaultFileRegion.class) {
      return region.transferTo(pipe.sink(), region.transferred());
    }
    try (var _ = lock.hold()) {
      turn++;
      helpedBytes = 0;
      watch();
    }
    try {
      return region.transferTo(pipe.sink(), region.transferred());
    } finally {
      try (var _ = lock.hold()) {
        turn++;
      }
    }
  }

  /** Moves what the link has room for, and returns whether that was all. */
  boolean drain() throws IOException {
    if (helpersFailure != null) {
      throw new IOException("a file region could not be sent", helpersFailure);
    }
    if (!empty) {
      source.dry = false;
      link.writeFrom(source);
      empty = source.dry;
    }
    return empty;
  }

  boolean isEmpty() {
    return empty;
  }

  /** Returns whether the latest fill wrote more than the pipe holds. */
  boolean hasOverflowed() {
    return helpedBytes > PIPE_BYTES;
  }

  /** Writes what is left to a target that does not wait, and returns whether it took that. */
  boolean handOver(WritableByteChannel target) throws IOException {
    if (empty) {
      return true;
    }
    var piece = ByteBuffer.allocate(PIPE_BYTES);
    while (pipe.source().read(piece.clear()) > 0) {
      target.write(piece.flip());
      if (piece.hasRemaining()) {
        return false;
      }
    }
    empty = true;
    return true;
  }

  /** One alarm serves many fills, since setting one costs as much as a fill does. */
  private void watch() {
    if (!watched) {
      watched = true;
      long seen = turn;
      var _ = LibraryThreads.schedule(() -> check(seen), LONG_FILL);
    }
  }

  private void check(long seen) {
    try (var _ = lock.hold()) {
      if (turn != seen) {
        watchOn();
        return;
      }
    }
    // It may wait for as long as the peer reads nothing, so it takes no thread of a shared pool.
    DaemonThreads.unstarted("rdma-netty-region", () -> help(seen)).start();
  }

  private void watchOn() {
    watched = false;
    if (turn % 2 == 1) {
      watch();
    }
  }

  /**
   * A read of the pipe can wait for the disk, but only while the loop is itself in the kernel. The
   * timer does not ask for the lock meanwhile, as no alarm is set.
   */
  private void help(long fill) {
    while (true) {
      long moved;
      try (var _ = lock.hold()) {
        if (turn != fill) {
          watchOn();
          return;
        }
        try {
          moved = link.writeFromAnotherThread(source);
          helpedBytes += moved;
        } catch (IOException | RuntimeException | Error e) {
          helpersFailure = e;
          source.close(); // the region's next write fails
          return;
        }
      }
      if (moved == 0) {
        LockSupport.parkNanos(NAP_NANOS);
      }
    }
  }

  void close() {
    source.close();
    try {
      pipe.sink().close();
    } catch (IOException _) {
      // The descriptor is released either way.
    }
  }

  /** Notes when the pipe has run dry, which the link cannot tell from being full itself. */
  private final class Source implements ReadableByteChannel {
    boolean dry;

    @Override
    public int read(ByteBuffer target) throws IOException {
      int count = pipe.source().read(target);
      dry = target.hasRemaining();
      return count;
    }

    @Override
    public boolean isOpen() {
      return pipe.source().isOpen();
    }

    @Override
    public void close() {
      try {
        pipe.source().close();
      } catch (IOException _) {
        // The descriptor is released either way.
      }
    }
  }
}
