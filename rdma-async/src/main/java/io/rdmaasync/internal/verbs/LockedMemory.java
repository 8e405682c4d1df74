package io.rdmaasync.internal.verbs;

import static io.rdmaasync.glue.LibcConstants.RLIMIT_MEMLOCK;

import io.rdmaasync.glue.ErrnoException;
import io.rdmaasync.glue.Libc;
import io.rdmaasync.glue.LibcStructs.Rlimit;
import io.rdmaasync.glue.Scratch;
import java.util.OptionalLong;

/** The process's limit on locked memory, which registrations and queues count against. */
final class LockedMemory {
  private LockedMemory() {}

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
