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
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.stream.Stream;

/**
 * Our side of the library's own cost: 8-byte writes from virtual threads, on the public API. Prints
 * operations a second, and heap bytes for each.
 *
 * <p>Arguments: workers, futures in flight for each, operations for each future, seconds, and how
 * many queue pairs the workers are spread over, if not one.
 */
public final class WriteLoop {
  private static final Duration WARM_UP = Duration.ofSeconds(3);

  private static volatile boolean finished;

  /** A connection, and what is written to on it. Closing the device closes them. */
  private record Line(QueuePair near, QueuePair far, MemoryRegion target) {
    static Line connect(Device device) {
      var line =
          new Line(
              device.createQueuePair(),
              device.createQueuePair(),
              device.allocate(8, Access.REMOTE_WRITE));
      line.near.connect(line.far.endpoint()).join();
      line.far.connect(line.near.endpoint()).join();
      return line;
    }
  }

  private WriteLoop() {}

  public static void main(String[] args) throws Exception {
    int workers = Integer.parseInt(args[0]);
    int depth = Integer.parseInt(args[1]);
    int batchSize = Integer.parseInt(args[2]);
    Duration window = Duration.ofMillis((long) (Double.parseDouble(args[3]) * 1000));
    var threads = (ThreadMXBean) ManagementFactory.getThreadMXBean();

    int queuePairs = args.length > 4 ? Integer.parseInt(args[4]) : 1;
    try (var device = Device.open();
        var executor = Executors.newVirtualThreadPerTaskExecutor()) {
      List<Line> lines = Stream.generate(() -> Line.connect(device)).limit(queuePairs).toList();
      var results = new ArrayList<Future<?>>();
      for (int w = 0; w < workers; w++) {
        Line line = lines.get(w % queuePairs);
        results.add(executor.submit(() -> work(line.near, line.target.remote(), depth, batchSize)));
      }
      Thread.sleep(WARM_UP);
      long heap = threads.getTotalThreadAllocatedBytes();
      long operations = device.poller().counters().operations();
      long start = System.nanoTime();
      Thread.sleep(window);
      operations = device.poller().counters().operations() - operations;
      double seconds = (System.nanoTime() - start) / 1e9;
      heap = threads.getTotalThreadAllocatedBytes() - heap;
      finished = true;
      for (Future<?> result : results) {
        result.get();
      }
      System.out.println(operations / seconds + " " + (double) heap / operations);
      lines.forEach(line -> line.far.close());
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
