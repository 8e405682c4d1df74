package io.rdmaasync.tools.report;

import io.rdmaasync.tools.cli.ToolException;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel;
import java.nio.charset.StandardCharsets;
import java.nio.file.AccessDeniedException;
import java.nio.file.FileSystemException;
import java.nio.file.Files;
import java.nio.file.LinkOption;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;

/**
 * A file for results. It is checked before the run, so that a long run is not wasted on a bad path,
 * but it is not changed until there are results.
 */
public final class OutputFile implements Output {
  private final String flag;
  private final Path path;
  private final boolean hadContent;

  private OutputFile(String flag, Path path) {
    this.flag = flag;
    this.path = path;
    this.hadContent = Files.isRegularFile(path) && path.toFile().length() > 0;
  }

  /** Tries the file without changing it, and refuses it as bad usage if it cannot be written. */
  public static OutputFile check(String flag, Path path) {
    var file = new OutputFile(flag, path);
    try {
      if (!Files.exists(path, LinkOption.NOFOLLOW_LINKS)) {
        Files.delete(Files.createFile(path));
      } else if (Files.isRegularFile(path) || Files.isDirectory(path)) {
        Files.newOutputStream(path, StandardOpenOption.APPEND).close();
      } else if (!Files.isWritable(path)) {
        // Opening a pipe to try it would end its reader's input.
        throw new AccessDeniedException(path.toString());
      }
    } catch (IOException e) {
      throw ToolException.usage(file.explain(e));
    }
    return file;
  }

  /** Returns whether the file held anything before the run. */
  boolean hadContent() {
    return hadContent;
  }

  /** Replaces the file's content, in place, so that its links, owner and open readers stay. */
  @Override
  public void write(String content) {
    byte[] bytes = content.getBytes(StandardCharsets.UTF_8);
    try {
      if (Files.isRegularFile(path)) {
        overwrite(bytes);
      } else {
        Files.write(path, bytes);
      }
    } catch (IOException e) {
      throw new ToolException(ToolException.Kind.FAILED, explain(e), e);
    }
  }

  /** Writes the part beyond the old end first, so that a full disk leaves the old content whole. */
  private void overwrite(byte[] bytes) throws IOException {
    try (var file = FileChannel.open(path, StandardOpenOption.WRITE)) {
      int old = (int) Math.min(file.size(), bytes.length);
      try {
        writeRange(file, bytes, old, bytes.length);
      } catch (IOException e) {
        file.truncate(old);
        throw e;
      }
      writeRange(file, bytes, 0, old);
      file.truncate(bytes.length);
    }
  }

  private static void writeRange(FileChannel file, byte[] bytes, int from, int to)
      throws IOException {
    for (var range = ByteBuffer.wrap(bytes, from, to - from); range.hasRemaining(); ) {
      file.write(range, range.position());
    }
  }

  private String explain(IOException e) {
    String reason =
        switch (e) {
          case NoSuchFileException _ -> "its folder does not exist";
          case AccessDeniedException _ -> "permission denied";
          case FileSystemException other -> other.getReason();
          default -> e.getMessage();
        };
    return "cannot write " + path + " for " + flag + ": " + reason;
  }
}
