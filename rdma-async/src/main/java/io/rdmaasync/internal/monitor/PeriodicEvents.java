package io.rdmaasync.internal.monitor;

import java.util.Map;
import java.util.Set;
import java.util.concurrent.CopyOnWriteArraySet;
import java.util.function.Consumer;
import jdk.jfr.Event;
import jdk.jfr.FlightRecorder;

/** JFR's periodic hooks, which it runs on its own thread, and only for events that are enabled. */
final class PeriodicEvents {
  private static final Set<DeviceMonitor> DEVICES = new CopyOnWriteArraySet<>();
  private static final Map<Class<? extends Event>, Runnable> HOOKS =
      Map.of(
          Events.ConnectionStall.class, forEachDevice(Events::stalls),
          Events.ConnectionStatistics.class, forEachDevice(Events::connectionStatistics),
          Events.DeviceStatistics.class, forEachDevice(Events::deviceStatistics));

  private PeriodicEvents() {}

  private static Runnable forEachDevice(Consumer<DeviceMonitor> emit) {
    return () -> DEVICES.forEach(emit);
  }

  /** Safe to repeat. */
  static synchronized void add(DeviceMonitor device) {
    if (device.isClosing()) {
      return;
    }
    if (DEVICES.isEmpty()) {
      HOOKS.values().forEach(FlightRecorder::removePeriodicEvent);
      HOOKS.forEach(FlightRecorder::addPeriodicEvent);
    }
    DEVICES.add(device);
  }

  /** The last device takes the hooks away, which would keep the library's classes loaded. */
  static synchronized void remove(DeviceMonitor device) {
    DEVICES.remove(device);
    if (DEVICES.isEmpty()) {
      HOOKS.values().forEach(FlightRecorder::removePeriodicEvent);
    }
  }
}
