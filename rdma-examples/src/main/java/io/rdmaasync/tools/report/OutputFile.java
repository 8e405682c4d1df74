package io.rdmaasync.tools.report;

import io.rdmaasync.tools.cli.ToolException;
import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.AccessDeniedException;
import java.nio.file.FileSystemException;
import java.nio.file.Files;
import java.nio.file.LinkOption;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.nio.file.StandardOpenOption;
import java.util.UUID;

/** A file that is known to be writable before the run, and is left alone until the end. */
public final class OutputFile {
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

  /** Replaces the file's content. Where its folder allows, a failure leaves the old content. */
  public void write(String content) {
    byte[] bytes = content.getBytes(StandardCharsets.UTF_8);
    try {
      if (!replace(bytes)) {
        Files.write(path, bytes);
      }
    } catch (IOException e) {
      throw new ToolException(ToolException.Kind.FAILED, explain(e), e);
    }
  }

  /** Returns false if the file can only be written in place, as one that is mounted singly. */
  private boolean replace(byte[] bytes) throws IOException {
    if (!Files.isRegularFile(path)) {
      return false;
    }
    Path real = path.toRealPath();
    Path partial = real.resolveSibling(".rdma-async-" + UUID.randomUUID());
    if (!Files.isWritable(real.resolveSibling("."))) {
      return false;
    }
    try {
      Files.copy(real, partial, StandardCopyOption.COPY_ATTRIBUTES); // for its owner and mode
      Files.write(partial, bytes);
      try {
        Files.move(partial, real, StandardCopyOption.ATOMIC_MOVE);
        return true;
      } catch (FileSystemException e) {
        return false;
      }
    } finally {
      Files.deleteIfExists(partial);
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
