package io.rdmaasync.internal.memory;

import io.rdmaasync.MemoryRegion;
import io.rdmaasync.internal.base.LeakWatch;
import io.rdmaasync.internal.runtime.Milestone;
import io.rdmaasync.internal.runtime.StackRoom;
import java.util.concurrent.CompletableFuture;

/** The handle of a {@link Registration}. */
public final class Region extends Slice implements MemoryRegion {
  private final Milestone<Void> whenDeregistered;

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
    this.whenDeregistered =
        Milestone.at(registration.whenDeregistered(), () -> "close of " + registration);
  }

  @Override
  public CompletableFuture<Void> idle() {
    StackRoom.forCall();
    return registration.holds.idle().forUsers();
  }

  @Override
  public CompletableFuture<Void> closed() {
    StackRoom.forCall();
    return whenDeregistered.forUsers();
  }

  @Override
  public void close() {
    StackRoom.forCall();
    watch.closing(close);
  }
}
