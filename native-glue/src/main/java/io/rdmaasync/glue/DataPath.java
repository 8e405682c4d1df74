package io.rdmaasync.glue;

import io.rdmaasync.glue.VerbsStructs.Context;
import java.lang.foreign.Linker;
import java.lang.foreign.MemorySegment;
import java.lang.invoke.MethodHandle;
import java.util.Arrays;

/**
 * Posting and polling. The C header defines these verbs as inline functions, so the library does
 * not export them. Like the header, this calls the driver through the function pointers of an
 * {@code ibv_context}. Each method returns the driver's result, and allocates nothing.
 */
public final class DataPath {
  private final byte[] empty = {};
  private final byte[] alsoEmpty = {};
  private final boolean critical;
  private final Function postSend;
  private final Function postRecv;
  private final Function postSrqRecv;
  private final Function pollCq;
  private final Function reqNotifyCq;

  private static final class Critical {
    static final MethodHandle CALL =
        Linker.nativeLinker().downcallHandle(Function.THREE_WORDS, Linker.Option.critical(false));
  }

  /**
   * Reads the context's functions.
   *
   * @param critical whether to post and poll without leaving the Java thread state. That is faster,
   *     but holds up every safepoint meanwhile, so it suits only drivers that never block.
   */
  public DataPath(long context, boolean critical) {
    this.critical = critical;
    postSend = function(context, Context.POST_SEND);
    postRecv = function(context, Context.POST_RECV);
    postSrqRecv = function(context, Context.POST_SRQ_RECV);
    pollCq = function(context, Context.POLL_CQ);
    reqNotifyCq = function(context, Context.REQ_NOTIFY_CQ);
  }

  public int postSend(long queuePair, long first, long refusedOut) {
    return call(postSend, queuePair, first, refusedOut);
  }

  public int postRecv(long queuePair, long first, long refusedOut) {
    return call(postRecv, queuePair, first, refusedOut);
  }

  public int postSrqRecv(long sharedQueue, long first, long refusedOut) {
    return call(postSrqRecv, sharedQueue, first, refusedOut);
  }

  public int pollCq(long queue, int most, long completionsOut) {
    return call(pollCq, queue, most, completionsOut);
  }

  public int reqNotifyCq(long queue) {
    return reqNotifyCq.plain(queue, 0, 0);
  }

  /**
   * Compiled Java code leaves the upper halves of the vector registers dirty, as when it clears a
   * new object. On Intel processors with AVX-512 each SSE instruction of a driver then pays for
   * that, some 300 ns in a call. The JIT emits the cure, {@code vzeroupper}, only in methods that
   * use one of its vector intrinsics, so this compares two empty arrays. It is the cheapest of
   * those, and must be in the same method as the downcall.
   */
  private int call(Function function, long a, long b, long c) {
    if (!Arrays.equals(empty, alsoEmpty)) {
      throw new AssertionError();
    }
    try {
      return critical
          ? (int) Critical.CALL.invokeExact(function.address(), a, b, c)
          : (int) Function.PLAIN.invokeExact(function.address(), a, b, c);
    } catch (Throwable t) {
      throw Function.unchecked(t);
    }
  }

  private static Function function(long context, Field pointer) {
    return new Function(pointer.member(), MemorySegment.ofAddress(pointer.getLong(context)));
  }
}
