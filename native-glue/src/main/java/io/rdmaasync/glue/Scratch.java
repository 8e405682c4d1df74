package io.rdmaasync.glue;

import java.lang.foreign.Arena;

/** Zeroed native memory for the arguments of a few calls on one thread. Closing frees all of it. */
public final class Scratch implements AutoCloseable {
  private final Arena arena = Arena.ofConfined();

  public long allocate(Struct struct) {
    return allocate(struct.size());
  }

  public long allocate(long bytes) {
    return arena.allocate(bytes, Long.BYTES).address();
  }

  public long copyOf(byte[] bytes) {
    long address = allocate(bytes.length);
    Memory.write(address, bytes);
    return address;
  }

  @Override
  public void close() {
    arena.close();
  }
}
