package io.rdmaasync.tools.testing;

import static java.lang.foreign.ValueLayout.JAVA_BYTE;

import io.rdmaasync.MemorySlice;
import io.rdmaasync.QueuePair;
import java.lang.reflect.InvocationTargetException;
import java.lang.reflect.Proxy;
import java.util.concurrent.Callable;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.UnaryOperator;

/** Faults between a command and its queue pairs. */
public final class Faults {
  /** What happens in place of a call. */
  public interface Fault {
    /** Returns the future for call number {@code n}, from 0; {@code real} makes the call. */
    Object apply(long n, Object[] arguments, Callable<Object> real) throws Exception;
  }

  private Faults() {}

  /** Returns a wrapper that passes each call of one method through the fault. */
  public static UnaryOperator<QueuePair> on(String name, Fault fault) {
    var calls = new AtomicLong();
    return queuePair ->
        (QueuePair)
            Proxy.newProxyInstance(
                QueuePair.class.getClassLoader(),
                new Class<?>[] {QueuePair.class},
                (_, method, arguments) -> {
                  Callable<Object> real = () -> method.invoke(queuePair, arguments);
                  try {
                    return method.getName().equals(name)
                        ? fault.apply(calls.getAndIncrement(), arguments, real)
                        : real.call();
                  } catch (InvocationTargetException e) {
                    throw e.getCause();
                  }
                });
  }

  /** Flips one bit in the memory that is an operation's first argument. */
  public static void flip(Object[] arguments, long offset) {
    var bytes = ((MemorySlice) arguments[0]).segment();
    bytes.set(JAVA_BYTE, offset, (byte) (bytes.get(JAVA_BYTE, offset) ^ 0x10));
  }
}
