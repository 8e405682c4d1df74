package io.rdmaasync.internal.agent;

import java.io.IOException;
import java.nio.channels.FileChannel;
import java.nio.channels.WritableByteChannel;

/**
 * A channel that reads from a file by itself. Netty's file regions do not show their files, and the
 * JDK copies a file's bytes once more for a channel that is not its own.
 */
public interface FileTarget {
  /** Does as {@link FileChannel#transferTo} would with this target. */
  long takeFrom(FileChannel file, long position, long count) throws IOException;

  /** What a hooked {@code DefaultFileRegion} calls in place of {@link FileChannel#transferTo}. */
  static long transferTo(FileChannel file, long position, long count, WritableByteChannel target)
      throws IOException {
    return target instanceof FileTarget own
        ? own.takeFrom(file, position, count)
        : file.transferTo(position, count, target);
  }
}
