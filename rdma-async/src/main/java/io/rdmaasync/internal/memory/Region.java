package io.rdmaasync.internal.memory;

import io.rdmaasync.MemoryRegion;
import io.rdmaasync.internal.base.FutureViews;
import io.rdmaasync.internal.base.LeakWatch;
import java.util.concurrent.CompletableFuture;

/** The handle of a {@link Registration}. */
public final class Region extends Slice implements MemoryRegion {
  public Region(Registration registration) {
    super(
        registration,
        registration.holds,
        LeakWatch.of(registration),
        registration.segment.address(),
        registration.segment.byteSize());
  }

  @Override
  public CompletableFuture<Void> idle() {
    return FutureViews.following(registration.holds.idle());
  }

  @Override
  public CompletableFuture<Void> closed() {
    return FutureViews.following(registration.letGo());
  }

  @Override
  public void close() {
    watch.closing(registration::closeUnlessBusy);
  }
}
