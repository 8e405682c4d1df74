package io.rdmaasync.netty;

import io.netty.channel.DefaultFileRegion;
import io.netty.channel.FileRegion;
import io.rdmaasync.internal.agent.FileTarget;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel;
import java.nio.channels.ReadableByteChannel;
import java.nio.channels.WritableByteChannel;
import org.jspecify.annotations.Nullable;

/**
 * Moves the oldest of a channel's flushed {@link FileRegion}s to its link.
 *
 * <p>A region gives up its bytes only by writing them to a channel. Those that it has in memory go
 * straight to the link. Those of a file go through a {@link FilePipe}, unless the agent has made
 * the region show its file.
 */
final class RegionWriter {
  /** The JDK reads a file into a heap buffer of this size for a channel that is not its own. */
  private static final int JDK_BUFFER_BYTES = 8192;

  /** The agent sets it, in the copy of the library that serves only its own channels. */
  static volatile boolean regionsShowFiles;

  private final int bytesPerWrite;
  private @Nullable FilePipe pipe;

  /** Whether the region has gone on writing to a target that took nothing. */
  private boolean retries;

  private long progress;

  RegionWriter(int bytesPerWrite) {
    this.bytesPerWrite = bytesPerWrite;
  }

  /** Moves one write's worth, and returns false if the link is full. */
  boolean write(FileRegion region, Link link) throws IOException {
    if (!(link instanceof RdmaLink rdma)) {
      return !writeDirectly(region, link).full;
    }
    if (pipe == null && (regionsShowFiles || region.getClass() != DefaultFileRegion.class)) {
      Target target = writeDirectly(region, link);
      if (!target.sawFile || retries) {
        return !target.full;
      }
    }
    return writeThroughPipe(region, rdma);
  }

  private Target writeDirectly(FileRegion region, Link link) throws IOException {
    var target = new Target(link);
    progress += region.transferTo(target, region.transferred());
    return target;
  }

  private boolean writeThroughPipe(FileRegion region, RdmaLink link) throws IOException {
    FilePipe current = pipe == null ? new FilePipe(link) : pipe;
    pipe = current;
    for (long moved = 0; current.drain(); ) {
      if (current.hasOverflowed()) {
        close();
        pipe = null;
        retries = true;
        return true;
      }
      if (moved >= bytesPerWrite || region.transferred() >= region.count()) {
        return true;
      }
      long count = current.fill(region);
      progress += count;
      moved += count > 0 ? count : bytesPerWrite;
    }
    return false;
  }

  /** Returns how many bytes the region has reported since this was last asked. */
  long takeProgress() {
    long count = progress;
    progress = 0;
    return count;
  }

  /** Returns whether the link has all of the region. If so, this is ready for the next one. */
  boolean finish(FileRegion region) {
    if (region.transferred() < region.count() || (pipe != null && !pipe.isEmpty())) {
      return false;
    }
    close();
    pipe = null;
    retries = false;
    return true;
  }

  /** Writes all that is left to a target that does not wait, and returns whether it took that. */
  boolean handOver(FileRegion region, WritableByteChannel target) throws IOException {
    if (pipe != null && !pipe.handOver(target)) {
      return false;
    }
    while (region.transferred() < region.count()) {
      if (region.transferTo(target, region.transferred()) <= 0) {
        return false;
      }
    }
    return true;
  }

  /** Closes the pipe. A region that has bytes left in it never finishes. */
  void close() {
    if (pipe != null) {
      pipe.close();
    }
  }

  /** Reads a part of a file, and leaves the file's own position alone. */
  private static final class FilePart implements ReadableByteChannel {
    private final FileChannel file;
    private final long end;
    private long position;
    boolean ended;

    FilePart(FileChannel file, long position, long end) {
      this.file = file;
      this.position = position;
      this.end = end;
    }

    @Override
    public int read(ByteBuffer target) throws IOException {
      int length = (int) Math.min(target.remaining(), end - position);
      int count = length == 0 ? 0 : file.read(target.slice(target.position(), length), position);
      ended = count < length;
      position += Math.max(count, 0);
      target.position(target.position() + Math.max(count, 0));
      return count;
    }

    @Override
    public boolean isOpen() {
      return file.isOpen();
    }

    @Override
    public void close() {
      // The file belongs to the region.
    }
  }

  /** Takes one write's worth of bytes, or more from a region that does not return without. */
  private final class Target implements WritableByteChannel, FileTarget {
    private final Link link;
    private long allowance = bytesPerWrite;
    private boolean refused;
    boolean full;
    boolean sawFile;

    Target(Link link) {
      this.link = link;
    }

    @Override
    public int write(ByteBuffer source) throws IOException {
      if (!source.hasRemaining()) {
        return 0;
      }
      retries |= refused;
      if (refused && link instanceof RdmaLink rdma) {
        // The reader may be on this very loop, and a socket's buffers would take megabytes.
        return rdma.writeBeyondRoom(source);
      }
      int written = 0;
      if (!retries && link instanceof RdmaLink && isJdkBuffer(source)) {
        sawFile = true;
      } else if (refused || allowance > 0) {
        written = (int) link.write(new ByteBuffer[] {source}, 1);
        full = source.hasRemaining();
        allowance -= written;
      }
      refused |= written == 0;
      return written;
    }

    @Override
    public long takeFrom(FileChannel file, long position, long count) throws IOException {
      if (refused || !(link instanceof RdmaLink rdma)) {
        retries = true;
        return file.transferTo(position, count, this);
      }
      long wanted = Math.min(count, allowance);
      var part = new FilePart(file, position, position + wanted);
      long written = wanted > 0 ? rdma.writeFrom(part) : 0;
      full = written < wanted && !part.ended;
      allowance -= written;
      refused = written == 0;
      return written;
    }

    private static boolean isJdkBuffer(ByteBuffer source) {
      return source.hasArray() && source.capacity() == JDK_BUFFER_BYTES;
    }

    @Override
    public boolean isOpen() {
      return link.isOpen();
    }

    @Override
    public void close() {
      // The link belongs to the channel.
    }
  }
}
