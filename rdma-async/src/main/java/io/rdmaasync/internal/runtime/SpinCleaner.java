package io.rdmaasync.internal.runtime;

import java.lang.ref.Cleaner;
import java.lang.ref.PhantomReference;
import java.lang.ref.Reference;
import java.lang.ref.ReferenceQueue;
import org.slf4j.LoggerFactory;

/**
 * Does the job of a {@link Cleaner}, which enters a monitor to register and to clean. Pollers do
 * both for every lease of a call, so here the list has a {@link SpinLock}.
 */
public final class SpinCleaner {
  private final ReferenceQueue<Object> unreachable = new ReferenceQueue<>();
  private final Recovery failed =
      new Recovery(LoggerFactory.getLogger(SpinCleaner.class), "A cleaning action failed");
  private final SpinLock lock = new SpinLock();

  /**
   * The head of a ring that keeps the entries reachable, or the collector would not report them.
   */
  private final Entry head = new Entry(this, () -> {});

  /** Starts the virtual thread that runs the actions of objects that have become unreachable. */
  public static SpinCleaner start(String threadName) {
    var cleaner = new SpinCleaner();
    DaemonThreads.virtual(threadName).newThread(cleaner::run).start();
    return cleaner;
  }

  private SpinCleaner() {}

  /** Runs the action once: when the result is cleaned, or else when the object is unreachable. */
  public Cleaner.Cleanable register(Object object, Runnable action) {
    var entry = new Entry(object, action);
    try (var _ = lock.hold()) {
      entry.previous = head;
      entry.next = head.next;
      head.next.previous = entry;
      head.next = entry;
    } finally {
      Reference.reachabilityFence(object);
    }
    return entry;
  }

  private void run() {
    while (true) {
      try {
        Shortage.awaitHeap();
        ((Entry) unreachable.remove()).clean();
      } catch (InterruptedException | RuntimeException | Error e) {
        failed.after(e);
      }
    }
  }

  /** An entry that is not in the ring is linked to itself. */
  private final class Entry extends PhantomReference<Object> implements Cleaner.Cleanable {
    private final Runnable action;
    private Entry previous = this;
    private Entry next = this;

    Entry(Object object, Runnable action) {
      super(object, unreachable);
      this.action = action;
    }

    @Override
    @SuppressWarnings("ReferenceEquality") // the very same entry
    public void clean() {
      try (var _ = lock.hold()) {
        if (next == this) {
          return;
        }
        previous.next = next;
        next.previous = previous;
        previous = this;
        next = this;
      }
      clear();
      action.run();
    }
  }
}
