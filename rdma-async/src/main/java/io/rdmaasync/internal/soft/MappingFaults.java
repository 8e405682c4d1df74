package io.rdmaasync.internal.soft;

import java.lang.invoke.MethodHandle;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.MethodType;

/**
 * Makes a fault in a mapped file surface where it can be handled.
 *
 * <p>If a page is missing, because the file was cut short or its file system is full, the JVM skips
 * the access and throws {@link InternalError} later. In compiled code that is when a method next
 * returns, which after inlining may be far outside the {@code try} block, with a lock taken or the
 * garbage already delivered. A call that cannot be inlined gives it that return at once.
 */
final class MappingFaults {
  /** The JIT inlines a method handle only if it is a constant, so this must not be final. */
  @SuppressWarnings("FieldCanBeFinal")
  private static MethodHandle nothing = MethodHandles.empty(MethodType.methodType(void.class));

  static {
    // The first call links the handle, which needs heap and a deep stack.
    check();
  }

  private MappingFaults() {}

  /** Throws {@link InternalError} if this thread has touched a missing page since the last call. */
  static void check() {
    try {
      nothing.invokeExact();
    } catch (Throwable e) {
      throw (Error) e;
    }
  }
}
