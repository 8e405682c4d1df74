package io.rdmaasync.shortage;

import io.rdmaasync.internal.provider.GrowingQueue;
import io.rdmaasync.internal.runtime.Shortage;
import java.util.List;
import java.util.concurrent.FutureTask;
import java.util.stream.IntStream;

/** Adds to a queue, far beyond its capacity, while the heap is full. */
final class QueueGrowth {
  private QueueGrowth() {}

  public static void main(String[] arguments) throws Exception {
    Shortage.awaitHeap(); // a device would have loaded this class
    List<Integer> items = IntStream.range(0, 10_000).boxed().toList();
    var queue = new GrowingQueue<Integer>();
    queue.addAll(items.subList(0, 20));
    var adding =
        new FutureTask<>(
            () -> {
              int next = queue.size();
              queue.add(items.get(next++));
              Hog.awaitFullHeap();
              while (next < items.size()) {
                queue.add(items.get(next++));
              }
              return queue;
            });
    Thread.ofPlatform().daemon().start(adding);
    Thread.sleep(100);
    Hog.fillHeap(300);
    Checks.check(List.copyOf(Checks.soon(adding)).equals(items), "every item is there, in order");
  }
}
