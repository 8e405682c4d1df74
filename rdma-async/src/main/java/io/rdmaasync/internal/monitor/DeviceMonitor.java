package io.rdmaasync.internal.monitor;

import io.rdmaasync.DeviceStatus;
import io.rdmaasync.RdmaException;
import io.rdmaasync.RdmaException.Kind;
import io.rdmaasync.internal.base.OpenDevice;
import io.rdmaasync.internal.base.Resource;
import io.rdmaasync.internal.queue.CounterSnapshot;
import io.rdmaasync.internal.runtime.Alarm;
import io.rdmaasync.internal.runtime.FlightRecording;
import io.rdmaasync.internal.runtime.LibraryThreads;
import io.rdmaasync.internal.runtime.SpinLock;
import java.time.Duration;
import java.util.ArrayList;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;
import java.util.concurrent.CompletionStage;
import org.jspecify.annotations.Nullable;

/** A device's connections and totals. It closes with the device. */
public final class DeviceMonitor extends Resource {
  private static final Duration SAMPLING_PAUSE = Duration.ofSeconds(1);

  private final SpinLock lock = new SpinLock();
  final OpenDevice device;

  // Guarded by open.
  private final Set<ConnectionMonitor> open = new LinkedHashSet<>();
  private CounterSnapshot ofEnded = CounterSnapshot.ZERO;

  private final Alarm sampling;
  private volatile @Nullable DeviceBean bean;
  private volatile boolean recorded;

  private DeviceMonitor(OpenDevice device) {
    super("monitor of " + device);
    this.device = device;
    this.sampling = LibraryThreads.repeat(this::sample, SAMPLING_PAUSE);
  }

  /** Starts to watch a device that nobody else has yet. If this throws, close the device. */
  public static DeviceMonitor start(OpenDevice device, boolean jmx) {
    var monitor = new DeviceMonitor(device);
    monitor.attachTo(List.of(device));
    if (jmx) {
      if (ModuleLayer.boot().findModule("java.management").isEmpty()) {
        throw new RdmaException(
            Kind.UNSUPPORTED,
            "withJmx needs the module java.management; add it with --add-modules, to java or to jlink");
      }
      monitor.bean = DeviceBean.register(monitor);
    }
    if (FlightRecording.hasBegun()) {
      monitor.joinRecording();
    }
    return monitor;
  }

  /** Lists a connection until it has ended. */
  public void add(ConnectionMonitor connection, CompletionStage<RdmaException> ended) {
    long openedAt = System.nanoTime();
    var _ = connection.sample();
    try {
      try (var _ = lock.hold()) {
        open.add(connection);
      }
      ConnectionLog.opened(connection);
      if (FlightRecording.hasBegun()) {
        Events.opened(device, connection.status());
      }
    } finally {
      LibraryThreads.whenDone(ended, (cause, _) -> remove(connection, cause, openedAt));
    }
  }

  private void remove(ConnectionMonitor connection, RdmaException cause, long openedAt) {
    try (var _ = lock.hold()) {
      if (!open.contains(connection)) {
        return; // a full heap made this run again
      }
      ofEnded = ofEnded.plus(connection.queueCounters());
      open.remove(connection);
    }
    Duration lifetime = Duration.ofNanos(System.nanoTime() - openedAt);
    ConnectionLog.ended(connection, cause, lifetime, this::isClosing);
    if (FlightRecording.hasBegun()) {
      Events.closed(device, connection.status(), cause, lifetime);
    }
  }

  /** Makes no call to the device, so it works after that has failed or closed. */
  public DeviceStatus status() {
    List<ConnectionMonitor> connections;
    ConnectionCounters totals;
    try (var _ = lock.hold()) {
      connections = List.copyOf(open);
      totals = ConnectionCounters.of(ofEnded);
    }
    var listed = new ArrayList<DeviceStatus.Connection>();
    for (ConnectionMonitor connection : connections) {
      ConnectionCounters counters = connection.sample();
      totals = totals.plus(counters);
      if (!connection.isEnding()) {
        listed.add(connection.status(counters));
      }
    }
    return new StatusSnapshot(
        device.info,
        List.copyOf(listed),
        totals,
        device.registeredBytes.get(),
        device.provider.lockedMemoryLimit());
  }

  /** Keeps the connections' clocks going, so that a first look already shows a stall's length. */
  private void sample() {
    List<ConnectionMonitor> connections;
    try (var _ = lock.hold()) {
      connections = List.copyOf(open);
    }
    for (ConnectionMonitor connection : connections) {
      var _ = connection.sample();
    }
    // Asking costs one read. A listener would load part of JFR into every process.
    if (!recorded && FlightRecording.hasBegun()) {
      LibraryThreads.slow().execute(this::joinRecording);
    }
  }

  private void joinRecording() {
    recorded = true;
    PeriodicEvents.add(this);
  }

  @Override
  protected void release() {
    sampling.cancel();
    if (recorded) {
      PeriodicEvents.remove(this);
    }
    DeviceBean registered = bean;
    if (registered != null) {
      registered.unregister();
    }
  }
}
