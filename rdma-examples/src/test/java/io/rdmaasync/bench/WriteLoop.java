package io.rdmaasync.bench;

import com.sun.management.ThreadMXBean;
import io.rdmaasync.Access;
import io.rdmaasync.Batch;
import io.rdmaasync.Device;
import io.rdmaasync.MemoryRegion;
import io.rdmaasync.QueuePair;
import io.rdmaasync.RemoteMemory;
import java.lang.management.ManagementFactory;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;

/**
 * Our side of the library's own cost: 8-byte writes from virtual threads, on the public API. Prints
 * operations a second, and heap bytes for each.
 *
 * <p>Arguments: workers, futures in flight for each, operations for each future, seconds.
 */
public final class WriteLoop {
  private static final Duration WARM_UP = Duration.ofSeconds(3);

  private static volatile boolean finished;

  private WriteLoop() {}

  public static void main(String[] args) throws Exception {
    int workers = Integer.parseInt(args[0]);
    int depth = Integer.parseInt(args[1]);
    int batchSize = Integer.parseInt(args[2]);
    Duration window = Duration.ofMillis((long) (Double.parseDouble(args[3]) * 1000));
    var threads = (ThreadMXBean) ManagementFactory.getThreadMXBean();

    try (var device = Device.open();
        var qp = device.createQueuePair();
        var peer = device.createQueuePair();
        var target = device.allocate(8, Access.REMOTE_WRITE);
        var executor = Executors.newVirtualThreadPerTaskExecutor()) {
      qp.connect(peer.endpoint()).join();
      peer.connect(qp.endpoint()).join();
      var results = new ArrayList<Future<?>>();
      for (int w = 0; w < workers; w++) {
        results.add(executor.submit(() -> work(qp, target.remote(), depth, batchSize)));
      }

      Thread.sleep(WARM_UP);
      long heap = threads.getTotalThreadAllocatedBytes();
      long operations = qp.counters().operations();
      long start = System.nanoTime();
      Thread.sleep(window);
      operations = qp.counters().operations() - operations;
      double seconds = (System.nanoTime() - start) / 1e9;
      heap = threads.getTotalThreadAllocatedBytes() - heap;
      finished = true;
      for (Future<?> result : results) {
        result.get();
      }
      System.out.println(operations / seconds + " " + (double) heap / operations);
    }
  }

  private static void work(QueuePair qp, RemoteMemory target, int depth, int batchSize) {
    try (MemoryRegion source = qp.domain().device().allocate(8)) {
      Batch batch = qp.batch();
      for (int i = 0; i < batchSize; i++) {
        batch.write(source, target);
      }
      if (depth == 1) {
        while (!finished) {
          qp.write(source, target).join();
        }
        return;
      }
      var window = new CompletableFuture<?>[depth];
      Arrays.fill(window, CompletableFuture.completedFuture(null));
      while (!finished) {
        for (int i = 0; i < depth; i++) {
          window[i].join();
          window[i] = batchSize == 1 ? qp.write(source, target) : batch.submit();
        }
      }
      Arrays.stream(window).forEach(CompletableFuture::join);
    }
  }
}
