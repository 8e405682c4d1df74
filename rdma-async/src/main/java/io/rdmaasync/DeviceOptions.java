package io.rdmaasync;

import java.util.Optional;
import java.util.OptionalInt;

/** Which device to open, and how. Immutable. */
public final class DeviceOptions extends Options {
  private static final Settings.OptionalKey<String> NAME = new Settings.OptionalKey<>("name");
  private static final Settings.OptionalKey<Integer> PORT = new Settings.OptionalKey<>("port");
  private static final Settings.OptionalKey<Integer> GID_INDEX =
      new Settings.OptionalKey<>("gidIndex");
  private static final Settings.Key<PollerOptions> POLLER =
      new Settings.Key<>("poller", PollerOptions.defaults());
  private static final Settings.Key<Boolean> IN_PROCESS_PATH =
      new Settings.Key<>("inProcessPath", true);
  private static final Settings.Key<Boolean> SHARED_MEMORY_PATH =
      new Settings.Key<>("sharedMemoryPath", true);
  private static final Settings.Key<Boolean> JMX = new Settings.Key<>("jmx", false);

  private DeviceOptions(Settings settings) {
    super(settings);
  }

  /** Returns the defaults. */
  public static DeviceOptions defaults() {
    return new DeviceOptions(Settings.DEFAULTS);
  }

  /**
   * Names the device: a verbs device, an IP address or network interface of one, or {@link
   * Device#SOFTWARE}. An IPv6 address may have brackets and a zone, as in {@code [fe80::1%eth0]}.
   * By default the best active verbs port is taken.
   */
  public DeviceOptions withName(String name) {
    return new DeviceOptions(settings.with(NAME, name));
  }

  /** Returns what {@link #withName} set. */
  public Optional<String> name() {
    return settings.get(NAME);
  }

  /** Sets the device's port, from 1. By default the best active one is taken. */
  public DeviceOptions withPort(int port) {
    return new DeviceOptions(settings.with(PORT, port, 1, 255));
  }

  /** Returns what {@link #withPort} set. */
  public OptionalInt port() {
    return settings.getInt(PORT);
  }

  /** Fixes the source GID. By default each connection chooses the one that suits its socket. */
  public DeviceOptions withGidIndex(int index) {
    return new DeviceOptions(settings.with(GID_INDEX, index, 0, 255));
  }

  /** Returns what {@link #withGidIndex} set. */
  public OptionalInt gidIndex() {
    return settings.getInt(GID_INDEX);
  }

  /** Sets the options of the device's default poller. */
  public DeviceOptions withPoller(PollerOptions options) {
    return new DeviceOptions(settings.with(POLLER, options));
  }

  /** Returns what {@link #withPoller} set. */
  public PollerOptions poller() {
    return settings.get(POLLER);
  }

  /**
   * Sets whether the software device copies directly between two ends in one process, as it does by
   * default. With {@code false} they connect as two processes would. Verbs devices ignore this.
   */
  public DeviceOptions withInProcessPath(boolean allowed) {
    return new DeviceOptions(settings.with(IN_PROCESS_PATH, allowed));
  }

  /** Returns what {@link #withInProcessPath} set. */
  public boolean inProcessPath() {
    return settings.get(IN_PROCESS_PATH);
  }

  /**
   * Sets whether the software device connects through shared memory where it can, as it does by
   * default: to a process of the same user that has the same {@code /dev/shm}. If either end says
   * {@code false}, they use TCP. Verbs devices ignore this.
   */
  public DeviceOptions withSharedMemoryPath(boolean allowed) {
    return new DeviceOptions(settings.with(SHARED_MEMORY_PATH, allowed));
  }

  /** Returns what {@link #withSharedMemoryPath} set. */
  public boolean sharedMemoryPath() {
    return settings.get(SHARED_MEMORY_PATH);
  }

  /**
   * Sets whether the platform's MBean server has a {@link DeviceMXBean} while the device is open.
   * By default it has none, since starting JMX takes time.
   */
  public DeviceOptions withJmx(boolean registered) {
    return new DeviceOptions(settings.with(JMX, registered));
  }

  /** Returns what {@link #withJmx} set. */
  public boolean jmx() {
    return settings.get(JMX);
  }
}
