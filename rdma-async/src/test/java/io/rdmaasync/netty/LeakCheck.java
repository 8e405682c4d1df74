package io.rdmaasync.netty;

import static org.assertj.core.api.Assertions.assertThat;

import io.netty.buffer.ByteBufUtil;
import io.netty.buffer.PooledByteBufAllocator;
import io.netty.util.ResourceLeakDetector;
import io.netty.util.ResourceLeakDetector.Level;
import io.rdmaasync.conformance.Await;
import java.lang.ref.PhantomReference;
import java.lang.ref.Reference;
import java.lang.ref.ReferenceQueue;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;

/** Has Netty's leak detector follow every buffer, and fails on closing if it has reported one. */
final class LeakCheck implements AutoCloseable {
  private final Level before = ResourceLeakDetector.getLevel();
  private final List<String> reports = new CopyOnWriteArrayList<>();

  LeakCheck() {
    ResourceLeakDetector.setLevel(Level.PARANOID);
    ByteBufUtil.setLeakListener((_, records) -> reports.add(records));
  }

  @Override
  public void close() {
    try {
      // The second collection's references are queued after all of the first's.
      collect();
      collect();
      PooledByteBufAllocator.DEFAULT.directBuffer(1).release(); // an allocation reports them
    } finally {
      ResourceLeakDetector.setLevel(before);
    }
    assertThat(reports).as("buffers that were never released").isEmpty();
  }

  private static void collect() {
    var queue = new ReferenceQueue<>();
    var marker = new PhantomReference<>(new Object(), queue);
    try {
      System.gc();
      Await.until("a collection has ended", () -> queue.poll() != null);
    } finally {
      Reference.reachabilityFence(marker);
    }
  }
}
