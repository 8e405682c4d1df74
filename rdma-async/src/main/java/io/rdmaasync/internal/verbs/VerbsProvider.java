package io.rdmaasync.internal.verbs;

import io.rdmaasync.DeviceInfo;
import io.rdmaasync.DeviceOptions;
import io.rdmaasync.glue.DataPath;
import io.rdmaasync.glue.ErrnoException;
import io.rdmaasync.glue.VerbsStructs.Context;
import io.rdmaasync.internal.provider.CompletionChannel;
import io.rdmaasync.internal.provider.ConnectionManager;
import io.rdmaasync.internal.provider.FaultListener;
import io.rdmaasync.internal.provider.Provider;
import io.rdmaasync.internal.provider.ProviderDomain;
import io.rdmaasync.internal.runtime.Steps;
import java.util.List;
import java.util.OptionalInt;
import java.util.OptionalLong;
import java.util.concurrent.ThreadLocalRandom;
import java.util.concurrent.atomic.AtomicInteger;
import org.jspecify.annotations.Nullable;

/** One port of a verbs device. */
public final class VerbsProvider implements Provider {
  /**
   * Completion channels are spread over the interrupt vectors in turn, across devices. The random
   * start keeps the first channels of all processes from sharing one vector.
   */
  private static final AtomicInteger NEXT_VECTOR =
      new AtomicInteger(ThreadLocalRandom.current().nextInt());

  /** A port's partitions, as they were after so many changes to the port. */
  private record KnownPartitions(int portChanges, Partitions partitions) {}

  private final Steps closing = new Steps();
  private final DeviceContext device;
  private final int port;
  private final boolean hasLids;
  private final OptionalInt gidIndex;
  private final DataPath dataPath;
  private final SoftIwarpSpacer spacer;
  private final AsyncEvents events;
  private @Nullable VerbsConnectionManager manager;
  private volatile KnownPartitions known = new KnownPartitions(-1, Partitions.NONE);

  private VerbsProvider(DeviceContext device, DeviceInfo port, OptionalInt gidIndex)
      throws ErrnoException {
    this.device = device;
    this.port = port.port();
    this.hasLids = port.linkLayer() == DeviceInfo.LinkLayer.INFINIBAND;
    this.gidIndex = gidIndex;
    dataPath = new DataPath(device.handle(), device.vendor().neverBlocks(System.getenv()));
    spacer = new SoftIwarpSpacer(device);
    events = new AsyncEvents(device, port.port());
  }

  /** Opens the best active port that fits the options, or throws {@code UNAVAILABLE}. */
  public static Provider open(DeviceOptions options) {
    Discovery.Port chosen;
    try (var discovery = new Discovery()) {
      chosen = discovery.take(options);
    }
    try {
      return new VerbsProvider(chosen.device(), chosen.info(), options.gidIndex());
    } catch (ErrnoException e) {
      chosen.device().close();
      throw Failures.of("watch the events of " + chosen.device().name(), e);
    } catch (RuntimeException e) {
      chosen.device().close();
      throw e;
    }
  }

  /** Returns whether {@link #open} would take this port without being given its name. */
  public static boolean canConnect(DeviceInfo port) {
    return Discovery.canConnect(port);
  }

  /** Describes every port, or throws {@code UNAVAILABLE} if there is none. */
  public static List<DeviceInfo> list() {
    try (var discovery = new Discovery()) {
      return discovery.describe();
    }
  }

  @Override
  public DeviceInfo info() {
    return device.describe(port, gidIndex);
  }

  @Override
  public ProviderDomain createDomain() {
    return new VerbsDomain(this);
  }

  @Override
  public CompletionChannel createChannel() {
    int vectors = Math.max(1, Context.NUM_COMP_VECTORS.getInt(device.handle()));
    return new VerbsChannel(this, Math.floorMod(NEXT_VECTOR.getAndIncrement(), vectors));
  }

  @Override
  public synchronized ConnectionManager connectionManager() {
    if (manager == null) {
      manager = new VerbsConnectionManager(this);
    }
    return manager;
  }

  @Override
  public boolean readsNeedRemoteWrite() {
    return device.isIwarp() && !device.isEmulated();
  }

  @Override
  public boolean isGone() {
    return events.isGone();
  }

  @Override
  public OptionalLong lockedMemoryLimit() {
    return LockedMemory.limit();
  }

  @Override
  public boolean mayLockAnyAmount() {
    return LockedMemory.isExempt();
  }

  @Override
  public void onFault(FaultListener listener) {
    events.watchDevice(listener);
  }

  @Override
  public synchronized void close() {
    closing.run(this::closeManager, events::close, spacer::close, device::close);
  }

  private synchronized void closeManager() {
    if (manager != null) {
      manager.close();
    }
  }

  @Override
  public String toString() {
    return device.name() + " port " + port;
  }

  /** Reads the table only when it may have changed: each of its entries takes a system call. */
  Partitions partitions() {
    KnownPartitions latest = known;
    int changes = events.portChanges();
    if (latest.portChanges != changes) {
      latest = new KnownPartitions(changes, Partitions.read(device, port));
      known = latest;
    }
    return latest.partitions;
  }

  DeviceContext device() {
    return device;
  }

  String name() {
    return device.name();
  }

  int port() {
    return port;
  }

  boolean hasLids() {
    return hasLids;
  }

  OptionalInt gidIndex() {
    return gidIndex;
  }

  DataPath dataPath() {
    return dataPath;
  }

  AsyncEvents events() {
    return events;
  }
}
