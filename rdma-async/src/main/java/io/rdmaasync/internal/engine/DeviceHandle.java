package io.rdmaasync.internal.engine;

import static java.util.Objects.requireNonNull;

import io.rdmaasync.CqPoller;
import io.rdmaasync.Device;
import io.rdmaasync.DeviceInfo;
import io.rdmaasync.DeviceOptions;
import io.rdmaasync.DeviceStatus;
import io.rdmaasync.PollerOptions;
import io.rdmaasync.ProtectionDomain;
import io.rdmaasync.internal.base.Domain;
import io.rdmaasync.internal.base.LeakWatch;
import io.rdmaasync.internal.base.OpenDevice;
import io.rdmaasync.internal.monitor.DeviceMonitor;
import io.rdmaasync.internal.provider.Allocator;
import io.rdmaasync.internal.provider.Provider;
import io.rdmaasync.internal.queue.DeviceQueues;
import io.rdmaasync.internal.queue.Poller;
import io.rdmaasync.internal.queue.PollerHandle;
import io.rdmaasync.internal.runtime.StackRoom;

/** The handle of an {@link OpenDevice} and its default domain. */
public final class DeviceHandle extends DomainHandle implements Device {
  private final OpenDevice device;
  private final CqPoller poller;

  private DeviceHandle(
      OpenDevice device, DeviceQueues queues, ChannelFactory channels, DeviceMonitor monitor) {
    super(Domain.create(device), queues, channels, monitor);
    this.device = device;
    this.poller = new PollerHandle(queues.defaultPoller, LeakWatch.NONE);
  }

  /** Builds a device on an open provider, which it closes, even if this fails. */
  public static Device open(
      Provider provider, DeviceOptions options, Allocator placedMemory, ChannelFactory channels) {
    OpenDevice device;
    try {
      device = new OpenDevice(provider, provider.info(), placedMemory);
    } catch (RuntimeException e) {
      provider.close();
      throw e;
    }
    try {
      device.watchForFaults();
      var monitor = DeviceMonitor.start(device, options.jmx());
      return new DeviceHandle(
          device, new DeviceQueues(device, options.poller()), channels, monitor);
    } catch (RuntimeException e) {
      device.close();
      throw e;
    }
  }

  @Override
  public Device device() {
    return this;
  }

  @Override
  public DeviceInfo info() {
    return device.use(device.provider::info);
  }

  @Override
  public DeviceStatus status() {
    StackRoom.forCall();
    return monitor.status();
  }

  @Override
  public CqPoller poller() {
    return poller;
  }

  @Override
  public ProtectionDomain createDomain() {
    return new DomainHandle(Domain.create(device), this);
  }

  @Override
  public CqPoller createPoller(PollerOptions options) {
    Poller created = queues.startPoller(requireNonNull(options, "options"));
    return new PollerHandle(created, LeakWatch.of(created));
  }
}
