package io.rdmaasync.internal.base;

import io.rdmaasync.DeviceInfo;
import io.rdmaasync.RdmaException;
import io.rdmaasync.RdmaException.Kind;
import io.rdmaasync.internal.provider.Allocator;
import io.rdmaasync.internal.provider.Provider;
import java.util.List;
import java.util.OptionalLong;
import java.util.concurrent.atomic.AtomicLong;
import org.jspecify.annotations.Nullable;

/** An open device: the root of its resources. */
public final class OpenDevice extends Resource {

  public final Provider provider;
  public final Allocator placedMemory;

  /** The port as it was on opening. Its state, MTU and GIDs may have changed since. */
  public final DeviceInfo info;

  public final DeviceInfo.Limits limits;

  public final AtomicLong registeredBytes = new AtomicLong();

  /** The limit on locked memory that the kernel holds this device's registrations to. */
  public final OptionalLong lockLimit;

  public OpenDevice(Provider provider, DeviceInfo info, Allocator placedMemory) {
    super("device " + info.name());
    this.provider = provider;
    this.info = info;
    this.limits = info.limits();
    this.placedMemory = placedMemory;
    this.lockLimit =
        provider.mayLockAnyAmount() ? OptionalLong.empty() : provider.lockedMemoryLimit();

    attachTo(List.of());
  }

  /** Passes the port's faults on to the queue pairs from now on. */
  public void watchForFaults() {
    provider.onFault(this::failQueuePairs);
  }

  /** Returns the error for a feature that the device lacks, or null if it has it. */
  public @Nullable RdmaException lacks(DeviceInfo.Feature feature, String instead) {
    return info.supports(feature)
        ? null
        : new RdmaException(
            Kind.UNSUPPORTED, "the " + this + " does not support " + feature + "; " + instead);
  }

  public void require(DeviceInfo.Feature feature, String instead) {
    RdmaException error = lacks(feature, instead);
    if (error != null) {
      throw error;
    }
  }

  /**
   * Fails the queue pairs alone. Regions and shared queues stay open, so that new queue pairs can
   * use them if the port returns.
   */
  private void failQueuePairs(RdmaException cause) {
    for (Resource domain : children()) {
      domain.children().forEach(child -> child.onPortFault(cause));
    }
  }

  @Override
  protected void release() {
    provider.close();
  }
}
