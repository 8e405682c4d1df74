package io.rdmaasync.internal.provider;

import io.rdmaasync.MemoryOptions;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;

/** Allocates memory from the operating system, and not from the C library's heap. */
public interface Allocator {
  /** Returns exactly {@code bytes} zeroed bytes, which are freed when the arena closes. */
  MemorySegment allocate(Arena arena, long bytes, MemoryOptions options);

  /** The same on ordinary pages, which return to the system when they are freed, if it lets us. */
  MemorySegment allocatePages(Arena arena, long bytes);
}
