package io.rdmaasync.internal.queue;

import io.rdmaasync.RdmaException;
import io.rdmaasync.RdmaException.Kind;
import io.rdmaasync.internal.runtime.SpinLock;
import java.util.Arrays;
import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;
import org.jspecify.annotations.Nullable;

/**
 * Finds a device's work queue from a request's id, which the device hands back in its completion.
 *
 * <pre>
 *   63            42 41        32 31                             0
 *  +----------------+------------+--------------------------------+
 *  | index in table | generation | the queue's own request number |
 *  +----------------+------------+--------------------------------+
 * </pre>
 *
 * <p>The upper half is the queue's tag. The generation rises each time that an index is used again,
 * so a stale completion matches no newer queue. In the lower half, a queue pair counts its requests
 * in sequence, and a shared receive queue puts a slot and that slot's generation.
 */
public final class QueueTable {
  private static final int GENERATION_BITS = 10;
  private static final int INDEX_SHIFT = Integer.SIZE + GENERATION_BITS;
  private static final int MAX_QUEUES = 1 << (Long.SIZE - INDEX_SHIFT);
  private static final long GENERATION_MASK = ((1L << GENERATION_BITS) - 1) << Integer.SIZE;

  private final SpinLock lock = new SpinLock();
  private final Queue<Long> freeTags = new ConcurrentLinkedQueue<>();
  private volatile @Nullable WorkQueue[] queues = new WorkQueue[16];
  private int used;

  /** Gives the queue its tag. */
  public void add(WorkQueue queue) {
    try (var _ = lock.hold()) {
      Long reused = freeTags.poll();
      if (reused == null && used == MAX_QUEUES) {
        throw new RdmaException(
            Kind.RESOURCES, "a device holds at most " + MAX_QUEUES / 2 + " queue pairs");
      }
      queue.tag = reused != null ? reused : (long) used++ << INDEX_SHIFT;
      @Nullable WorkQueue[] table = used > queues.length ? Arrays.copyOf(queues, used * 2) : queues;
      table[indexOf(queue.tag)] = queue;
      queues = table;
    }
  }

  public void remove(WorkQueue queue) {
    try (var _ = lock.hold()) {
      queues[indexOf(queue.tag)] = null;
      freeTags.add(
          (queue.tag & ~GENERATION_MASK) | ((queue.tag + (1L << Integer.SIZE)) & GENERATION_MASK));
    }
  }

  @Nullable WorkQueue find(long id) {
    @Nullable WorkQueue[] table = queues;
    int index = indexOf(id);
    WorkQueue queue = index < table.length ? table[index] : null;
    return queue != null && owns(queue, id) ? queue : null;
  }

  static boolean owns(WorkQueue queue, long id) {
    return (queue.tag ^ id) >>> Integer.SIZE == 0;
  }

  private static int indexOf(long id) {
    return (int) (id >>> INDEX_SHIFT);
  }
}
