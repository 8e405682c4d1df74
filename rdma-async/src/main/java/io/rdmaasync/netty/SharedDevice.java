package io.rdmaasync.netty;

import io.rdmaasync.Device;
import io.rdmaasync.DeviceOptions;
import io.rdmaasync.RdmaException;
import io.rdmaasync.RdmaException.Kind;
import io.rdmaasync.internal.runtime.PrintableText;
import org.jspecify.annotations.Nullable;
import org.slf4j.LoggerFactory;

/**
 * The device of the channels that were given none. It stays open for the life of the process, since
 * closed channels may still be delivering. Its threads are daemons, and sleep while it is idle.
 */
final class SharedDevice {
  private static final String PROPERTY = "io.rdmaasync.device";

  private static volatile DeviceOptions options = DeviceOptions.defaults();
  private static @Nullable Device device;

  private SharedDevice() {}

  /** A program under the agent cannot ask the device for its counters, so JMX shows them. */
  static void showInJmx() {
    options = options.withJmx(ModuleLayer.boot().findModule("java.management").isPresent());
  }

  /**
   * Returns the device that the property names, or else the best verbs device. It opens it again if
   * it was closed or removed. It may block.
   *
   * @throws RdmaException if there is none
   */
  static synchronized Device get() {
    if (device != null) {
      try {
        var _ = device.info();
        return device;
      } catch (RdmaException _) {
        device.close();
        device = null;
      }
    }
    device = open(System.getProperty(PROPERTY, "").strip());
    return device;
  }

  private static Device open(String name) {
    boolean auto = name.equals("auto");
    try {
      return Device.open(auto || name.isEmpty() ? options : options.withName(name));
    } catch (RdmaException e) {
      if (e.kind() != Kind.UNAVAILABLE) {
        throw e;
      }
      if (auto) {
        LoggerFactory.getLogger(Device.class)
            .warn("Using the software device, because {}", e.getMessage());
        return Device.open(options.withName(Device.SOFTWARE));
      }
      String cure =
          name.isEmpty()
              ? "-D" + PROPERTY + "=soft needs no RDMA hardware"
              : PROPERTY + " is " + PrintableText.of(name) + "; it takes a name, soft or auto";
      throw new RdmaException(Kind.UNAVAILABLE, e.getMessage() + " (" + cure + ")", e);
    }
  }
}
