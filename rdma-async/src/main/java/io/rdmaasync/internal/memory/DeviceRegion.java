package io.rdmaasync.internal.memory;

import io.rdmaasync.MemoryOptions;
import io.rdmaasync.internal.base.Domain;
import io.rdmaasync.internal.base.OpenDevice;
import io.rdmaasync.internal.provider.ProviderRegion;
import io.rdmaasync.internal.runtime.FlightRecording;
import java.lang.foreign.MemorySegment;
import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.atomic.AtomicLong;

/** Memory as a device has it registered. It counts towards that device's registered bytes. */
public final class DeviceRegion implements ProviderRegion {
  /** The garbage collector frees a direct buffer or an automatic arena that nothing refers to. */
  private static final Queue<MemorySegment> STILL_REGISTERED = new ConcurrentLinkedQueue<>();

  /** The bytes of this process that count against a limit on locked memory. */
  static final AtomicLong LIMITED_BYTES = new AtomicLong();

  private final OpenDevice device;
  private final MemorySegment segment;
  private final ProviderRegion region;

  public DeviceRegion(Domain domain, MemorySegment segment, MemoryOptions options) {
    this.device = domain.device;
    this.segment = segment;
    RegistrationEvent event =
        FlightRecording.hasBegun() ? RegistrationEvent.start(device, segment) : null;
    this.region =
        options.relaxedOrdering()
            ? domain.provider.registerRelaxed(segment, options.access())
            : domain.provider.register(segment, options.access());
    count(segment.byteSize());
    if (event != null) {
      event.finish();
    }
  }

  @Override
  public int localKey() {
    return region.localKey();
  }

  @Override
  public int remoteKey() {
    return region.remoteKey();
  }

  /** If the device refuses, this throws, and keeps the memory allocated for good. */
  @Override
  public void close() {
    try {
      region.close();
    } catch (RuntimeException e) {
      STILL_REGISTERED.add(segment);
      throw e;
    }
    count(-segment.byteSize());
  }

  private void count(long bytes) {
    device.registeredBytes.addAndGet(bytes);
    if (device.lockLimit.isPresent()) {
      LIMITED_BYTES.addAndGet(bytes);
    }
  }
}
