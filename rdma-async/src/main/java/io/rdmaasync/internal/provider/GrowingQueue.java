package io.rdmaasync.internal.provider;

import io.rdmaasync.internal.runtime.Shortage;
import java.util.AbstractQueue;
import java.util.ArrayDeque;
import java.util.Iterator;
import org.jspecify.annotations.Nullable;

/**
 * A queue that waits for heap when it has to grow. An {@link ArrayDeque} that cannot grow is left
 * looking empty, and so loses all that it held. It is not thread-safe.
 */
public final class GrowingQueue<T> extends AbstractQueue<T> {
  private int capacity = 16;
  private ArrayDeque<T> items = new ArrayDeque<>(capacity);

  @Override
  public boolean offer(T item) {
    while (items.size() == capacity) {
      try {
        var larger = new ArrayDeque<T>(2 * capacity);
        while (!items.isEmpty()) {
          larger.add(items.remove());
        }
        items = larger;
        capacity *= 2;
      } catch (OutOfMemoryError e) {
        Shortage.recoverFrom(e);
      }
    }
    return items.offer(item);
  }

  @Override
  public @Nullable T poll() {
    return items.poll();
  }

  @Override
  public @Nullable T peek() {
    return items.peek();
  }

  @Override
  public int size() {
    return items.size();
  }

  @Override
  public Iterator<T> iterator() {
    return items.iterator();
  }

  /** This needs no heap, which the inherited method's iterator would. */
  @Override
  public boolean remove(@Nullable Object item) {
    return items.remove(item);
  }
}
