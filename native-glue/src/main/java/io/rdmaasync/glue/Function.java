package io.rdmaasync.glue;

import static java.lang.foreign.ValueLayout.JAVA_INT;
import static java.lang.foreign.ValueLayout.JAVA_LONG;

import java.lang.foreign.Arena;
import java.lang.foreign.FunctionDescriptor;
import java.lang.foreign.Linker;
import java.lang.foreign.MemoryLayout;
import java.lang.foreign.MemorySegment;
import java.lang.invoke.MethodHandle;
import java.util.Arrays;

/**
 * A C function whose arguments are integers and pointers, with one method for each way that C
 * reports failure.
 *
 * <p>Every 64-bit Linux ABI passes each such argument in a word of its own, and lets the callee
 * ignore surplus ones. So all functions share two method handles, and start-up links no more.
 */
record Function(String name, MemorySegment address) {
  static final FunctionDescriptor THREE_WORDS =
      FunctionDescriptor.of(JAVA_INT, JAVA_LONG, JAVA_LONG, JAVA_LONG);

  private static final int MAX_ARGUMENTS = 7;
  private static final MemoryLayout STATE = Linker.Option.captureStateLayout();
  private static final long ERRNO =
      STATE.byteOffset(MemoryLayout.PathElement.groupElement("errno"));

  static final MethodHandle PLAIN = Linker.nativeLinker().downcallHandle(THREE_WORDS);
  private static final MethodHandle WITH_ERRNO =
      Linker.nativeLinker()
          .downcallHandle(
              FunctionDescriptor.of(
                  JAVA_LONG, JAVA_LONG, JAVA_LONG, JAVA_LONG, JAVA_LONG, JAVA_LONG, JAVA_LONG,
                  JAVA_LONG),
              Linker.Option.captureCallState("errno"),
              Linker.Option.firstVariadicArg(1));

  private record Result(long value, int errno) {}

  /** Calls without reading errno, and without allocating. */
  int plain(long a, long b, long c) {
    try {
      return (int) PLAIN.invokeExact(address, a, b, c);
    } catch (Throwable t) {
      throw unchecked(t);
    }
  }

  /** Calls a function that fails with a null pointer, or with MAP_FAILED, and errno. */
  long pointer(long... arguments) throws ErrnoException {
    Result result = call(arguments);
    if (result.value == 0 || result.value == -1) {
      throw new ErrnoException(name, result.errno);
    }
    return result.value;
  }

  /** Calls a function that yields 0, or else an error number of either sign, or -1 and errno. */
  void status(long... arguments) throws ErrnoException {
    Result result = call(arguments);
    if ((int) result.value != 0) {
      throw failure(result);
    }
  }

  /**
   * Calls a function that returns a number from 0 up, or else a negated error number, or -1 and
   * errno.
   */
  int nonNegative(long... arguments) throws ErrnoException {
    Result result = call(arguments);
    if ((int) result.value < 0) {
      throw failure(result);
    }
    return (int) result.value;
  }

  /** Calls a function that cannot fail. */
  long value(long... arguments) {
    return call(arguments).value;
  }

  private ErrnoException failure(Result result) {
    int status = (int) result.value;
    return new ErrnoException(name, status == -1 ? result.errno : Math.abs(status));
  }

  private Result call(long[] arguments) {
    if (address.address() == 0) {
      return new Result(-1, LibcConstants.ENOSYS);
    }
    long[] a = Arrays.copyOf(arguments, MAX_ARGUMENTS);
    try (Arena arena = Arena.ofConfined()) {
      MemorySegment state = arena.allocate(STATE);
      long value =
          (long) WITH_ERRNO.invokeExact(address, state, a[0], a[1], a[2], a[3], a[4], a[5], a[6]);
      return new Result(value, state.get(JAVA_INT, ERRNO));
    } catch (Throwable t) {
      throw unchecked(t);
    }
  }

  /** A downcall throws nothing checked, though its handle is declared to. */
  static RuntimeException unchecked(Throwable thrown) {
    if (thrown instanceof Error error) {
      throw error;
    }
    return thrown instanceof RuntimeException e ? e : new IllegalStateException(thrown);
  }
}
