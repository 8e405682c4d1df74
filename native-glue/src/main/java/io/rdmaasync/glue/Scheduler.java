package io.rdmaasync.glue;

import java.lang.foreign.FunctionDescriptor;
import java.lang.foreign.Linker;
import java.lang.invoke.MethodHandle;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.MethodType;

/** The operating system's scheduler. Unlike the rest of this package, it works on any system. */
public final class Scheduler {
  private static final MethodHandle SCHED_YIELD = link();

  private Scheduler() {}

  /**
   * Offers this core to another runnable thread. On a virtual thread {@link Thread#yield} offers
   * only the carrier. This does nothing on Windows, or if the program has not enabled native
   * access, which the software device must not need.
   */
  public static void yieldCore() {
    try {
      SCHED_YIELD.invokeExact();
    } catch (RuntimeException | Error e) {
      throw e;
    } catch (Throwable e) {
      throw new LinkageError("sched_yield failed", e);
    }
  }

  @SuppressWarnings("restricted")
  private static MethodHandle link() {
    MethodHandle nothing = MethodHandles.empty(MethodType.methodType(void.class));
    if (!Scheduler.class.getModule().isNativeAccessEnabled()) {
      return nothing;
    }
    Linker linker = Linker.nativeLinker();
    return linker
        .defaultLookup()
        .find("sched_yield")
        .map(address -> linker.downcallHandle(address, FunctionDescriptor.ofVoid()))
        .orElse(nothing);
  }
}
