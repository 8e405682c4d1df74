package io.rdmaasync.internal.verbs;

import static io.rdmaasync.glue.LibcConstants.RLIMIT_MEMLOCK;

import io.rdmaasync.glue.ErrnoException;
import io.rdmaasync.glue.Libc;
import io.rdmaasync.glue.LibcStructs.Rlimit;
import io.rdmaasync.glue.Scratch;
import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.OptionalLong;

/** The process's limit on locked memory, which registrations and queues count against. */
final class LockedMemory {
  private static final int CAP_IPC_LOCK = 14;

  /** The first user namespace maps every user id to itself. */
  private static final String ALL_USERS = "0 0 4294967295";

  private LockedMemory() {}

  /**
   * Returns whether the process has CAP_IPC_LOCK where that lifts the limit, as root usually has.
   */
  static boolean isExempt() {
    try {
      String users = Files.readString(Path.of("/proc/self/uid_map"));
      return users.strip().replaceAll(" +", " ").equals(ALL_USERS)
          && Files.readAllLines(Path.of("/proc/self/status"), StandardCharsets.ISO_8859_1).stream()
              .filter(line -> line.startsWith("CapEff:"))
              .map(line -> Long.parseUnsignedLong(line.substring("CapEff:".length()).strip(), 16))
              .anyMatch(mask -> ((mask >>> CAP_IPC_LOCK) & 1) != 0);
    } catch (IOException e) {
      return false;
    }
  }

  /** Returns the limit in bytes, unless there is none or the system will not tell. */
  static OptionalLong limit() {
    try (var scratch = new Scratch()) {
      long limit = scratch.allocate(Rlimit.STRUCT);
      Libc.getrlimit(RLIMIT_MEMLOCK, limit);
      long bytes = Rlimit.RLIM_CUR.getLong(limit);
      return bytes < 0 ? OptionalLong.empty() : OptionalLong.of(bytes);
    } catch (ErrnoException e) {
      return OptionalLong.empty();
    }
  }
}
