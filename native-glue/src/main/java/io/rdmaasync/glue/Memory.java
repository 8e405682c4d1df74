package io.rdmaasync.glue;

import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static java.lang.foreign.ValueLayout.JAVA_INT_UNALIGNED;
import static java.lang.foreign.ValueLayout.JAVA_LONG_UNALIGNED;

import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;

/** Reads and writes native memory by its address, without any check. */
public final class Memory {
  /** The whole address space. It is a constant and always alive, so the JIT drops its checks. */
  static final MemorySegment ALL = MemorySegment.NULL.reinterpret(Long.MAX_VALUE);

  private Memory() {}

  public static int getInt(long address) {
    return ALL.get(JAVA_INT_UNALIGNED, address);
  }

  public static long getLong(long address) {
    return ALL.get(JAVA_LONG_UNALIGNED, address);
  }

  public static void setInt(long address, int value) {
    ALL.set(JAVA_INT_UNALIGNED, address, value);
  }

  public static void setLong(long address, long value) {
    ALL.set(JAVA_LONG_UNALIGNED, address, value);
  }

  public static byte[] read(long address, int length) {
    return ALL.asSlice(address, length).toArray(JAVA_BYTE);
  }

  public static void write(long address, byte[] bytes) {
    MemorySegment.copy(bytes, 0, ALL, JAVA_BYTE, address, bytes.length);
  }

  /** Returns a buffer on the bytes, in the processor's byte order. */
  public static ByteBuffer view(long address, int length) {
    return ALL.asSlice(address, length).asByteBuffer().order(ByteOrder.nativeOrder());
  }

  /** Reads a C string. */
  public static String string(long address) {
    return ALL.getString(address);
  }

  /** Returns a segment of the arena, which runs {@code release} when it closes. */
  public static MemorySegment adopt(long address, long bytes, Arena arena, Runnable release) {
    return MemorySegment.ofAddress(address).reinterpret(bytes, arena, _ -> release.run());
  }

  /**
   * Runs an action on the thread that closes the scope's arena, before it frees anything that has
   * been allocated so far. An arena runs its clean-ups from the newest to the oldest.
   *
   * @throws IllegalStateException if the arena is closed
   */
  public static void beforeFreeing(MemorySegment.Scope scope, Runnable action) {
    var _ = MemorySegment.NULL.reinterpret(new ScopeOnly(scope), _ -> action.run());
  }

  /** A clean-up is added to an arena, but a segment tells only its scope. */
  private record ScopeOnly(MemorySegment.Scope scope) implements Arena {
    @Override
    public MemorySegment allocate(long byteSize, long byteAlignment) {
      throw new UnsupportedOperationException();
    }

    @Override
    public void close() {
      throw new UnsupportedOperationException();
    }
  }
}
