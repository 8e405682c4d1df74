package io.rdmaasync.netty;

import io.rdmaasync.Device;
import io.rdmaasync.RdmaException;
import org.jspecify.annotations.Nullable;

/**
 * The device of the channels that were given none. It stays open for the life of the process, since
 * closed channels may still be delivering. Its threads are daemons, and sleep while it is idle.
 */
final class SharedDevice {
  private static @Nullable Device device;

  private SharedDevice() {}

  /**
   * Returns the best verbs device, which it opens again if it was closed or removed. It may block.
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
    device = Device.open();
    return device;
  }
}
