package io.rdmaasync.internal.soft;

import io.rdmaasync.internal.provider.CompletionChannel;
import io.rdmaasync.internal.provider.FaultListener;
import io.rdmaasync.internal.provider.ProviderCq;
import io.rdmaasync.internal.runtime.SpinLock;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.locks.LockSupport;
import org.jspecify.annotations.Nullable;

/**
 * The completion channel. A poller that waits on it parks or, if its queue pairs have sockets,
 * sleeps in their selector.
 */
final class SoftChannel implements CompletionChannel {
  private final AtomicBoolean woken = new AtomicBoolean();
  private volatile @Nullable Thread parked;
  private volatile @Nullable SocketDriver driver;
  private final SpinLock lock = new SpinLock();
  private boolean closed;

  @Override
  public ProviderCq createCq(int capacity, FaultListener faults) {
    return new SoftCq(this);
  }

  /** Returns the driver, and starts it if need be. Returns null once the channel has closed. */
  @Nullable SocketDriver driver() {
    try (var _ = lock.hold()) {
      if (driver == null && !closed) {
        driver = Sockets.open(() -> SocketDriver.start(woken));
        LockSupport.unpark(parked);
      }
      return closed ? null : driver;
    }
  }

  /** Serves the sockets that are ready, on the thread that is polling. */
  void progress() {
    SocketDriver current = driver;
    if (current != null) {
      current.poll();
    }
  }

  @Override
  public boolean wasStreaming() {
    SocketDriver current = driver;
    return current != null && current.wasStreaming();
  }

  @Override
  public void await() {
    SocketDriver current = driver;
    if (current != null) {
      current.await();
    } else {
      parked = Thread.currentThread();
      if (!woken.get() && driver == null) {
        LockSupport.park(this);
      }
      parked = null;
    }
    woken.set(false);
  }

  @Override
  public void wake() {
    if (!woken.getAndSet(true)) {
      LockSupport.unpark(parked);
      SocketDriver current = driver;
      if (current != null) {
        current.wakeSelector();
      }
    }
  }

  @Override
  public void close() {
    try (var _ = lock.hold()) {
      closed = true;
    }
    SocketDriver current = driver;
    if (current != null) {
      current.close();
    }
  }
}
