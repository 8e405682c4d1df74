package io.rdmaasync.internal.soft;

import io.rdmaasync.Device;
import io.rdmaasync.DeviceInfo;
import io.rdmaasync.DeviceOptions;
import io.rdmaasync.Gid;
import io.rdmaasync.RdmaException;
import io.rdmaasync.RdmaException.Kind;
import io.rdmaasync.internal.provider.CompletionChannel;
import io.rdmaasync.internal.provider.FaultListener;
import io.rdmaasync.internal.provider.PortDescription;
import io.rdmaasync.internal.provider.Provider;
import io.rdmaasync.internal.provider.ProviderDomain;
import java.net.InetAddress;
import java.security.SecureRandom;
import java.util.List;
import java.util.Optional;
import java.util.OptionalInt;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** One software device. Its threads start when they are first needed. */
public final class SoftProvider implements Provider {
  static final long MAX_MESSAGE_BYTES = 1L << 31;
  static final int MAX_READ_DEPTH = 255;
  static final int MTU = 4096;
  static final SecureRandom RANDOM = new SecureRandom();

  private static final DeviceInfo INFO = describe();

  final boolean inProcessPath;

  /** It is null if this device does not use shared memory. */
  final @Nullable RingFolder rings;

  final StagingBuffer.Pool staging = new StagingBuffer.Pool();
  final LingeringClose.Group closes = new LingeringClose.Group();
  final LinkListeners listeners = new LinkListeners();
  final Copiers copiers = new Copiers();

  private SoftProvider(boolean inProcessPath, @Nullable RingFolder rings) {
    this.rings = rings;
    this.inProcessPath = inProcessPath;
  }

  /** Opens a device. */
  public static Provider open(DeviceOptions options) {
    return open(
        options, options.sharedMemoryPath() ? new RingFolder(RingFolder.SHARED_MEMORY) : null);
  }

  static Provider open(DeviceOptions options, @Nullable RingFolder rings) {
    if (options.port().orElse(1) != 1) {
      throw new RdmaException(
          Kind.UNAVAILABLE,
          "the software device has no port " + options.port().getAsInt() + "; use port 1");
    }
    if (options.gidIndex().orElse(0) != 0) {
      throw new RdmaException(
          Kind.UNAVAILABLE,
          "the software device has no GID at index "
              + options.gidIndex().getAsInt()
              + "; leave the index unset, and each connection uses its socket's address");
    }
    return new SoftProvider(options.inProcessPath(), options.sharedMemoryPath() ? rings : null);
  }

  private static DeviceInfo describe() {
    DeviceInfo.GidEntry loopback =
        new PortDescription.Entry(
            0,
            Gid.of(InetAddress.getLoopbackAddress()),
            DeviceInfo.GidType.ROCE_V2,
            Optional.empty());
    return new PortDescription(
        Device.SOFTWARE,
        1,
        DeviceInfo.PortState.ACTIVE,
        DeviceInfo.LinkLayer.SOFTWARE,
        false,
        MTU,
        MTU,
        0,
        0,
        List.of(loopback),
        Optional.of(loopback),
        OptionalInt.empty(),
        Set.of(DeviceInfo.Feature.values()),
        new PortDescription.Maxima(
            QueuePairDirectory.MAX_QUEUE_PAIRS,
            1 << 16,
            1 << 16,
            1 << 22,
            32,
            MAX_READ_DEPTH,
            MAX_MESSAGE_BYTES,
            Long.MAX_VALUE));
  }

  @Override
  public DeviceInfo info() {
    return INFO;
  }

  @Override
  public ProviderDomain createDomain() {
    return new SoftDomain(this);
  }

  @Override
  public CompletionChannel createChannel() {
    return new SoftChannel();
  }

  @Override
  public void onFault(FaultListener listener) {
    // The port never goes down.
  }

  @Override
  public void close() {
    copiers.close();
    closes.close();
    staging.close();
  }
}
