package io.rdmaasync.internal.runtime;

import static java.lang.constant.ConstantDescs.MTD_void;

import java.lang.classfile.ClassFile;
import java.lang.classfile.CodeBuilder;
import java.lang.constant.ClassDesc;
import java.lang.invoke.MethodHandle;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.MethodType;

/**
 * Makes a user's thread overflow its stack before the library has changed anything, and not half
 * way through. Every public method that changes shared state begins with a check.
 *
 * <p>Catching the overflow afterwards is no cure. The {@code catch} and {@code finally} blocks
 * overflow too, the JDK's own locks and selectors can be left taken, and a class whose initialiser
 * overflowed can never be used again.
 *
 * <p>A check calls a method that has thousands of local variables, and uses none. The JVM makes
 * sure on entry that its frame would fit, and compiled code does that too, since it may have to go
 * back to the interpreter. That costs one store for each page. Java source cannot sensibly declare
 * such a method, so it is generated.
 */
public final class StackRoom {
  /** Enough for any one call, even if it is interpreted and has to load classes. */
  private static final int CALL_BYTES = 20 << 10;

  /** Enough for code of ours to go as deep again, and then still pass {@link #forCall}. */
  private static final int NESTED_CALLS_BYTES = 2 * CALL_BYTES;

  /** The JIT inlines no method that is this long, and so leaves the check where it was made. */
  private static final int TOO_LONG_TO_INLINE = 400;

  private static final MethodHandle CALL = withFrameOf(CALL_BYTES);
  private static final MethodHandle NESTED_CALLS = withFrameOf(NESTED_CALLS_BYTES);

  private StackRoom() {}

  /** Throws {@link StackOverflowError} unless this thread has the stack for one call. */
  public static void forCall() {
    try {
      CALL.invokeExact(false);
    } catch (Throwable e) {
      throw (Error) e;
    }
  }

  /**
   * Throws {@link StackOverflowError} unless this thread has the stack to poll, or to run a layer
   * that is built on other public methods. Their own checks then pass.
   */
  public static void forNestedCalls() {
    try {
      NESTED_CALLS.invokeExact(false);
    } catch (Throwable e) {
      throw (Error) e;
    }
  }

  /** Returns a method of one boolean, which does nothing for false. */
  private static MethodHandle withFrameOf(int bytes) {
    var type = MethodType.methodType(void.class, boolean.class);
    byte[] classFile =
        ClassFile.of()
            .build(
                ClassDesc.of(StackRoom.class.getName() + "Check"),
                builder ->
                    builder.withMethodBody(
                        "check",
                        type.describeConstable().orElseThrow(),
                        ClassFile.ACC_STATIC,
                        code -> writeCheck(code, bytes / Long.BYTES)));
    try {
      MethodHandles.Lookup lookup = MethodHandles.lookup().defineHiddenClass(classFile, true);
      return lookup.findStatic(lookup.lookupClass(), "check", type);
    } catch (ReflectiveOperationException e) {
      throw new LinkageError(e.getMessage(), e);
    }
  }

  /**
   * The branch that is never taken has a call in it. That is a place where compiled code may go
   * back to the interpreter, without which the JIT would drop the frame.
   */
  private static void writeCheck(CodeBuilder code, int variables) {
    code.iload(0)
        .ifThen(
            never -> {
              never.iconst_0().istore(variables);
              for (int i = 0; i < TOO_LONG_TO_INLINE; i++) {
                never.nop();
              }
              never.invokestatic(ClassDesc.of(Thread.class.getName()), "dumpStack", MTD_void);
            })
        .return_();
  }
}
