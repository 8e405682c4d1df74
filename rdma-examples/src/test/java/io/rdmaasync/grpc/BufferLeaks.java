package io.rdmaasync.grpc;

import static org.assertj.core.api.Assertions.assertThat;

import io.netty.buffer.ByteBufUtil;
import io.netty.buffer.UnpooledByteBufAllocator;
import io.netty.util.ResourceLeakDetector;
import io.netty.util.ResourceLeakDetector.Level;
import java.lang.ref.PhantomReference;
import java.lang.ref.Reference;
import java.lang.ref.ReferenceQueue;
import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;
import org.junit.jupiter.api.extension.AfterAllCallback;
import org.junit.jupiter.api.extension.BeforeAllCallback;
import org.junit.jupiter.api.extension.ExtensionContext;

/** Has Netty track every buffer during a test class, and fails the class if one leaks. */
final class BufferLeaks implements BeforeAllCallback, AfterAllCallback {
  private final Queue<String> reports = new ConcurrentLinkedQueue<>();
  private Level earlierLevel;

  @Override
  public void beforeAll(ExtensionContext context) {
    earlierLevel = ResourceLeakDetector.getLevel();
    ResourceLeakDetector.setLevel(Level.PARANOID);
    ByteBufUtil.setLeakListener((_, records) -> reports.add(records));
  }

  @Override
  public void afterAll(ExtensionContext context) throws InterruptedException {
    try {
      // Once a second collection's references are queued, all of the first one's are too.
      collectGarbage();
      collectGarbage();
      // The detector looks for leaks when it next tracks a buffer.
      UnpooledByteBufAllocator.DEFAULT.directBuffer(1).release();
      assertThat(reports).as("buffers that were never released").isEmpty();
    } finally {
      ByteBufUtil.setLeakListener(null);
      ResourceLeakDetector.setLevel(earlierLevel);
    }
  }

  private static void collectGarbage() throws InterruptedException {
    var queue = new ReferenceQueue<Object>();
    var reference = new PhantomReference<>(new Object(), queue);
    try {
      do {
        System.gc();
      } while (queue.remove(1000) == null);
    } finally {
      Reference.reachabilityFence(reference);
    }
  }
}
