package io.rdmaasync.internal.soft;

import static java.nio.file.LinkOption.NOFOLLOW_LINKS;

import java.io.IOException;
import java.nio.file.DirectoryIteratorException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.util.HexFormat;
import java.util.concurrent.atomic.AtomicLong;
import java.util.regex.Pattern;

/**
 * The folder in which links' files have names while they are set up. Its methods do file I/O.
 *
 * <p>If one end is killed meanwhile, the other removes both names. If both are, the next process
 * that sets up a link does. Removing a name too early is harmless: that link then uses TCP.
 */
class RingFolder {
  static final Path SHARED_MEMORY = Path.of("/dev/shm");
  static final Duration ABANDONED_AFTER = Duration.ofSeconds(10);

  /** So much is left to other programs, many of which crash if the file system is full. */
  static final long RESERVE_BYTES = 16 << 20;

  private static final String PREFIX = "rdma-async-";
  private static final Pattern NAME = Pattern.compile(PREFIX + "[0-9a-f]{32}-[dl]");

  final RingQuota quota;

  private final Path folder;
  private final AtomicLong nextSweep = new AtomicLong(System.nanoTime());

  RingFolder(Path folder) {
    this(folder, RingQuota.ofThisProcess());
  }

  RingFolder(Path folder, RingQuota quota) {
    this.quota = quota;
    this.folder = folder;
  }

  /** Returns the path of the dialler's file or the listener's. */
  final Path file(byte[] name, boolean ofDialler) {
    return folder.resolve(PREFIX + HexFormat.of().formatHex(name) + (ofDialler ? "-d" : "-l"));
  }

  long freeBytes() {
    return folder.toFile().getUsableSpace();
  }

  final void requireRoom(int bytes) throws IOException {
    if (freeBytes() - bytes < RESERVE_BYTES) {
      throw new IOException(folder + " is missing or nearly full");
    }
  }

  static void remove(Path file) {
    try {
      Files.deleteIfExists(file);
    } catch (IOException e) {
      Sockets.debug("The software device cannot remove a file", e);
    }
  }

  /** Removes the files that killed processes have left, unless it has done so lately. */
  final void sweepIfDue() {
    long due = nextSweep.get();
    long now = System.nanoTime();
    if (now - due < 0 || !nextSweep.compareAndSet(due, now + ABANDONED_AFTER.toNanos())) {
      return;
    }
    try (var files =
        Files.newDirectoryStream(
            folder, file -> NAME.matcher(file.getFileName().toString()).matches())) {
      files.forEach(RingFolder::removeIfAbandoned);
    } catch (IOException | DirectoryIteratorException e) {
      Sockets.debug("The software device cannot list " + folder, e);
    }
  }

  private static void removeIfAbandoned(Path file) {
    try {
      Instant made = Files.getLastModifiedTime(file, NOFOLLOW_LINKS).toInstant();
      if (made.plus(ABANDONED_AFTER).isBefore(Instant.now())) {
        remove(file);
      }
    } catch (IOException e) {
      // Its link has just removed it.
    }
  }
}
