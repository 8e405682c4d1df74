package io.rdmaasync.stress;

import static io.rdmaasync.conformance.Await.PATIENCE;
import static org.assertj.core.api.Assertions.assertThat;

import com.sun.management.UnixOperatingSystemMXBean;
import java.lang.management.BufferPoolMXBean;
import java.lang.management.ManagementFactory;
import java.lang.management.MemoryType;
import java.util.concurrent.locks.LockSupport;
import java.util.function.LongSupplier;

/** What this process holds, after a garbage collection. */
record Footprint(long threads, long descriptors, long nativeObjects, long heap, long direct) {
  /** Threads that come and go by themselves, in pools of a fixed size. */
  private static final String POOLED =
      "(ForkJoinPool|VirtualThread|process reaper|rdma-(release|slow-call|timer|peer-events|stand-in)).*";

  /** The most that the software device keeps in idle socket buffers. */
  private static final long POOLED_BYTES = 16 << 20;

  private static final long PAUSE_NANOS = 250_000_000;

  static Footprint now(LongSupplier nativeObjects) {
    System.gc();
    return new Footprint(
        Thread.getAllStackTraces().keySet().stream()
            .filter(thread -> !thread.getName().matches(POOLED))
            .count(),
        ManagementFactory.getOperatingSystemMXBean() instanceof UnixOperatingSystemMXBean unix
            ? unix.getOpenFileDescriptorCount()
            : 0,
        nativeObjects.getAsLong(),
        heapAfterCollection(),
        ManagementFactory.getPlatformMXBeans(BufferPoolMXBean.class).stream()
            .mapToLong(BufferPoolMXBean::getMemoryUsed)
            .sum());
  }

  /** Returns the footprint once it has stopped shrinking, so that no litter hides a later leak. */
  static Footprint settled(LongSupplier nativeObjects) {
    Footprint now = now(nativeObjects);
    Footprint before;
    do {
      before = now;
      LockSupport.parkNanos(PAUSE_NANOS);
      now = now(nativeObjects);
    } while (!before.isWithin(now, 20_000));
    return now;
  }

  private boolean isWithin(Footprint limit, long slackBytes) {
    return threads <= limit.threads
        && descriptors <= limit.descriptors
        && nativeObjects <= limit.nativeObjects
        && heap <= limit.heap + slackBytes
        && direct <= limit.direct + POOLED_BYTES;
  }

  /** Unlike the heap's present use, this leaves out the buffers that threads have since taken. */
  private static long heapAfterCollection() {
    return ManagementFactory.getMemoryPoolMXBeans().stream()
        .filter(pool -> pool.getType() == MemoryType.HEAP)
        .mapToLong(pool -> pool.getCollectionUsage().getUsed())
        .sum();
  }

  /** Waits until the process is back at this baseline, give or take some bytes. */
  Footprint awaitReturn(LongSupplier nativeObjectsNow, long slackBytes) {
    long deadline = System.nanoTime() + PATIENCE.toNanos();
    while (true) {
      Footprint now = now(nativeObjectsNow);
      if (now.isWithin(this, slackBytes)) {
        return now;
      }
      assertThat(deadline - System.nanoTime()).as("%s is back at %s", now, this).isPositive();
      LockSupport.parkNanos(PAUSE_NANOS);
    }
  }
}
