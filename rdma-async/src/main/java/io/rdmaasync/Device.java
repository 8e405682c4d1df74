package io.rdmaasync;

import io.rdmaasync.internal.Wiring;
import java.util.List;

/**
 * One port of an RDMA device. A device is also its own default {@link ProtectionDomain}, and
 * supplies a poller and completion queues to the queue pairs that name none.
 *
 * <p>The verbs devices need Linux, {@code libibverbs.so.1}, and the JVM flag {@code
 * --enable-native-access=ALL-UNNAMED} (on the module path, {@code =io.rdmaasync.glue}). The
 * software device needs none of them. The library never takes one for the other unasked.
 */
public interface Device extends ProtectionDomain {
  /** The name of the software device. */
  String SOFTWARE = "soft";

  /**
   * Opens the best active verbs port. A port that has no GID, as when RoCE is switched off, is
   * passed over unless it is iWARP.
   *
   * @throws RdmaException of kind {@code UNAVAILABLE}, saying what is missing
   */
  static Device open() {
    return open(DeviceOptions.defaults());
  }

  /**
   * Opens a device by its name ({@code mlx5_0}, or {@link #SOFTWARE}), or the verbs port that has
   * this IP address or network interface.
   *
   * @throws RdmaException of kind {@code UNAVAILABLE}, saying what is missing
   */
  static Device open(String name) {
    return open(DeviceOptions.defaults().withName(name));
  }

  /**
   * Opens the device that the options describe.
   *
   * @throws RdmaException of kind {@code UNAVAILABLE}, saying what is missing
   */
  static Device open(DeviceOptions options) {
    return Wiring.open(options);
  }

  /** Opens the pure-Java software device. */
  static Device software() {
    return open(SOFTWARE);
  }

  /**
   * Opens the port that {@link #open()} would take or, if there is none, the software device, and
   * logs which.
   */
  static Device openOrSoftware() {
    return Wiring.openOrSoftware();
  }

  /** Returns whether there is a port that {@link #open()} would take. Never throws. */
  static boolean isAvailable() {
    return Wiring.isAvailable();
  }

  /**
   * Describes every port of every verbs device, active or not.
   *
   * @throws RdmaException of kind {@code UNAVAILABLE} if there is none, saying what is missing
   */
  static List<DeviceInfo> list() {
    return Wiring.list();
  }

  /** Queries the port's present state and the device's capabilities. */
  DeviceInfo info();

  /**
   * Returns the device's connections with their counters, its totals and its registered memory. It
   * takes time in proportion to the connections, and still works after the device has closed.
   */
  DeviceStatus status();

  /** Returns the default poller. Closing it closes the queue pairs on the default queues. */
  CqPoller poller();

  /** Creates a further domain. Keys of one domain are useless on the queue pairs of another. */
  ProtectionDomain createDomain();

  /** Starts a further poller thread with default options. */
  default CqPoller createPoller() {
    return createPoller(PollerOptions.defaults());
  }

  /** Starts a further poller thread. */
  CqPoller createPoller(PollerOptions options);

  /**
   * Closes the device and all that was made from it. Library-owned memory is freed. It first waits
   * for byte streams and message channels to deliver what they accepted.
   */
  @Override
  void close();
}
