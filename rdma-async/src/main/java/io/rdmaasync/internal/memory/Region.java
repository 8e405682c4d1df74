package io.rdmaasync.internal.memory;

import io.rdmaasync.MemoryRegion;
import io.rdmaasync.internal.base.FutureViews;
import io.rdmaasync.internal.base.LeakWatch;
import java.util.concurrent.CompletableFuture;

/** The handle of a {@link Registration}. */
public final class Region extends Slice implements MemoryRegion {
  private final CompletableFuture<Void> whenDeregistered;

  /** Made beforehand, so that a full heap cannot keep a region from closing. */
  private final Runnable close;

  public Region(Registration registration) {
    super(
        registration,
        registration.holds,
        LeakWatch.of(registration),
        registration.segment.address(),
        registration.segment.byteSize());
    this.close = registration::closeUnlessBusy;
    this.whenDeregistered = registration.whenDeregistered();
  }

  @Override
  public CompletableFuture<Void> idle() {
    return FutureViews.following(registration.holds.idle());
  }

  @Override
  public CompletableFuture<Void> closed() {
    return FutureViews.following(whenDeregistered);
  }

  @Override
  public void close() {
    watch.closing(close);
  }
}
