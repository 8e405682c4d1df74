package io.rdmaasync.bench;

import java.time.Duration;
import java.util.ArrayList;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.function.IntConsumer;

/**
 * Virtual threads that each make one blocking call after another. The rate is in calls a second.
 *
 * @param call makes one call, given the caller's number
 */
record Callers(int count, IntConsumer call) implements WarmProgram.Work {
  @Override
  public double rate(Duration length) throws InterruptedException, ExecutionException {
    long start = System.nanoTime();
    long end = start + length.toNanos();
    var callers = new ArrayList<Future<Long>>();
    try (var threads = Executors.newVirtualThreadPerTaskExecutor()) {
      for (int i = 0; i < count; i++) {
        int caller = i;
        callers.add(threads.submit(() -> callUntil(caller, end)));
      }
    }
    long elapsed = System.nanoTime() - start;
    long calls = 0;
    for (Future<Long> caller : callers) {
      calls += caller.get();
    }
    return calls * 1e9 / elapsed;
  }

  private long callUntil(int caller, long end) {
    long calls = 0;
    do {
      call.accept(caller);
      calls++;
    } while (System.nanoTime() - end < 0);
    return calls;
  }
}
