package io.rdmaasync;

import io.rdmaasync.internal.Wiring;
import io.rdmaasync.internal.memory.AbstractLocalMemory;
import java.util.List;

/**
 * The registered bytes that an operation sends or fills: a region, a slice or lease, a
 * scatter/gather list of those, or nothing.
 */
public sealed interface LocalMemory permits MemorySlice, AbstractLocalMemory {
  /** Returns no bytes, for a zero-length message. */
  static LocalMemory empty() {
    return of(List.of());
  }

  /** Returns a scatter/gather list: the slices as one message, in this order. */
  static LocalMemory of(MemorySlice... slices) {
    return of(List.of(slices));
  }

  /** Returns a scatter/gather list: the slices as one message, in this order. */
  static LocalMemory of(List<? extends MemorySlice> slices) {
    return Wiring.gather(slices);
  }

  /** Returns the number of bytes. */
  long length();
}
