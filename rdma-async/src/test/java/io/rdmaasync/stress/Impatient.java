package io.rdmaasync.stress;

import static io.rdmaasync.conformance.Await.PATIENCE;
import static java.util.concurrent.TimeUnit.MICROSECONDS;
import static java.util.concurrent.TimeUnit.NANOSECONDS;

import io.rdmaasync.RdmaException;
import java.time.Duration;
import java.util.concurrent.CompletionException;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.Future;
import java.util.concurrent.ScheduledThreadPoolExecutor;
import java.util.concurrent.ThreadLocalRandom;
import java.util.concurrent.TimeoutException;
import java.util.concurrent.atomic.AtomicLong;

/** Waits in short tries, which time out or are interrupted at random, until one gives a result. */
final class Impatient {
  static final AtomicLong TIME_OUTS = new AtomicLong();
  static final AtomicLong INTERRUPTS = new AtomicLong();

  private static final int LONGEST_MICROS = 20_000;
  private static final ScheduledThreadPoolExecutor INTERRUPTER =
      new ScheduledThreadPoolExecutor(1, Thread.ofPlatform().daemon().factory());

  /** A wait that may end early. */
  interface Wait<T> {
    T within(Duration timeout) throws InterruptedException, TimeoutException, ExecutionException;
  }

  private Thread target = Thread.currentThread();

  private Impatient() {}

  /** Waits for the same future again and again. */
  static <T> T get(Future<T> future) {
    return take(timeout -> future.get(timeout.toNanos(), NANOSECONDS));
  }

  /** Makes a blocking call again and again. It throws the call's own {@link RdmaException}. */
  static <T> T take(Wait<T> wait) {
    long start = System.nanoTime();
    while (System.nanoTime() - start < PATIENCE.toNanos()) {
      try {
        return once(wait, randomMicros());
      } catch (InterruptedException | TimeoutException _) {
        // The next try must find whatever this one missed.
      }
    }
    throw new AssertionError("a wait hung");
  }

  /** Makes one try, of which a third are interrupted unless they end first. */
  static <T> T once(Wait<T> wait, long micros) throws InterruptedException, TimeoutException {
    var attempt = new Impatient();
    try {
      if (ThreadLocalRandom.current().nextInt(3) == 0) {
        var _ = INTERRUPTER.schedule(attempt::interrupt, randomMicros(), MICROSECONDS);
      }
      return wait.within(Duration.ofNanos(1000 * micros));
    } catch (InterruptedException | TimeoutException e) {
      (e instanceof TimeoutException ? TIME_OUTS : INTERRUPTS).incrementAndGet();
      throw e;
    } catch (ExecutionException | CompletionException e) {
      if (e.getCause() instanceof RdmaException failure) {
        throw failure;
      }
      throw new AssertionError("an operation failed with a foreign exception", e.getCause());
    } finally {
      attempt.end();
    }
  }

  /** Mostly short, and at times zero, so that many end just as their item comes. */
  static long randomMicros() {
    var random = ThreadLocalRandom.current();
    return random.nextInt(LONGEST_MICROS) >> random.nextInt(12);
  }

  private synchronized void interrupt() {
    if (target != null) {
      target.interrupt();
    }
  }

  private synchronized void end() {
    target = null;
    Thread.interrupted();
  }
}
